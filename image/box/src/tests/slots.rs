//! The script that chooses between the two systems, on a file for a card.

use std::os::unix::fs::{FileExt, symlink};
use std::{fs, process::Command};
use tempfile::TempDir;

struct Devices(TempDir);

impl Devices {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("card"), vec![0; 4 << 20]).unwrap();
        ["A", "B"]
            .iter()
            .for_each(|slot| symlink(slot.repeat(2), folder.path().join(slot)).unwrap());
        Self(folder)
    }

    fn slots(&self, words: &str) -> Option<String> {
        let script = concat!(env!("CARGO_MANIFEST_DIR"), "/../root/usr/lib/piwit/slots");
        let mut command = Command::new(script);
        crate::programs::run(command.args(words.split(' ')).env("PIWIT_DEVICES", self.0.path()))
            .ok()
    }

    fn boot(&self) -> String {
        let (chosen, system) = (self.slots("choose").unwrap(), self.0.path().join("system"));
        let _ = fs::remove_file(&system);
        symlink(chosen[..1].repeat(2), system).unwrap();
        chosen
    }
}

#[test]
fn a_new_system_gets_one_start_unless_it_is_kept() {
    let card = Devices::new();
    assert_eq!(card.boot(), "A");
    card.slots("set-primary B").unwrap();
    assert_eq!([card.boot(), card.boot(), card.boot()], ["B trial", "A", "A"]);

    card.slots("set-primary B").unwrap();
    assert_eq!(card.boot(), "B trial");
    assert_eq!(card.slots("set-state A bad"), None);
    card.slots("set-state B good").unwrap();
    assert_eq!([card.boot(), card.boot()], ["B", "B"]);

    // RAUC withdraws a slot before it writes to it.
    card.slots("set-primary A").unwrap();
    card.slots("set-state A bad").unwrap();
    assert_eq!(card.boot(), "B");
}

#[test]
fn either_copy_of_the_state_may_be_lost() {
    for sector in [2048, 4096] {
        let card = Devices::new();
        card.slots("set-primary B").unwrap();
        card.boot();
        card.slots("set-state B good").unwrap();
        let file = fs::File::options().write(true).open(card.0.path().join("card")).unwrap();
        file.write_all_at(&[0xff; 512], sector * 512).unwrap();
        assert_eq!(card.boot(), "B");
    }
}
