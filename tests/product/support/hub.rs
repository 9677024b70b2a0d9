use serde_json::{Value, json};
use std::net::TcpListener;
use std::sync::mpsc;
use tokio_tungstenite::tungstenite::{Message, accept};

/// A stand-in for Home Assistant's WebSocket API. `scripts/test-home-assistant` runs the real one.
pub struct Hub {
    pub port: u16,
    calls: mpsc::Receiver<Value>,
}

impl Hub {
    pub const TOKEN: &str = "opaque";

    /// `results` has the result for each type of request.
    pub fn start(results: Value) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let (port, (sender, calls)) = (listener.local_addr().unwrap().port(), mpsc::channel());
        std::thread::spawn(move || {
            for stream in listener.incoming() {
                let mut socket = accept(stream.unwrap()).unwrap();
                let mut answer = json!({"type": "auth_required"});
                while socket.send(Message::text(answer.to_string())).is_ok()
                    && let Ok(Message::Text(text)) = socket.read()
                {
                    let asked: Value = serde_json::from_str(&text).unwrap();
                    let kind = asked["type"].as_str().unwrap();
                    answer = json!({"id": asked["id"], "type": "result", "success": true, "result": results[kind]});
                    match kind {
                        "auth" if asked["access_token"] == Self::TOKEN => {
                            answer = json!({"type": "auth_ok"})
                        }
                        "call_service" if asked["service_data"]["entity_id"] == "fan.c" => {
                            answer["error"] = json!({"message": "It is jammed."})
                        }
                        "call_service" => sender
                            .send(json!([asked["domain"], asked["service"], asked["service_data"]]))
                            .unwrap(),
                        _ => {}
                    }
                }
            }
        });
        Self { port, calls }
    }

    /// The services that have been called since the last look.
    pub fn calls(&self) -> Value {
        self.calls.try_iter().collect()
    }
}
