use super::mosquitto::{Mosquitto, Port};
use super::{Card, KEY, has, lacks, write};
use crate::PROBLEM;
use std::fs;

const SETTINGS: &str = "# mine\npassword = 'p\\ä\"ss 1' # kept\nhostname = \"Shed\"\n\
    [wifi]\nname = \"Café\\\"}\"\npassword = \"tulip-season\"\ncountry = \"de\"\n";
const PASSWORD: &str = "p\\ä\"ss 1";
const SUPPLICANT: &str = "private/wpa_supplicant.conf";

/// Whether a Mosquitto with the box's password file lets this password in.
fn logs_in(card: &Card, password: &str) -> bool {
    Mosquitto::start(card).logs_in(Port::Tls, ["piwit", password])
}

#[test]
fn an_untouched_card_gets_a_password_of_its_own_and_no_ssh() {
    let (card, other) = (Card::new(), Card::new());
    let sheet = card.on_boot("piwit.toml");
    lacks(&(card.boot() + &other.boot()), PROBLEM);
    let made = card.on_boot("password.txt").unwrap();
    assert_ne!(Some(&made), other.on_boot("password.txt").as_ref());
    has(&card.boot(), "password.txt");
    assert!(logs_in(&card, made.trim()) && !logs_in(&other, made.trim()));
    assert_eq!((card.in_memory("authorized_keys"), card.in_memory(SUPPLICANT)), (None, None));
    assert_eq!(card.on_boot("piwit.toml"), sheet);

    card.put("piwit.toml", "password = 'chosen later'");
    card.boot();
    assert!(logs_in(&card, "chosen later") && !logs_in(&card, made.trim()));
    assert_eq!(card.on_boot("password.txt"), None);
}

#[test]
fn secrets_are_applied_blanked_and_kept() {
    let card = Card::new();
    card.put("piwit.toml", SETTINGS);
    has(&card.boot(), "shed.local");
    let (sheet, wifi) = (card.on_boot("piwit.toml").unwrap(), card.in_memory(SUPPLICANT).unwrap());
    has(&sheet, "# mine\r\npassword = \"\" # kept\r\n");
    lacks(&sheet, "tulip");
    has(&wifi, "country=DE\nnetwork={\nssid=436166c3a9227d\n");

    lacks(&card.boot(), PROBLEM);
    assert_eq!(card.in_memory(SUPPLICANT).unwrap(), wifi);
    assert!(logs_in(&card, PASSWORD));
    lacks(&fs::read_to_string(card.places.keys.join("settings.toml")).unwrap(), "ss 1");
}

#[test]
fn the_wifi_key_is_that_of_the_standard() {
    has(&crate::wifi_key::of("IEEE", "password"), "f42c6fc52df0ebef9ebb4b90b38a5f902e83fe1b");
}

#[test]
fn every_way_of_saving_gives_the_same_settings() {
    let applied = |name: &str, bytes: &[u8]| {
        let card = Card::new();
        card.put(name, bytes);
        let notes = card.boot();
        lacks(&card.on_boot(name).unwrap(), "tulip");
        (notes, card.in_memory(SUPPLICANT))
    };
    let clean = applied("piwit.toml", SETTINGS.as_bytes());
    let windows = format!("\u{feff}{}", SETTINGS.replace('\n', "\r\n"));
    let wide: Vec<_> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let retyped =
        SETTINGS.replace("[wifi]\nname", "\n[Wi-Fi]\nSSID").replace("password", "Password");
    for (name, bytes) in [
        ("piwit.toml", windows.as_bytes()),
        ("piwit.toml", &wide),
        ("piwit.toml", retyped.as_bytes()),
        ("PIWIT.toml.txt", SETTINGS.as_bytes()),
    ] {
        assert_eq!(applied(name, bytes), clean);
    }
}

#[test]
fn a_mistake_is_named_and_changes_nothing() {
    let card = Card::new();
    card.put("piwit.toml", SETTINGS);
    card.boot();
    let wifi = card.in_memory(SUPPLICANT);
    for (text, cause) in [
        ("\npassword = “secret-1”", "line 2"),
        ("pasword = 'secret-1'", "pasword"),
        ("hostname = 'my shed'", "`hostname`"),
        ("ssh_key = 'ssh-ed25519 AAAAC3NzaC1l'", "`ssh_key`"),
        ("ssh_user = '../x'", "`ssh_user`"),
        ("version = 2", "`version`"),
        ("[wifi]\nname = 'a'\npassword = 'short'", "8 to 63"),
        ("[wifi]\nname = 'Next Door'", "give its `password` again"),
        ("[mqtt]\npassword = 'secret-1'", "no `broker`"),
        ("[mqtt]\nbroker = 'http://hub'", "mqtt://"),
        ("[commands]\ncaution = 'rash'", "rash"),
    ] {
        card.put("piwit.toml", text);
        let notes = card.boot();
        [PROBLEM, cause, "shed.local"].iter().for_each(|part| has(&notes, part));
        lacks(&notes, "secret-1");
        assert_eq!(card.on_boot("piwit.toml").unwrap(), text);
        assert_eq!(card.in_memory(SUPPLICANT), wifi);
    }
    assert!(logs_in(&card, PASSWORD));
}

#[test]
fn a_mistake_at_first_boot_leaves_a_box_that_can_be_reached() {
    let card = Card::new();
    card.put("piwit.toml", "hostname = shed");
    has(&card.boot(), "piwit.local");
    assert!(logs_in(&card, card.on_boot("password.txt").unwrap().trim()));
}

#[test]
fn an_existing_broker_replaces_the_built_in_one() {
    let card = Card::new();
    card.put(
        "piwit.toml",
        "[mqtt]\nbroker = 'mqtt://hub.local'\nusername = 'box'\npassword = 'secret-1'",
    );
    for _ in 0..2 {
        lacks(&card.boot(), PROBLEM);
        let config = card.in_memory("config/piwit.toml").unwrap();
        ["mqtt://hub.local", "secret-1"].iter().for_each(|part| has(&config, part));
        assert_eq!(card.in_memory("private/broker/passwords"), None);
        lacks(&card.on_boot("piwit.toml").unwrap(), "secret-1");
    }
}

#[test]
fn the_bridges_are_off_until_set_and_the_token_is_a_secret() {
    let card = Card::new();
    has(&card.boot(), "Page: https://piwit.local");
    let plain = card.in_memory("config/piwit.toml").unwrap();
    has(&plain, "password_file");
    lacks(&plain, "wyoming");
    lacks(&plain, "zigbee2mqtt");

    card.put(
        "piwit.toml",
        "[Home-Assistant]\nurl = 'http://hub:8123'\ntoken = 'opaque'\n[zigbee2mqtt]",
    );
    // Only with a bridge may an entry just add to a device.
    card.put("devices.toml", "[[devices]]\nid = 'attic/lamp'\narea = 'Attic'");
    lacks(&(card.boot() + &card.boot() + &card.step(crate::inbox::take_card)), PROBLEM);
    lacks(&card.on_boot("piwit.toml").unwrap(), "opaque");
    has(&card.in_memory("config/piwit.toml").unwrap(), "token = \"opaque\"");
    has(&card.in_state("devices.toml").unwrap(), "Attic");

    card.put("piwit.toml", "[wyoming]");
    has(&card.boot(), "needs `allow`");
}

#[test]
fn a_stored_secret_never_follows_a_changed_address() {
    for (section, secret) in [
        ("[home_assistant]\nurl = 'http://HOST:8123'", "token"),
        ("[mqtt]\nbroker = 'mqtt://HOST'\nusername = 'me'", "password"),
    ] {
        let card = Card::new();
        card.put("piwit.toml", format!("{}\n{secret} = 'opaque'", section.replace("HOST", "hub")));
        lacks(&card.boot(), PROBLEM);
        card.put("piwit.toml", section.replace("HOST", "elsewhere"));
        has(&card.boot(), &format!("give its `{secret}` again"));
        lacks(&card.in_memory("config/piwit.toml").unwrap(), "elsewhere");
    }
}

#[test]
fn imagers_settings_move_into_ours() {
    let (card, key) = (Card::new(), "ab".repeat(32));
    card.put("user-data", format!(
        "#cloud-config\nhostname: barn\ntimezone: Europe/London\npackages:\n- avahi-daemon\nusers:\n- name: farmer\n  passwd: \"$y$x\"\n  ssh_authorized_keys:\n    - {KEY}\n"
    ));
    card.put("network-config", format!(
        "network:\n  version: 2\n  wifis:\n    wlan0:\n      dhcp4: true\n      regulatory-domain: \"GB\"\n      access-points:\n        \"Yard\":\n          password: \"{key}\"\n"
    ));
    for _ in 0..2 {
        has(&card.boot(), "SSH: farmer@barn.local");
        has(&card.in_memory("config/piwit.toml").unwrap(), "time_zone = \"Europe/London\"");
        assert_eq!(card.in_memory("authorized_keys").unwrap().trim(), KEY);
        let wifi = card.in_memory(SUPPLICANT).unwrap();
        ["country=GB", "ssid=59617264", &key].iter().for_each(|part| has(&wifi, part));
        assert_eq!((card.on_boot("user-data"), card.on_boot("network-config")), (None, None));
        lacks(&card.on_boot("piwit.toml").unwrap(), &key);
    }
}

#[test]
fn a_network_name_that_imager_escaped_keeps_its_bytes() {
    for written in [r"Dan\xE2\x80\x99s Wi-Fi", "Dan’s Wi-Fi"] {
        let card = Card::new();
        card.put(
            "network-config",
            format!("wifis:\n  wlan0:\n    access-points:\n      \"{written}\": {{}}\n"),
        );
        card.boot();
        has(
            &card.in_memory(SUPPLICANT).unwrap(),
            &format!("ssid={}\n", hex::encode("Dan’s Wi-Fi")),
        );
    }
}

#[test]
fn a_mistake_in_imagers_files_costs_only_that_setting() {
    let card = Card::new();
    card.put("user-data", format!("hostname: my_barn\nssh_authorized_keys: [{KEY}]"));
    card.put("network-config", "wifis: [secret-1");
    let notes = card.boot();
    ["Imager is left out: `hostname`", "network-config is not", "SSH: piwit@piwit.local"]
        .iter()
        .for_each(|part| has(&notes, part));
    lacks(&notes, "secret-1");
    assert!(card.on_boot("network-config").is_some());
}

#[test]
fn without_a_data_partition_secrets_apply_and_stay_where_they_are() {
    let card = Card::new();
    fs::remove_dir_all(&card.places.keys).unwrap();
    card.put("piwit.toml", SETTINGS);
    card.boot();
    assert!(card.in_memory(SUPPLICANT).is_some());
    assert_eq!(card.on_boot("piwit.toml").unwrap(), SETTINGS);

    card.put(
        "piwit.toml",
        format!("ssh_key = '{KEY}'\nwifi.name = 'Yard'\nhome_assistant.url = 'http://hub'"),
    );
    lacks(&card.boot(), PROBLEM);
    assert!(card.in_memory("authorized_keys").is_some() && card.in_memory(SUPPLICANT).is_none());
}

#[test]
fn stored_settings_of_version_1_open() {
    let card = Card::new();
    let stored = "version = 1\ncertificate = ''\n[settings]\nhostname = 'loft'\n[settings.wifi]\nname = 'a'\npassword = 'tulip-season'";
    write(&card.places.keys.join("settings.toml"), stored);
    card.put("piwit.toml", "");
    has(&card.boot(), "loft.local");
    assert!(card.in_memory(SUPPLICANT).is_some());
}
