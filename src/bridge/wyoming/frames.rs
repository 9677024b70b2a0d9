//! Wyoming's framing: a line of JSON, and then the bytes that it announces.

use anyhow::{Result, ensure};
use serde::Deserialize;
use serde_json::{Map, Value, json};
use tokio::io::{AsyncBufRead, AsyncBufReadExt, AsyncReadExt};

/// For each of the line, the data and the payload.
const MAX_BYTES: usize = 64 << 10;
const VERSION: &str = "1.11.0";

#[derive(Deserialize)]
struct Header {
    #[serde(rename = "type")]
    kind: String,
    data: Option<Map<String, Value>>,
    data_length: Option<usize>,
    payload_length: Option<usize>,
}

/// An event's type and data, or None at the end. A web page's request fails on its first line.
pub async fn read(from: &mut (impl AsyncBufRead + Unpin)) -> Result<Option<(String, Value)>> {
    let mut line = Vec::new();
    if from.take(MAX_BYTES as u64).read_until(b'\n', &mut line).await? == 0 {
        return Ok(None);
    }
    let too_large = "a part of the event is over 64 KiB";
    ensure!(line.len() < MAX_BYTES, too_large);
    let header: Header = serde_json::from_slice(&line)?;
    let [more, payload] =
        [header.data_length, header.payload_length].map(Option::unwrap_or_default);
    ensure!(more.max(payload) <= MAX_BYTES, too_large);
    let mut bytes = vec![0; more + payload];
    from.read_exact(&mut bytes).await?;
    let mut data = header.data.unwrap_or_default();
    if more > 0 {
        data.extend(serde_json::from_slice::<Map<_, _>>(&bytes[..more])?);
    }
    Ok(Some((header.kind, data.into())))
}

pub fn event(kind: &str, data: Value) -> String {
    let data = data.to_string();
    format!("{}\n{data}", json!({ "type": kind, "version": VERSION, "data_length": data.len() }))
}
