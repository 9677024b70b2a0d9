//! The index follows its folder, and outlives kills, damage and upgrades.

use crate::support::{documents::Shelf, *};
use nix::sys::wait::{WaitStatus, waitpid};
use nix::{sys::ptrace, unistd::Pid};
use serde_json::{Value, json};
use std::process::{Command, Stdio};
use std::{fs, io::Write, os::unix::fs::FileExt};

/// The first source for some words, the files that were read, and how many passages were embedded.
fn search(shelf: &Shelf, words: &str) -> (Value, Vec<String>, u32) {
    let (replies, log) = shelf.run(&["docs", "search", words]);
    let after = |start| log.lines().filter_map(move |line| line.strip_prefix(start));
    let embedded = after("debug: embedded ")
        .map(|line| line.split(' ').next().unwrap().parse::<u32>().unwrap());
    (
        replies[0]["sources"][0].clone(),
        after("debug: read ").map(|name| name.replace('"', "")).collect(),
        embedded.sum(),
    )
}

#[test]
fn it_follows_the_folder_and_does_no_work_twice() {
    let shelf = Shelf::new();
    let note = |code| {
        format!("The shed's code is {code}. The bikes hang on its wall. Oil is on the shelf.")
    };
    let step = |doc: &str, code: u32, read: &[&str], embedded: u32| {
        let found = search(&shelf, "shed code");
        assert_eq!(
            (&found.0["doc"], &found.0["quote"]),
            (&json!(doc), &json!(format!("The shed's code is {code}.")))
        );
        assert_eq!((found.1, found.2), (read.iter().map(ToString::to_string).collect(), embedded));
    };
    shelf.put("Shed.MD", note(4711));
    step("Shed.MD", 4711, &["Shed.MD"], 3);
    step("Shed.MD", 4711, &[], 0);
    shelf.put("Shed.MD", note(4711));
    step("Shed.MD", 4711, &[], 0);
    shelf.put("Shed.MD", note(9034));
    step("Shed.MD", 9034, &["Shed.MD"], 1);
    fs::create_dir(shelf.docs().join("yard")).unwrap();
    fs::rename(shelf.docs().join("Shed.MD"), shelf.docs().join("yard/hut.md")).unwrap();
    step("yard/hut.md", 9034, &[], 0);
    shelf.put("copy.md", note(9034));
    step("copy.md", 9034, &["copy.md"], 0);
    assert_eq!(fs::read_to_string(shelf.docs().join("yard/hut.md")).unwrap(), note(9034));

    fs::remove_file(shelf.docs().join("copy.md")).unwrap();
    fs::remove_dir_all(shelf.docs().join("yard")).unwrap();
    shelf.put("empty.md", "");
    assert_eq!(search(&shelf, "shed code").0, Value::Null);
    // Of files that have vanished, only the vectors are kept, in case they come back.
    let db = rusqlite::Connection::open(shelf.index()).unwrap();
    let rows = "SELECT (SELECT count(*) FROM vectors), (SELECT count(*) FROM passages)";
    assert_eq!(db.query_row(rows, [], |row| <(u32, u32)>::try_from(row)).unwrap(), (6, 0));
}

#[test]
fn a_damaged_index_is_rebuilt_at_the_start_or_in_use() {
    let shelf = Shelf::new();
    shelf.put("shed.md", "The shed's code is 4711.");
    let whole = search(&shelf, "shed code").0;
    for offset in [0, 4096, 5 * 4096] {
        let file = fs::File::options().write(true).open(shelf.index()).unwrap();
        file.write_all_at(&[7; 3 * 4096], offset).unwrap();
        assert_eq!(search(&shelf, "shed code").0, whole);
    }
    let mut running = shelf.lines(&["docs", "search"]);
    assert_eq!(running.send("shed code")["sources"][0], whole);
    rusqlite::Connection::open(shelf.index())
        .unwrap()
        .execute_batch("DROP TABLE passages")
        .unwrap();
    assert_eq!(running.send("shed code")["sources"][0], whole);
}

#[test]
fn an_index_of_version_2_answers_until_its_files_are_read_again() {
    let shelf = Shelf::new();
    shelf.put("shed.md", "The shed's code is 4711.");
    search(&shelf, "shed code");
    let db = rusqlite::Connection::open(shelf.index()).unwrap();
    db.execute_batch(
        "UPDATE passages SET text = 'As it was cut before.';
        ALTER TABLE docs DROP about; PRAGMA user_version = 2",
    )
    .unwrap();
    let at_once = shelf.run(&["docs", "search", "--now", "shed code"]).0;
    assert_eq!(at_once[0]["sources"][0]["quote"], "As it was cut before.");
    let (found, read, _) = search(&shelf, "shed code");
    assert_eq!(
        (&found["quote"], read),
        (&json!("The shed's code is 4711."), vec!["shed.md".into()])
    );
}

#[test]
fn an_index_of_a_later_release_is_left_alone() {
    let shelf = Shelf::new();
    shelf.put("shed.md", "# Shed\n\nIts code is 4711.");
    search(&shelf, "shed code");
    let db = rusqlite::Connection::open(shelf.index()).unwrap();
    db.pragma_update(None, "user_version", 99).unwrap();
    assert!(complaint(&mut shelf.piwit(&["docs", "list"])).contains("a newer piwit"));
}

/// Runs the indexer one system call at a time, and kills it after `limit` of them, counted from
/// when it opens the index. Returns how many it made.
fn index_until(shelf: &Shelf, limit: usize) -> usize {
    let piwit = shelf.piwit(&["docs", "search"]);
    let mut gate = Command::new("sh");
    gate.args(["-c", r#"read -r _; exec "$@""#, "sh"])
        .arg(piwit.get_program())
        .args(piwit.get_args());
    let mut child = Process::start(gate.env_remove("PIWIT_CONFIG").stdin(Stdio::piped()));
    let pid = Pid::from_raw(child.0.id() as i32);
    ptrace::attach(pid).unwrap();
    writeln!(child.0.stdin.take().unwrap()).unwrap();
    let is_index = |file: fs::DirEntry| {
        file.path().read_link().is_ok_and(|to| to.starts_with(shelf.state().join("index")))
    };
    let has_index = || fs::read_dir(format!("/proc/{pid}/fd")).unwrap().flatten().any(is_index);
    // A traced process stops on the way into a call and on the way out.
    let mut stops = 0;
    while let WaitStatus::Stopped(..) = waitpid(pid, None).unwrap() {
        stops += usize::from(stops > 0 || has_index());
        if stops / 2 >= limit {
            break;
        }
        ptrace::syscall(pid, None).unwrap();
    }
    stops / 2
}

#[test]
fn after_a_kill_at_any_of_50_points_it_answers_like_an_undisturbed_one() {
    let shelf = Shelf::new();
    // Enough passages for several transactions, and few enough different ones to embed quickly.
    let log = |last: &str| "Pumped the cellar.\n\nSwept the yard.\n\n".repeat(150) + last;
    let first_files = || {
        fs::remove_dir_all(shelf.docs()).unwrap();
        shelf.put("log.txt", log("The gutter leaks."));
        shelf.put("gate.md", "# Gate\n1. Lift the latch.\n2. Push.");
        shelf.put("old.csv", "Room,Fuse\nLoft,4\nShed,7");
    };
    let change_files = || {
        shelf.put("log.txt", log("The gutter is mended."));
        fs::rename(shelf.docs().join("gate.md"), shelf.docs().join("door.md")).unwrap();
        fs::remove_file(shelf.docs().join("old.csv")).unwrap();
        shelf.put("new.html", "<p>The loft has fuse 9.");
    };
    let outcome = || {
        let mut search = shelf.lines(&["docs", "search", "--limit", "20"]);
        let found = ["gutter", "open the gate", "loft fuse", "cellar"]
            .map(|words| search.send(words)["sources"].take());
        let db = rusqlite::Connection::open(shelf.index()).unwrap();
        let content = "SELECT (SELECT count(*) FROM vectors), (SELECT count(*) FROM terms), count(*) FROM passages";
        (found, db.query_row(content, [], |row| <(u32, u32, u32)>::try_from(row)).unwrap())
    };
    let clear = || drop(fs::remove_dir_all(shelf.state().join("index")));
    first_files();
    outcome();
    let (path, indexed) = (shelf.index(), fs::read(shelf.index()).unwrap());
    let from_nothing = || {
        first_files();
        clear();
    };
    let from_earlier_index = || {
        from_nothing();
        write(path.parent().unwrap(), path.file_name().unwrap().to_str().unwrap(), &indexed);
        change_files();
    };

    let mut random = fastrand::Rng::with_seed(50);
    for prepare in [&from_nothing as &dyn Fn(), &from_earlier_index] {
        prepare();
        let calls = index_until(&shelf, usize::MAX);
        // The same files, indexed from nothing and in one go.
        clear();
        let undisturbed = outcome();
        assert!(calls > 500 && undisturbed.1.0 > 300, "{calls} {undisturbed:?}");
        let mut kills = 0;
        while kills < 25 {
            let point = random.usize(1..calls);
            prepare();
            // How often it waits for a file varies, so it may end just before a late point.
            kills += usize::from(index_until(&shelf, point) == point);
            assert_eq!(outcome(), undisturbed, "killed at call {point}");
        }
    }
}
