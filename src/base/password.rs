//! Passwords: making one, and its hash as Mosquitto's password files have it.

use anyhow::Result;
use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Serialize};
use std::fmt;
use subtle::ConstantTimeEq;

/// The owner's name on the broker and in a password file.
pub const OWNER: &str = "piwit";
/// The broker hashes at every log-in, on its only thread.
const ROUNDS: u32 = 1000;
/// With more, one log-in would hold a Pi up for seconds.
const MAX_ROUNDS: u32 = 1_000_000;

/// PBKDF2 with SHA-512. As text it is `$7$ROUNDS$SALT$DIGEST`.
#[derive(Clone, PartialEq, Deserialize, Serialize)]
#[serde(try_from = "String", into = "String")]
pub struct Hash {
    rounds: u32,
    salt: Vec<u8>,
    digest: Vec<u8>,
}

impl Hash {
    pub fn of(password: &str) -> Result<Self> {
        let salt = random::<12>()?;
        let digest = digest(password.as_bytes(), &salt, ROUNDS).into();
        Ok(Self { rounds: ROUNDS, salt: salt.into(), digest })
    }

    /// The owner's, from the text of a password file.
    pub fn of_owner(file: &str) -> Option<Self> {
        let mut lines = file.lines().filter_map(|line| line.trim().split_once(':'));
        Self::read(lines.find(|(user, _)| *user == OWNER)?.1)
    }

    fn read(text: &str) -> Option<Self> {
        let mut fields = text.strip_prefix("$7$")?.split('$');
        let rounds = fields.next()?.parse().ok().filter(|it| (1..=MAX_ROUNDS).contains(it))?;
        let mut bytes = || BASE64_STANDARD.decode(fields.next()?).ok();
        Some(Self { rounds, salt: bytes()?, digest: bytes()? })
    }

    pub fn fits(&self, password: &[u8]) -> bool {
        digest(password, &self.salt, self.rounds).ct_eq(&self.digest).into()
    }

    /// Its line in a password file.
    pub fn line(&self, user: &str) -> String {
        format!("{user}:{self}\n")
    }
}

impl fmt::Display for Hash {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let [salt, digest] = [&self.salt, &self.digest].map(|it| BASE64_STANDARD.encode(it));
        write!(f, "$7${}${salt}${digest}", self.rounds)
    }
}

impl From<Hash> for String {
    fn from(hash: Hash) -> Self {
        hash.to_string()
    }
}

impl TryFrom<String> for Hash {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        Self::read(&text).ok_or("that is no sha512-pbkdf2 hash")
    }
}

fn digest(password: &[u8], salt: &[u8], rounds: u32) -> [u8; 64] {
    pbkdf2::pbkdf2_hmac_array::<sha2::Sha512, 64>(password, salt, rounds)
}

/// 80 random bits, in characters that are hard to mistake for each other.
pub fn make() -> Result<String> {
    let letter = |byte: &u8| b"abcdefghjkmnpqrstuvwxyz234567890"[usize::from(byte % 32)] as char;
    let groups = random::<16>()?;
    let groups = groups.chunks(4).map(|group| group.iter().map(letter).collect::<String>());
    Ok(groups.collect::<Vec<_>>().join("-"))
}

fn random<const N: usize>() -> Result<[u8; N]> {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes)?;
    Ok(bytes)
}
