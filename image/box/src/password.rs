//! Passwords: making one, and the forms that Mosquitto and wpa_supplicant take.

use anyhow::Result;
use base64::prelude::{BASE64_STANDARD, Engine};
use pbkdf2::pbkdf2_hmac_array;

/// The broker hashes at every log-in, on its only thread.
const ROUNDS: u32 = 1000;

/// 80 random bits, in characters that are hard to mistake for each other.
pub fn make() -> Result<String> {
    let letter = |byte: &u8| b"abcdefghjkmnpqrstuvwxyz234567890"[usize::from(byte % 32)] as char;
    let groups = random::<16>()?;
    let groups = groups.chunks(4).map(|group| group.iter().map(letter).collect::<String>());
    Ok(groups.collect::<Vec<_>>().join("-"))
}

/// A Mosquitto password file for the user `piwit`.
pub fn for_broker(password: &str) -> Result<String> {
    let salt = random::<12>()?;
    let hash = pbkdf2_hmac_array::<sha2::Sha512, 64>(password.as_bytes(), &salt, ROUNDS);
    let (salt, hash) = (BASE64_STANDARD.encode(salt), BASE64_STANDARD.encode(hash));
    Ok(format!("piwit:$7${ROUNDS}${salt}${hash}\n"))
}

pub fn fits_wifi(password: &str) -> bool {
    is_wifi_key(password)
        || (8..=63).contains(&password.len()) && !password.contains(char::is_control)
}

/// WPA2's key, in hex. Imager gives it in place of the password.
pub fn wifi_key(network: &str, password: &str) -> String {
    if is_wifi_key(password) {
        return password.into();
    }
    hex::encode(pbkdf2_hmac_array::<sha1::Sha1, 32>(password.as_bytes(), network.as_bytes(), 4096))
}

fn is_wifi_key(password: &str) -> bool {
    password.len() == 64 && hex::decode(password).is_ok()
}

fn random<const N: usize>() -> Result<[u8; N]> {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes)?;
    Ok(bytes)
}
