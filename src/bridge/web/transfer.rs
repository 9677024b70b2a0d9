//! Files that are too large for memory, on their way up or down. The card is slow, so it is
//! never touched on the thread that serves MQTT.

use super::Visit;
use super::answer::{Refusal, Response};
use crate::base::files;
use anyhow::{Context, Result};
use axum::body::{Body, Bytes, HttpBody};
use axum::http::{StatusCode, header::CONTENT_TYPE};
use axum::response::IntoResponse;
use http_body_util::BodyExt;
use std::io::{self, BufWriter, Write};
use std::sync::atomic::Ordering;
use std::{fs, path::Path, time::Duration};
use tempfile::TempPath;
use tokio::{sync::mpsc, time::timeout};

/// How long an upload may bring nothing.
const STALL: Duration = Duration::from_secs(60);
const CHUNK_BYTES: usize = 256 << 10;
const CHUNKS_AHEAD: usize = 8;

pub async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    tokio::task::spawn_blocking(work).await.context("the work crashed")?
}

/// Stores the body in `folder`, as a file that is removed when dropped. One upload runs at a time,
/// under one name, so a power cut leaves no more than one behind.
pub async fn receive(visit: &mut Visit, folder: &Path, limit: u64) -> Result<TempPath, Refusal> {
    let stated = visit.body.size_hint().exact();
    let bytes = stated.ok_or(Refusal::new(StatusCode::LENGTH_REQUIRED, "The size is missing."))?;
    if bytes > limit {
        let message = format!("That is over the limit of {} MiB.", limit >> 20);
        return Err(Refusal::new(StatusCode::PAYLOAD_TOO_LARGE, message));
    }
    let path = folder.join("upload.part");
    let open = || -> Result<_> {
        fs::create_dir_all(folder)?;
        let file = fs::File::create(&path)?;
        let path = TempPath::try_from_path(&path)?;
        files::check_room(folder, bytes).map(|()| (file, path))
    };
    let (mut file, path) = open()?;
    visit.client.is_long.store(true, Ordering::Relaxed);

    let (sender, mut chunks) = mpsc::channel::<Bytes>(CHUNKS_AHEAD);
    let writer = blocking(move || {
        while let Some(chunk) = chunks.blocking_recv() {
            file.write_all(&chunk)?;
        }
        Ok(file.sync_all()?)
    });
    let reader = async move {
        while let Some(frame) = timeout(STALL, visit.body.frame()).await.ok()? {
            sender.send(frame.ok()?.into_data().unwrap_or_default()).await.ok()?;
        }
        Some(())
    };
    let (written, read) = tokio::join!(writer, reader);
    written.context("The file can't be stored")?;
    read.ok_or(Refusal::new(StatusCode::REQUEST_TIMEOUT, "The file did not arrive whole."))?;
    Ok(path)
}

/// A response of what `write` writes. If that fails, the connection breaks, so that the browser
/// doesn't keep a part for the whole.
pub fn send(
    visit: &Visit,
    kind: &'static str,
    write: impl FnOnce(&mut dyn Write) -> Result<()> + Send + 'static,
) -> Response {
    visit.client.is_long.store(true, Ordering::Relaxed);
    let (sender, mut chunks) = mpsc::channel(CHUNKS_AHEAD);
    tokio::task::spawn_blocking(move || {
        let mut out = BufWriter::with_capacity(CHUNK_BYTES, ChunkWriter(sender.clone()));
        if let Err(error) = write(&mut out).and_then(|()| Ok(out.flush()?)) {
            log::warn!("a download broke off: {error:#}");
            let _ = sender.blocking_send(Err(io::ErrorKind::Other.into()));
        }
    });
    let stream = futures_util::stream::poll_fn(move |context| chunks.poll_recv(context));
    ([(CONTENT_TYPE, kind)], Body::from_stream(stream)).into_response()
}

struct ChunkWriter(mpsc::Sender<io::Result<Bytes>>);

impl Write for ChunkWriter {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let sent = self.0.blocking_send(Ok(Bytes::copy_from_slice(bytes)));
        sent.map(|()| bytes.len()).map_err(|_| io::ErrorKind::BrokenPipe.into())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
