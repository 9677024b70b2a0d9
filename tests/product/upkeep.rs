//! Backups, and changing the model.

use crate::support::documents::{Shelf, zip};
use crate::support::*;
use serde_json::Value;
use std::os::unix::fs::{FileExt, symlink};
use std::{fs, path::Path, process::Command};

const SAW: &str = "The saw hangs by the door.";
const SETTINGS: &str = "devices = 'devices.toml'\ndocs = 'docs'\nnode = 'barn'\n\
    [mqtt]\nbroker = 'mqtt://barn'\nusername = 'me'\npassword = 'tulip'";

/// A folder with a configuration file, and a state folder whose models may be changed.
struct Site(Shelf);

impl Site {
    fn new(settings: &str) -> Self {
        let site = Self(Shelf::new());
        site.put("piwit.toml", settings);
        let models = site.0.state().join("models");
        fs::remove_file(&models).and_then(|()| fs::create_dir(&models)).unwrap();
        for file in state_dir().join("models").read_dir().unwrap().flatten() {
            symlink(file.path(), models.join(file.file_name())).unwrap();
        }
        site
    }

    fn path(&self, name: &str) -> String {
        self.0.docs().with_file_name(name).to_str().unwrap().into()
    }

    fn put(&self, name: &str, content: impl AsRef<[u8]>) -> String {
        write(self.0.docs().parent().unwrap(), name, content)
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.0.docs().parent().unwrap().join(name)).unwrap_or_default()
    }

    /// With no --model, which would overrule the file.
    fn piwit(&self, args: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_piwit"));
        command.args(["--threads", "1", "--config", &self.path("piwit.toml")]);
        command.args(args).env("PIWIT_STATE_DIR", self.0.state());
        command
    }

    fn run(&self, args: &[&str]) -> String {
        let output = self.piwit(args).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }
}

fn barn() -> Site {
    let site = Site::new(SETTINGS);
    site.put("devices.toml", "[[devices]]\nid = 'light.a'\nname = 'Lantern'");
    site.put("docs/shed/sä w.md", SAW);
    site
}

#[test]
fn a_backup_is_restored_elsewhere_and_has_secrets_only_when_asked() {
    let (old, new) = (barn(), Site::new("docs = 'docs'"));
    new.put("docs/shed/sä w.md", "an older one");
    new.put("docs/mine.txt", "mine");
    let file = old.path("backup.zip");
    has(&old.run(&["backup", &file]), "mqtt.password");
    has(&new.run(&["restore", "--check", &file]), "Documents in the backup: 1.");
    assert_eq!(new.read("docs/shed/sä w.md"), "an older one");

    has(&new.run(&["restore", &file]), "[mqtt] is not restored");
    let kept = ["docs/shed/sä w.md", "docs/mine.txt", "state/replaced/1/docs/shed/sä w.md"];
    assert_eq!(kept.map(|name| new.read(name)), [SAW, "mine", "an older one"]);
    assert_eq!(new.read("devices.toml"), old.read("devices.toml"));
    has(&new.read("piwit.toml"), "barn");
    assert!(!new.read("piwit.toml").contains("tulip"));

    old.run(&["backup", "--secrets", &file]);
    new.run(&["restore", &file]);
    has(&new.read("piwit.toml"), "tulip");
    new.run(&["check"]);
}

#[test]
fn a_file_that_is_no_sound_backup_changes_nothing() {
    let site = barn();
    site.run(&["backup", &site.path("whole.zip")]);
    let whole = fs::read(site.path("whole.zip")).unwrap();
    let made = |version: u32, devices: &str, document: &str| {
        let about =
            format!(r#"{{"version":{version},"piwit":"0.1.0","settings":"file","left_out":[]}}"#);
        let parts = [("backup.json", &*about), ("piwit.toml", SETTINGS), ("devices.toml", devices)];
        zip(&[&parts[..], &[("docs/a.txt", "a"), (document, "b")]].concat())
    };

    site.put("docs/shed/sä w.md", "newer");
    for (backup, cause) in [
        (whole[..whole.len() / 2].to_vec(), "not a whole one"),
        (zip(&[("manual.txt", "")]), "no backup"),
        (made(2, "", "docs/b.txt"), "later release"),
        (made(1, "version = 1", "docs/../escaped.txt"), "escaped.txt"),
    ] {
        let said = complaint(&mut site.piwit(&["restore", &site.put("faulty.zip", backup)]));
        has(&said, cause);
        assert_eq!([site.read("docs/shed/sä w.md"), site.read("docs/a.txt")], ["newer", ""]);
        has(&site.read("devices.toml"), "Lantern");
    }
    // Format version 1, as it was released.
    site.run(&["restore", &site.put("sound.zip", made(1, "version = 1", "docs/b.txt"))]);
    assert_eq!(site.read("docs/b.txt"), "b");
}

#[test]
fn a_backup_is_not_replaced_by_a_poorer_one_unasked() {
    let site = barn();
    let file = site.path("backup.zip");
    site.run(&["backup", &file]);
    let good = fs::read(&file).unwrap();
    fs::remove_dir_all(site.path("docs/shed")).unwrap();
    has(&complaint(&mut site.piwit(&["backup", &file])), "--force");
    assert_eq!(fs::read(&file).unwrap(), good);
    has(&site.run(&["backup", "--force", &file]), "Its documents: 0.");
}

#[test]
fn the_sound_parts_of_a_backup_come_back_and_the_rest_is_named() {
    let site = barn();
    site.put("piwit.toml", format!("intents = 'intents.toml'\n{SETTINGS}"));
    site.put("intents.toml", "[intents.Broken");
    site.put("docs/sound.md", "sound");
    let linked = site.put("nas/linked.md", "linked");
    symlink(site.path("nas"), site.path("docs/nas")).unwrap();
    let warned = site.run(&["backup", &site.path("whole.zip")]);
    ["intents.toml, line 1", "nas/linked.md"].iter().for_each(|part| has(&warned, part));

    let whole = fs::read(site.path("whole.zip")).unwrap();
    let mut flipped = whole.clone();
    let name = "sä w.md".as_bytes();
    let content = whole.windows(name.len()).position(|part| part == name).unwrap() + name.len();
    flipped[content + 8] ^= 0x10;

    for lost in [
        linked,
        site.path("docs/sound.md"),
        site.path("devices.toml"),
        site.path("docs/shed/sä w.md"),
    ] {
        fs::remove_file(lost).unwrap();
    }
    site.put("intents.toml", "version = 1");
    let said = site.run(&["restore", &site.put("flipped.zip", flipped)]);
    for part in
        ["restored in part", "intents.toml is not", "nas/linked.md is not", "sä w.md is damaged"]
    {
        has(&said, part);
    }
    assert_eq!([site.read("docs/sound.md"), site.read("intents.toml")], ["sound", "version = 1"]);
    has(&site.read("devices.toml"), "Lantern");
}

#[test]
fn a_model_takes_over_only_if_it_passes_the_self_test() {
    warm_up();
    let site = barn();
    let weights = fs::read(state_dir().join(format!("models/{MODEL}.gguf"))).unwrap();
    let add = |name: &str| complaint(&mut site.piwit(&["model", "add", &site.path(name)]));
    site.put("half.gguf", &weights[..weights.len() / 2]);
    has(&add("half.gguf"), "cut short");
    fs::File::create(site.path("huge.gguf")).unwrap().set_len(1 << 43).unwrap();
    has(&add("huge.gguf"), "won't fit in memory");

    let spoilt = site.put("Spoilt Model.gguf", &weights);
    let noise: Vec<_> = std::iter::repeat_with(|| fastrand::u8(..)).take(20 << 20).collect();
    fs::File::options().write(true).open(&spoilt).unwrap().write_all_at(&noise, 40 << 20).unwrap();
    assert_eq!(site.run(&["model", "add", &spoilt]), "spoilt-model\n");
    // A second name for the test model, whose calibration is known.
    let models = site.0.state().join("models");
    let other = site.path(&format!("{MODEL}.gguf"));
    symlink(models.join(format!("{MODEL}.gguf")), &other).unwrap();

    let serve = |model: &str| -> Value {
        site.put("piwit.toml", format!("model = '{model}'\ndevices = 'devices.toml'"));
        let broker = Broker::running();
        let address = format!("127.0.0.1:{}", broker.port);
        let mut daemon =
            Process::start(&mut site.piwit(&["serve", "--node", "box", "--broker", &address]));
        let mut client = Client::new(broker.port);
        client.await_status("online");
        assert_eq!(client.request("intent", "lantern on")["intents"][0]["name"], "HassTurnOn");
        let health = client.await_health(|health| health["status"] == "online");
        daemon.terminate();
        health
    };
    assert_eq!(serve(MODEL)["model"], MODEL);
    let health = serve("spoilt-model");
    assert_eq!(health["model"], MODEL);
    has(health["problems"]["model"].as_str().unwrap(), "the self-test of spoilt-model failed");
    has(&complaint(&mut site.piwit(&["model", "remove", MODEL])), "in use");
    let health = serve(&other);
    assert_eq!((&health["model"], &health["problems"]["model"]), (&other.into(), &Value::Null));
}

#[test]
fn the_page_makes_and_restores_a_backup_and_refuses_a_broken_model() {
    let port = free_port();
    let mut house = House::new(&format!("[web]\nlisten = '127.0.0.1:{port}'"), "", "");
    house.start();
    let (browser, folder) = (Browser::start(), tempfile::tempdir().unwrap());
    let allow = serde_json::json!({"behavior": "allow", "downloadPath": folder.path()});
    let allow = serde_json::json!({"cmd": "Browser.setDownloadBehavior", "params": allow});
    browser.post("/goog/cdp/execute", allow);
    browser.open(&format!("http://127.0.0.1:{port}/#upkeep"));
    browser.await_text("#models", "in use");
    browser.click("#back-up");
    let is_whole = |path: &Path| path.extension().is_some_and(|ending| ending == "zip");
    let backup = until("the download", || {
        folder.path().read_dir().unwrap().map(|it| it.unwrap().path()).find(|it| is_whole(it))
    });

    let manual = house.shelf.docs().join("well-pump.md");
    let text = fs::read(&manual).unwrap();
    fs::remove_file(&manual).unwrap();
    browser.write("#restore", backup.to_str().unwrap());
    browser.await_text("#news", "The backup is restored.");
    assert_eq!(fs::read(&manual).unwrap(), text);

    browser.write("#model", &write(folder.path(), "page.gguf", "<html>"));
    browser.await_text("#news", "page is refused: it is damaged");
    browser.look("upkeep");
}
