use super::mosquitto::{Mosquitto, Port};
use super::{Card, has, write};
use piwit_base::accounts::*;
use piwit_base::password::Hash;
use piwit_base::versioned::Versioned;
use std::process::Stdio;

const OWNER: [&str; 2] = ["piwit", "the owner's"];
const PLUG: [&str; 2] = ["plug", "secret"];
const ASKER: [&str; 2] = ["asker", "secret"];
const HUB: [&str; 2] = ["hub", "secret"];
const FILER: [&str; 2] = ["filer", "secret"];

fn accounts() -> Accounts {
    let program =
        |may_command, may_change_documents| Role::Program { may_command, may_change_documents };
    let accounts = [
        (PLUG, Role::Device { topic: "hall-plug".into() }),
        (ASKER, program(false, false)),
        (HUB, program(true, false)),
        (FILER, program(false, true)),
    ];
    let account = |([name, password], role): ([&str; 2], _)| Account {
        name: name.into(),
        hash: Hash::of(password).unwrap(),
        role,
    };
    Accounts { accounts: accounts.map(account).into(), owner_needs_tls: false }
}

/// As the page does it. Returns what the daemon is then told.
fn store(card: &Card, broker: &Mosquitto, all: &Accounts) -> BrokerStatus {
    write(&card.places.state.join("accounts.json"), all.to_json());
    let reload = || {
        broker.reload(card);
        Ok(())
    };
    crate::keeper::review(&card.places, reload, || broker.log()).unwrap();
    serde_json::from_str(&card.in_memory("config/broker.json").unwrap()).unwrap()
}

fn new_card() -> (Card, Mosquitto) {
    let card = Card::new();
    card.put("piwit.toml", format!("password = {:?}", OWNER[1]));
    card.boot();
    let broker = Mosquitto::start(&card);
    (card, broker)
}

#[test]
fn on_a_new_card_only_devices_log_in_without_tls_and_a_revoked_one_is_cut_off() {
    let (card, broker) = new_card();
    assert!(!broker.logs_in(Port::Plain, OWNER) && !broker.logs_in(Port::Plain, PLUG));
    let status = store(&card, &broker, &accounts());
    assert!(status.plain_owner_clients.is_none() && status.problem.is_none());
    for login in [OWNER, PLUG, ASKER] {
        assert!(
            broker.logs_in(Port::Tls, login) && !broker.logs_in(Port::Tls, [login[0], "wrong"])
        );
        assert_eq!(broker.logs_in(Port::Plain, login), login == PLUG, "{login:?}");
    }

    let mut listener = broker.client("sub", Port::Plain, PLUG);
    let mut listener =
        listener.args(["-i", "stays", "-t", "#"]).stderr(Stdio::null()).spawn().unwrap();
    while !broker.log().contains("as stays") {
        std::thread::yield_now();
    }
    store(&card, &broker, &Accounts::default());
    // It ends when it is refused on connecting again.
    listener.wait().unwrap();
    assert!(!broker.logs_in(Port::Plain, PLUG) && broker.logs_in(Port::Tls, OWNER));
}

#[test]
fn each_account_has_only_the_topics_of_its_job() {
    let (card, broker) = new_card();
    store(&card, &broker, &accounts());
    for (requests, allowed) in [
        (&ASKING[..], &[OWNER, ASKER, HUB, FILER][..]),
        (&COMMANDING, &[OWNER, HUB]),
        (&CHANGING_DOCUMENTS, &[OWNER, FILER]),
    ] {
        for topic in
            requests.iter().flat_map(|it| [format!("piwit/{it}"), format!("piwit/node/box/{it}")])
        {
            for login in [OWNER, PLUG, ASKER, HUB, FILER] {
                assert_eq!(
                    broker.may_write(login, &topic),
                    allowed.contains(&login),
                    "{login:?} {topic}"
                );
            }
        }
    }
    for own in
        ["stat/hall-plug/RESULT", "hall-plug/status", "homeassistant/switch/hall-plug/relay/config"]
    {
        assert!(broker.may_write(PLUG, own), "{own}");
    }
    for other in ["zigbee2mqtt/Front Door/set", "cmnd/gate/POWER", "piwit/hall-plug/x"] {
        assert!(!broker.may_write(PLUG, other) && !broker.may_write(ASKER, other), "{other}");
        assert!(broker.may_write(HUB, other), "{other}");
    }
    let others =
        ["piwit/ask", "piwit/say/reply", "piwit/event/x", "me/reply", "zigbee2mqtt/Front Door"];
    let heard = |login, own: &[&str]| broker.readable(login, &[&others[..], own].concat());
    assert_eq!(
        heard(PLUG, &["piwit/node/box/health", "cmnd/hall-plug/POWER", "hall-plug/end"]),
        ["cmnd/hall-plug/POWER"]
    );
    assert_eq!(heard(ASKER, &["piwit/ask/reply", "asker/reply"]), ["piwit/ask/reply"]);
}

#[test]
fn on_an_updated_card_the_owners_password_works_without_tls_until_its_clients_have_moved() {
    let card = Card::new();
    write(&card.places.keys.join("passwords"), Hash::of(OWNER[1]).unwrap().line(OWNER[0]));
    card.boot();
    let broker = Mosquitto::start(&card);
    assert!(broker.logs_in(Port::Tls, OWNER));
    assert_eq!(store(&card, &broker, &accounts()).plain_owner_clients.unwrap(), [""; 0]);
    assert!(broker.logs_in(Port::Plain, OWNER));
    assert_eq!(store(&card, &broker, &accounts()).plain_owner_clients.unwrap(), ["127.0.0.1"]);

    store(&card, &broker, &Accounts { owner_needs_tls: true, ..accounts() });
    // An older backup doesn't open it again.
    assert!(store(&card, &broker, &accounts()).plain_owner_clients.is_none());
    assert!(!broker.logs_in(Port::Plain, OWNER) && broker.logs_in(Port::Plain, PLUG));
}

#[test]
fn accounts_that_would_add_lines_to_the_brokers_files_leave_only_the_owners() {
    let (card, broker) = new_card();
    let mut all = accounts();
    all.accounts[0].role = Role::Device { topic: "a/#\ntopic readwrite x".into() };
    has(&store(&card, &broker, &all).problem.unwrap(), "can't be read");
    assert!(!broker.logs_in(Port::Tls, PLUG) && broker.logs_in(Port::Tls, OWNER));
}

#[test]
fn the_broker_hands_over_thousands_of_retained_messages() {
    let (_card, broker) = new_card();
    let count = 1500;
    for number in 0..count {
        let mut command = broker.client("pub", Port::Inside, OWNER);
        command
            .args(["-r", "-q", "1", "-m", "x", "-t", &format!("many/{number}")])
            .status()
            .unwrap();
    }
    let mut command = broker.client("sub", Port::Inside, OWNER);
    let heard =
        command.args(["-q", "1", "-t", "many/#", "-W", "60", "-C", &count.to_string()]).output();
    assert_eq!(heard.unwrap().stdout.len(), 2 * count);
}
