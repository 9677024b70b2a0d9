use super::{Card, has, lacks, write};
use crate::PROBLEM;
use crate::certificate::{Identity, Made, sign};
use std::process::Command;

const YEAR: u64 = 365 * 24 * 3600;
/// In 2027.
const NOW: u64 = 1_800_000_000;

/// What OpenSSL says of a certificate for a name at a time, if it trusts this authority.
fn verdict(authority: &Identity, server: &Identity, name: &str, time: u64) -> String {
    let folder = tempfile::tempdir().unwrap();
    write(&folder.path().join("ca"), &authority.certificate);
    write(&folder.path().join("server"), &server.certificate);
    let kind =
        if name.parse::<std::net::IpAddr>().is_ok() { "-verify_ip" } else { "-verify_hostname" };
    let mut command = Command::new("openssl");
    command.args(["verify", "-x509_strict", "-purpose", "sslserver", "-CAfile", "ca", kind, name]);
    let said = command
        .args(["-attime", &time.to_string(), "server"])
        .current_dir(&folder)
        .output()
        .unwrap();
    String::from_utf8([said.stdout, said.stderr].concat()).unwrap()
}

#[test]
fn the_authority_can_vouch_for_this_box_only() {
    let made = Made::renewed(None, "shop", NOW).unwrap();
    has(&verdict(&made.authority, &made.server, "shop.local", NOW), "server: OK");
    for name in ["bank.example", "other.local", "my.shop", "192.168.1.1", "fe80::1"] {
        let forged = sign(&made.authority, "shop", vec![name.into()], NOW - 1).unwrap();
        has(&verdict(&made.authority, &forged, name, NOW), "subtree violation");
    }
}

#[test]
fn a_certificate_from_a_wrong_date_is_renewed_under_the_same_authority() {
    for wrong in [NOW - 3 * YEAR, NOW + 3 * YEAR] {
        let first = Made::renewed(None, "piwit", wrong).unwrap();
        lacks(&verdict(&first.authority, &first.server, "piwit.local", NOW), "OK");
        let second = Made::renewed(Some(&first), "piwit", NOW).unwrap();
        has(&verdict(&first.authority, &second.server, "piwit.local", NOW + YEAR), "server: OK");
        assert!(Made::renewed(Some(&second), "piwit", NOW + YEAR).unwrap() == second);
        assert!(Made::renewed(Some(&second), "shed", NOW).unwrap().authority != first.authority);
    }
}

#[test]
fn the_card_has_the_authority_and_the_daemons_date_renews_the_certificate() {
    let card = Card::new();
    card.boot();
    let shown =
        || ["config/certificate.pem", "notes/2-certificate"].map(|it| card.in_memory(it).unwrap());
    let (authority, first) = (card.on_boot("piwit-ca.crt").unwrap(), shown());
    lacks(&authority, "PRIVATE");
    let mut command = Command::new("openssl");
    command.args(["x509", "-noout", "-fingerprint", "-sha256", "-in"]);
    let said = command.arg(card.places.run.join("config/certificate.pem")).output().unwrap().stdout;
    has(&first[1], String::from_utf8(said).unwrap().trim().rsplit('=').next().unwrap());
    card.boot();
    assert_eq!(shown(), first);

    write(&card.places.state.join("clock.json"), r#"{"version": 1, "latest": 4e9}"#);
    crate::keeper::review(&card.places, || Ok(()), String::new).unwrap();
    assert!(shown()[0] != first[0] && shown()[1] != first[1]);
    assert_eq!(card.on_boot("piwit-ca.crt").unwrap(), authority);
}

#[test]
fn an_owners_certificate_is_taken_with_its_key_and_a_wrong_pair_is_not() {
    let card = Card::new();
    let [own, other] = [(); 2].map(|()| Made::renewed(None, "mine", NOW).unwrap().server);
    let shown = || card.in_memory("private/broker/certificate.pem").unwrap();
    card.put("certificate.pem", own.certificate.replace('\n', "\r\n"));
    has(&card.boot(), "needs a key.pem");
    card.put("key.pem", &other.key);
    has(&card.boot(), "key.pem is not the key of certificate.pem");
    assert!(shown() != own.certificate && card.on_boot("key.pem").is_some());

    card.put("key.pem", format!("\u{feff}{}", own.key));
    for _ in 0..2 {
        lacks(&card.boot(), PROBLEM);
        assert_eq!((shown(), card.on_boot("key.pem")), (own.certificate.clone(), None));
    }
    std::fs::remove_file(card.places.boot.0.join("certificate.pem")).unwrap();
    lacks(&card.boot(), PROBLEM);
    assert!(shown() != own.certificate);
}
