use super::{Card, KEY, has, lacks, write};
use crate::PROBLEM;
use crate::inbox::{take_card, take_stick};
use crate::programs;
use crate::report::compose;
use crate::self_test;
use crate::upkeep::{choose_model, restore, settings};
use piwit_base::inbox as waiting;
use std::{fs, os::unix::fs::symlink};

fn backup_of_a_box(flags: &[&str]) -> Vec<u8> {
    let card = Card::new();
    let settings = "password = 'the old one'\nhostname = 'barn'\n[zigbee2mqtt]\n\
        [wifi]\nname = 'Yard'\npassword = 'tulip-season'";
    card.put("piwit.toml", settings);
    card.put("docs/shed/saw.md", "The saw hangs by the door.");
    card.put("devices.toml", "[[devices]]\nid = 'light.a'\nname = 'Lantern'");
    lacks(&(card.boot() + &card.step(take_card)), PROBLEM);
    let (file, mut piwit) =
        (card.folder.path().join("out.zip"), programs::piwit_as_daemon(&card.places).unwrap());
    programs::run(piwit.arg("backup").args(flags).arg(&file)).unwrap();
    fs::read(file).unwrap()
}

/// Puts a backup on the boot partition, and returns whether it changed the settings, and the status.
fn restore_from_card(card: &Card, backup: &[u8]) -> (bool, String) {
    card.put("Restore.zip", backup);
    lacks(&(card.boot() + &card.step(take_card)), PROBLEM);
    let changed = restore::run(&card.places.waiting(waiting::RESTORE), &card.places).unwrap();
    (changed, compose(&card.places, "", "", ""))
}

#[test]
fn a_backup_brings_files_and_settings_and_leaves_the_ways_in_alone() {
    let card = Card::new();
    card.put("piwit.toml", format!("password = 'the new one'\nssh_key = '{KEY}'"));
    card.boot();
    let password = card.in_memory("private/passwords");
    let (changed, status) = restore_from_card(&card, &backup_of_a_box(&["--secrets"]));
    assert!(changed, "{status}");
    has(&status, "Last restore: Restoring it undoes this: The setting `hostname` changes back.");
    has(&status, "The backup is restored. Its documents: 1.");
    has(&card.in_state("docs/shed/saw.md").unwrap(), "by the door");
    has(&card.in_state("devices.toml").unwrap(), "Lantern");

    has(&card.boot(), "barn.local");
    has(&card.in_memory("config/piwit.toml").unwrap(), "[zigbee2mqtt]");
    has(&card.in_memory("private/wpa_supplicant.conf").unwrap(), "psk=");
    lacks(&card.on_boot("piwit.toml").unwrap(), "tulip");
    has(&card.in_memory("authorized_keys").unwrap(), KEY);
    assert_eq!(card.in_memory("private/passwords"), password);
}

#[test]
fn a_network_is_not_restored_without_its_password_nor_anything_from_half_a_backup() {
    let (card, backup) = (Card::new(), backup_of_a_box(&[]));
    let (changed, status) = restore_from_card(&card, &backup[..backup.len() / 2]);
    has(&status, "refused, and nothing has changed");
    assert_eq!((changed, card.in_state("docs/shed/saw.md")), (false, None));

    has(&restore_from_card(&card, &backup).1, "[wifi] is not restored");
    let notes = card.boot();
    has(&notes, "barn.local");
    lacks(&notes, PROBLEM);
}

#[test]
fn a_stick_hands_on_each_bundle_once_and_refuses_a_broken_model() {
    let card = Card::new();
    let (stick, bundle) = (card.folder.path().join("stick"), card.places.waiting(waiting::UPDATE));
    let take = || card.step(|places, notes| take_stick(places, &stick, "1A2B", notes));
    write(&stick.join("first.raucb"), "first");
    write(&stick.join("._first.raucb"), "clutter");
    write(&stick.join("piwit-backup-2027-01-02.zip"), "");
    has(&take(), "rename it restore.zip");
    fs::remove_file(&bundle).unwrap();
    take();
    assert!(!bundle.exists());

    write(&stick.join("second.RAUCB"), "second");
    write(&stick.join("Big Model.gguf"), "GGUF");
    has(&take(), "PROBLEM: not taken from the USB stick: big-model is refused: it is damaged");
    assert_eq!(fs::read_to_string(&bundle).unwrap(), "second");
}

#[test]
fn the_self_test_passes_with_a_real_model_which_stays_when_a_broken_one_is_chosen() {
    let card = Card::new();
    let pulled = std::env::var("PIWIT_TEST_STATE").expect("run the tests with scripts/test");
    let models = card.places.state.join("models");
    fs::create_dir(&models).unwrap();
    for file in fs::read_dir(format!("{pulled}/models")).unwrap().flatten() {
        symlink(file.path(), models.join(file.file_name())).unwrap();
    }
    fs::create_dir_all(format!("{pulled}/cache")).unwrap();
    symlink(format!("{pulled}/cache"), card.places.state.join("cache")).unwrap();
    card.boot();
    let passed = card.step(self_test::run);
    has(&passed, "Self-test: smollm2-135m passed: 3 commands right");

    write(&models.join("broken.gguf"), "GGUF");
    let choice = card.places.waiting(waiting::MODEL);
    write(&choice, "broken");
    choose_model(&choice, &card.places).unwrap();
    has(&card.on_boot("piwit.toml").unwrap(), "model = \"broken\"");
    card.boot();
    let notes = card.step(self_test::run);
    has(&notes, "PROBLEM: Refused: the self-test of broken failed");
    has(&notes, &passed);
}

#[test]
fn settings_from_the_page_reach_the_daemon_and_open_nothing_else() {
    let card = Card::new();
    card.boot();
    let apply = |change: &str| {
        let file = card.places.waiting(waiting::SETTINGS);
        write(&file, change);
        settings::apply(&file, &card.places).map_err(|error| format!("{error:#}"))
    };
    let config = || {
        lacks(&card.boot(), PROBLEM);
        card.in_memory("config/piwit.toml").unwrap()
    };
    let bridges = r#"{"zigbee2mqtt.base_topic": "z2m", "mqtt_discovery.prefix": null, "commands.remember": true,
        "home_assistant.url": "http://hub:8123", "home_assistant.token": "tulip"}"#;
    assert_eq!(apply(bridges), Ok(false));
    ["base_topic = \"z2m\"", "token = \"tulip\"", "remember = true"]
        .iter()
        .for_each(|part| has(&config(), part));
    lacks(&config(), "mqtt_discovery");
    let sheet = card.on_boot("piwit.toml").unwrap();
    lacks(&sheet, "tulip");
    has(&sheet, "# The settings of this piwit box.");

    for (change, why) in [
        (r#"{"ssh_key": "ssh-ed25519 AAAA"}"#, "can't be set on the page"),
        (r#"{"home_assistant.url": "http://other"}"#, "token again"),
        (r#"{"time_zone": "Mars/Olympus"}"#, "no time zone"),
    ] {
        has(&apply(change).unwrap_err(), why);
        assert_eq!(card.on_boot("piwit.toml").unwrap(), sheet);
    }
    assert_eq!(
        apply(
            r#"{"home_assistant.url": null, "commands.remember": null, "mqtt.broker": "mqtt://hub"}"#
        ),
        Ok(true)
    );
    ["tulip", "remember"].iter().for_each(|part| lacks(&config(), part));
}
