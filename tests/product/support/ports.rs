//! Ports for the servers that tests start.

use std::net::TcpStream;
use std::ops::Range;
use std::sync::{LazyLock, Mutex};

/// Below 32768, where the ports start that Linux gives out by itself. One of those could go to any
/// other socket before a test's server has bound it, or while that server restarts.
const PORTS: Range<u16> = 10_000..32_768;

/// One that nothing listens on, and that no other test is given.
pub fn free_port() -> u16 {
    // From a random place, so that two runs on one machine keep apart.
    static NEXT: LazyLock<Mutex<u16>> = LazyLock::new(|| fastrand::u16(PORTS).into());
    let mut next = NEXT.lock().unwrap();
    loop {
        let port = *next;
        *next = if port + 1 < PORTS.end { port + 1 } else { PORTS.start };
        // A trial listener could live on in a child that another test is just starting.
        if TcpStream::connect(("127.0.0.1", port)).is_err() {
            return port;
        }
    }
}
