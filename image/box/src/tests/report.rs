use super::{Card, has, write};
use crate::report::{compose, update};
use std::{fs, os::unix::fs::symlink};

#[test]
fn the_status_is_written_only_when_there_is_news() {
    let card = Card::new();
    card.put("status.txt", include_str!("../../../boot/status.txt").replace('\n', "\r\n"));
    let look = |said: &str, address| {
        let unit = format!("ActiveState=active\nResult=success\nStatusText={said}");
        update(&card.places, &compose(&card.places, &unit, "", address), false).unwrap()
    };
    assert!(look("starting", "") && look("online", "10.0.0.7 fe80::1\n"));
    assert_eq!(
        card.on_boot("status.txt").unwrap(),
        "State: online\r\nAddresses: 10.0.0.7, fe80::1\r\n"
    );
    assert!(!look("starting", "") && !look("online", "10.0.0.7 fe80::1\n"));

    write(&card.places.run.join("notes/1-setup"), "PROBLEM: a mistake\n");
    assert!(look("starting", ""));
    has(&card.on_boot("status.txt").unwrap(), "PROBLEM: a mistake");
    let failed = "ssh.service loaded failed failed SSH\n";
    has(&compose(&card.places, "", failed, ""), "PROBLEM: ssh.service failed");
}

#[test]
fn the_self_test_passes_with_a_real_model_and_names_a_broken_one() {
    let card = Card::new();
    let pulled = std::env::var("PIWIT_TEST_STATE").expect("run the tests with scripts/test");
    let models = card.places.state.join("models");
    fs::create_dir(&models).unwrap();
    for file in fs::read_dir(format!("{pulled}/models")).unwrap().flatten() {
        symlink(file.path(), models.join(file.file_name())).unwrap();
    }
    symlink(format!("{pulled}/cache"), card.places.state.join("cache")).unwrap();
    symlink(concat!(env!("CARGO_MANIFEST_DIR"), "/../root/usr"), card.places.root.join("usr"))
        .unwrap();
    card.boot();
    card.step(crate::inbox::take_card);
    let notes = card.step(crate::self_test::run);
    has(&notes, "smollm2-135m passed: 3 of 3 commands right");
    assert_eq!(card.step(crate::self_test::run), notes);

    fs::remove_file(models.join("smollm2-135m.gguf")).unwrap();
    write(&models.join("smollm2-135m.gguf"), "GGUF");
    has(&card.step(crate::self_test::run), "PROBLEM: the self-test of smollm2-135m failed");
}
