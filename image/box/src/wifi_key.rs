//! A Wi-Fi password in the form that wpa_supplicant takes.

use pbkdf2::pbkdf2_hmac_array;

pub fn fits(password: &str) -> bool {
    is_key(password) || (8..=63).contains(&password.len()) && !password.contains(char::is_control)
}

/// WPA2's key, in hex. Imager gives it in place of the password.
pub fn of(network: &str, password: &str) -> String {
    if is_key(password) {
        return password.into();
    }
    hex::encode(pbkdf2_hmac_array::<sha1::Sha1, 32>(password.as_bytes(), network.as_bytes(), 4096))
}

fn is_key(password: &str) -> bool {
    password.len() == 64 && hex::decode(password).is_ok()
}
