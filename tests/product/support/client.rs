use super::PATIENCE;
use rumqttc::{Event, MqttOptions, Packet, Publish, PublishOptions, QoS, SubscribeFilterInput};
use serde_json::Value;
use std::sync::mpsc;

/// An MQTT 5 client that is subscribed to everything.
pub struct Client {
    client: rumqttc::Client,
    incoming: mpsc::Receiver<Publish>,
    /// What has arrived and not been asked for.
    pub unread: Vec<Publish>,
}

impl Client {
    pub fn new(port: u16) -> Self {
        Self::hearing(port, "#")
    }

    /// It sees a message's retain flag as it was published. Returns once it has subscribed, since
    /// what it publishes could otherwise overtake that.
    pub fn hearing(port: u16, filter: &str) -> Self {
        let mut options =
            MqttOptions::new(format!("test{}", fastrand::u64(..)), ("127.0.0.1", port));
        options.set_max_packet_size(Some(1 << 24));
        let (client, mut connection) = rumqttc::Client::builder(options).capacity(1000).build();
        let filter = SubscribeFilterInput::new(filter.to_owned(), QoS::AtLeastOnce);
        client.subscribe_many([filter.preserve_retain(true)]).unwrap();
        let ((sender, incoming), (subscribed, subscription)) = (mpsc::channel(), mpsc::channel());
        std::thread::spawn(move || {
            for event in connection.iter().map_while(Result::ok) {
                match event {
                    Event::Incoming(Packet::Publish(message)) => drop(sender.send(message)),
                    Event::Incoming(Packet::SubAck(_)) => subscribed.send(()).unwrap_or_default(),
                    _ => {}
                }
            }
        });
        // It fails at once if there is no broker, and the test's next step then tells.
        let _ = subscription.recv_timeout(PATIENCE);
        Self { client, incoming, unread: Vec::new() }
    }

    pub fn publish_with(&self, topic: &str, payload: impl AsRef<[u8]>, options: PublishOptions) {
        self.client.publish(topic, payload.as_ref().to_vec(), options).unwrap();
    }

    pub fn publish(&self, topic: &str, payload: impl AsRef<[u8]>) {
        self.publish_with(topic, payload, PublishOptions::at_least_once());
    }

    /// Returns once the broker has ended its subscription.
    pub fn leave(&mut self) {
        self.client.disconnect().unwrap();
        while self.incoming.recv().is_ok() {}
    }

    #[track_caller]
    pub fn next(&mut self, topic: &str) -> Publish {
        let deadline = std::time::Instant::now() + PATIENCE;
        loop {
            if let Some(at) = self.unread.iter().position(|message| message.topic == topic) {
                return self.unread.remove(at);
            }
            let patience = deadline.saturating_duration_since(std::time::Instant::now());
            match self.incoming.recv_timeout(patience) {
                Ok(message) => self.unread.push(message),
                Err(why) => panic!("nothing on {topic}: {why}"),
            }
        }
    }

    /// The next message on any topic, unless none comes in time.
    pub fn any(&mut self, patience: std::time::Duration) -> Option<Publish> {
        if self.unread.is_empty() {
            self.incoming.recv_timeout(patience).ok()
        } else {
            Some(self.unread.remove(0))
        }
    }

    pub fn json(&mut self, topic: &str) -> Value {
        serde_json::from_slice(&self.next(topic).payload).unwrap()
    }

    /// Sends to `piwit/<kind>`, and returns the next reply on the default topic.
    pub fn request(&mut self, kind: &str, payload: impl AsRef<[u8]>) -> Value {
        self.publish(&format!("piwit/{kind}"), payload);
        self.json(&format!("piwit/{kind}/reply"))
    }

    #[track_caller]
    pub fn await_status(&mut self, status: &str) {
        while self.next("piwit/node/box/status").payload != status {}
    }

    pub fn await_health(&mut self, wanted: impl Fn(&Value) -> bool) -> Value {
        self.await_health_of("box", wanted)
    }

    pub fn await_health_of(&mut self, node: &str, wanted: impl Fn(&Value) -> bool) -> Value {
        let topic = format!("piwit/node/{node}/health");
        super::until("a health report", || Some(self.json(&topic)).filter(&wanted))
    }
}
