//! The accounts of the SD image's broker. The page makes them, and `piwit-box` gives them to Mosquitto.

use crate::password::{Hash, OWNER};
use crate::topic::is_topic;
use crate::{stores::Store, versioned::Versioned};
use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

/// The broker takes no more clients.
pub const MAX_ACCOUNTS: usize = 500;
/// Tasmota and Shelly cut longer ones.
const MAX_NAME_BYTES: usize = 32;

/// The requests that every program may make, by their topics after piwit's prefix.
pub const ASKING: [&str; 8] =
    ["ask", "search", "intent", "classify", "extract", "generate", "generate/cancel", "docs/list"];
pub const COMMANDING: [&str; 1] = ["say"];
pub const CHANGING_DOCUMENTS: [&str; 4] =
    ["docs/add", "docs/remove", "docs/exclude", "docs/include"];

#[derive(Clone, Default, Deserialize, Serialize)]
pub struct Accounts {
    pub accounts: Vec<Account>,
    /// On a card from before TLS, the owner's password works on the plain port until this is set.
    #[serde(default)]
    pub owner_needs_tls: bool,
}

impl Versioned for Accounts {
    const STORE: Store = Store::Accounts;
}

#[derive(Clone, Deserialize, Serialize)]
pub struct Account {
    pub name: String,
    pub hash: Hash,
    #[serde(flatten)]
    pub role: Role,
}

#[derive(Clone, Deserialize, Serialize)]
#[serde(tag = "role", rename_all = "lowercase")]
pub enum Role {
    /// It has the topics that start with its own, or have that after one level, as `cmnd/TOPIC/…` does.
    Device {
        topic: String,
    },
    Program {
        may_command: bool,
        may_change_documents: bool,
    },
}

/// What `piwit-box` tells the daemon of the broker, in a file of this name beside its configuration.
#[derive(Clone, Default, PartialEq, Deserialize, Serialize)]
pub struct BrokerStatus {
    /// The `revision` of the accounts that the broker has.
    pub revision: String,
    /// While the owner's password works without TLS, the clients that have used it so.
    pub plain_owner_clients: Option<Vec<String>>,
    pub problem: Option<String>,
}

impl BrokerStatus {
    pub const FILE: &str = "broker.json";
}

impl Accounts {
    /// The names and topics go into the broker's files as they are, so none may be taken for syntax.
    pub fn check(&self) -> Result<()> {
        ensure!(self.accounts.len() <= MAX_ACCOUNTS, "There may be {MAX_ACCOUNTS} accounts.");
        for (at, Account { name, role, .. }) in self.accounts.iter().enumerate() {
            let is_plain = name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c));
            ensure!(
                is_plain && (1..=MAX_NAME_BYTES).contains(&name.len()),
                "A name takes up to {MAX_NAME_BYTES} letters from a to z, digits and -_. with no spaces."
            );
            let mut taken = self.accounts[..at].iter().map(|it| &*it.name).chain([OWNER]);
            ensure!(
                !taken.any(|other| other.eq_ignore_ascii_case(name)),
                "There is an account called {name} already."
            );
            if let Role::Device { topic } = role {
                ensure!(
                    is_topic(topic) && topic.trim() == topic && !topic.ends_with('/'),
                    "A topic is the device's own name in MQTT, such as hall-plug, without + or #."
                );
            }
        }
        Ok(())
    }

    /// Changes when any account does.
    pub fn revision(&self) -> String {
        hex::encode(&Sha256::digest(self.to_json())[..8])
    }

    pub fn titles(&self) -> Vec<String> {
        self.accounts.iter().map(|it| format!("The broker's account {}", it.name)).collect()
    }
}

#[test]
fn nothing_in_an_account_can_add_a_line_to_the_brokers_files() {
    let with = |name: &str, topic: &str| {
        let (hash, role) = (Hash::of("x").unwrap(), Role::Device { topic: topic.into() });
        let accounts = vec![Account { name: name.into(), hash, role }];
        Accounts { accounts, owner_needs_tls: false }.check()
    };
    with("hall-plug", "shed/plug 2").unwrap();
    for name in ["", "Piwit", "a:b", "a\nuser piwit", "a b", "#"] {
        assert!(with(name, "a").is_err(), "{name}");
    }
    for topic in ["", "#", "+", "a\ntopic #", "a/", "$SYS", " a"] {
        assert!(with("a", topic).is_err(), "{topic}");
    }
}
