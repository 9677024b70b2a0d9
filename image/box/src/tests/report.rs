use super::{Card, has, write};
use crate::report::{compose, update};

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
