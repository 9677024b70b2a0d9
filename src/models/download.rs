//! One file from the hub: resumed where it stopped, and checked against its pin.

use crate::terminal::progress;
use anyhow::{Context, Result, bail};
use serde::Deserialize;
use sha2::{Digest, Sha256};
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read};
use std::{path::Path, time::Duration};

/// Requests in a row that may bring nothing before we give up.
const FRUITLESS_TRIES: u32 = 3;
/// The same while the hub says that it has too many requests. The pauses then add up to two minutes.
const TRIES_WHILE_BUSY: u32 = 8;
const TOO_MANY_REQUESTS: u16 = 429;

#[derive(Deserialize)]
pub struct Expected {
    pub name: String,
    pub bytes: u64,
    pub sha256: String,
}

pub fn fetch(url: &str, expected: &Expected, path: &Path) -> Result<()> {
    let agent = crate::tls::http()
        .timeout_connect(Some(Duration::from_secs(30)))
        .timeout_recv_response(Some(Duration::from_secs(300)))
        // A slow line runs into this too, and simply resumes.
        .timeout_recv_body(Some(Duration::from_secs(120)))
        .build()
        .new_agent();
    let mut file = File::options().create(true).append(true).open(path)?;
    let bar = progress::bytes(&expected.name, expected.bytes);

    let mut fruitless = 0;
    loop {
        let have = file.metadata()?.len();
        if have >= expected.bytes {
            break;
        }
        let result =
            agent.get(url).header("Range", format!("bytes={have}-")).call().and_then(|reply| {
                // A server that ignores the range sends the whole file.
                let start = if reply.status() == 206 { have } else { 0 };
                file.set_len(start)?;
                bar.set_position(start);
                let body = reply.into_body().into_reader().take(expected.bytes - start);
                Ok(io::copy(&mut bar.wrap_read(body), &mut file)?)
            });
        let is_busy = matches!(result, Err(ureq::Error::StatusCode(TOO_MANY_REQUESTS)));
        if !is_busy && let Err(ureq::Error::StatusCode(status @ 400..500)) = result {
            bail!(
                "the hub refused {url} (HTTP {status}). Fetch the file another way and pass \
                 `--model FILE.gguf`, or run `piwit model list` and pull another model"
            );
        }
        fruitless = if file.metadata()?.len() > have { 0 } else { fruitless + 1 };
        if fruitless >= if is_busy { TRIES_WHILE_BUSY } else { FRUITLESS_TRIES } {
            let cause = result.map_or_else(|error| error.to_string(), |_| "it ends early".into());
            bail!("{url}: {cause}. Run `piwit model pull` again to resume");
        }
        if is_busy {
            std::thread::sleep(Duration::from_millis(500 << fruitless));
        }
    }
    bar.finish_and_clear();

    if sha256(path)? != expected.sha256 {
        fs::remove_file(path)?;
        bail!(
            "{} has the wrong SHA-256 and was deleted. Run `piwit model pull` again",
            expected.name
        );
    }
    Ok(())
}

pub fn sha256(path: &Path) -> Result<String> {
    let file = File::open(path).with_context(|| format!("can't read {}", path.display()))?;
    let (mut reader, mut hasher) = (BufReader::with_capacity(1 << 20, file), Sha256::new());
    while let chunk @ [_, ..] = reader.fill_buf()? {
        hasher.update(chunk);
        let length = chunk.len();
        reader.consume(length);
    }
    Ok(hex::encode(hasher.finalize()))
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::{io::Write, net::TcpListener, thread};

    const CONTENT: &str = "0123456789";

    /// Fetches from a server that gives these replies in turn. Also returns the ranges asked for.
    fn fetch_from(replies: &[&str], path: &Path) -> (Result<()>, Vec<String>) {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}/file", listener.local_addr().unwrap());
        let sha256 = hex::encode(Sha256::digest(CONTENT));
        thread::scope(|scope| {
            let server = scope.spawn(|| {
                let serve = |reply: &&str| {
                    let (mut stream, _) = listener.accept().unwrap();
                    let lines = BufReader::new(&stream).lines().map(Result::unwrap);
                    let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
                    write!(stream, "HTTP/1.1 {reply}").unwrap();
                    head.iter().find_map(|line| line.strip_prefix("range: ")).unwrap().to_owned()
                };
                replies.iter().map(serve).collect()
            });
            let result = fetch(&url, &Expected { name: "file".into(), bytes: 10, sha256 }, path);
            (result, server.join().unwrap())
        })
    }

    #[test]
    fn a_broken_download_resumes() {
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(&file, "01").unwrap();
        let replies =
            ["206 OK\r\nContent-Length: 8\r\n\r\n234", "206 OK\r\nContent-Length: 5\r\n\r\n56789"];
        let (result, ranges) = fetch_from(&replies, file.path());
        result.unwrap();
        assert_eq!(ranges, ["bytes=2-", "bytes=5-"]);
        assert_eq!(fs::read_to_string(&file).unwrap(), CONTENT);
    }

    #[test]
    fn a_server_without_ranges_starts_over() {
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(&file, "0123").unwrap();
        fetch_from(&["200 OK\r\nContent-Length: 10\r\n\r\n0123456789"], file.path()).0.unwrap();
        assert_eq!(fs::read_to_string(&file).unwrap(), CONTENT);
    }

    #[test]
    fn wrong_content_is_deleted() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let (result, _) =
            fetch_from(&["200 OK\r\nContent-Length: 10\r\n\r\n9876543210"], file.path());
        assert!(result.unwrap_err().to_string().contains("wrong SHA-256"));
        assert!(!file.path().exists());
    }

    #[test]
    fn a_busy_hub_is_asked_again() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let replies = [
            "429 Busy\r\nConnection: close\r\nContent-Length: 0\r\n\r\n",
            "200 OK\r\nContent-Length: 10\r\n\r\n0123456789",
        ];
        fetch_from(&replies, file.path()).0.unwrap();
        assert_eq!(fs::read_to_string(file.path()).unwrap(), CONTENT);
    }
}
