use crate::support::*;

#[test]
fn check_names_the_line_of_a_mistake() {
    let folder = tempfile::tempdir().unwrap();
    for (flag, name, content, message) in [
        (
            "--config",
            "a.toml",
            "\u{feff}# mine\r\nthreds = 2\r\n",
            "a.toml, line 2: unknown field `threds`",
        ),
        (
            "--config",
            "b.toml",
            "threads = 2\n[mqtt]\nbroker = 'http://pi'",
            "b.toml, line 3: a broker is mqtt://",
        ),
        ("--config", "c.toml", "\n[service]\nttl = 0", "c.toml, line 3: 0 is not from 1 to 3600"),
        ("--config", "d.toml", "\nnode = 'a/b'", "d.toml, line 2"),
        ("--config", "e.toml", "docs = 'nowhere'", "can't open the folder"),
        (
            "--devices",
            "f.toml",
            "[[devices]]\nid='fan.a'\nname='A'\n[[devices]]\nid='fan.a'\nname='B'",
            "f.toml, line 4: the id fan.a is used twice",
        ),
        (
            "--intents",
            "g.toml",
            "[intents.A]\nexamples = [\n'go',\n'go [far](where)']",
            "g.toml, line 4: the example marks the slot \"where\"",
        ),
        (
            "--intents",
            "h.toml",
            "\n[intents.A]\nslots.n = { type = 'integer', min = 2, max = 1 }",
            "h.toml, line 2: A: slot n: `min` is above `max`",
        ),
        (
            "--intents",
            "k.toml",
            "[intents.A]\nslots.n = { type = 'integer', max = 1, default = 2 }",
            "its `default` does not fit",
        ),
        ("--intents", "i.json", "[\n{\"name\": \"a\",}]", "i.json, line 2"),
        ("--intents", "j.toml", "version = 2", "j.toml, line 1"),
    ] {
        let said = complaint(&mut piwit(&["check", flag, &write(folder.path(), name, content)]));
        assert!(said.contains(message), "{said}");
    }
    let output = piwit(&["check", "--config", &example("piwit.toml")]).output().unwrap();
    assert!(output.status.success() && output.stdout.ends_with(b"14 devices\n"), "{output:?}");
}

#[test]
fn every_line_gets_one_reply() {
    let mut parse = Lines::start(&["parse", "--devices", &example("devices.toml")]);
    for (line, code) in [
        (&b""[..], "bad_request"),
        (b"{oops", "bad_request"),
        (b"\xff", "bad_request"),
        (&[b'a'; 1 << 20], "too_large"),
    ] {
        assert_eq!(parse.send_bytes(line)["error"]["code"], code);
    }
    assert_eq!(parse.send("\u{feff}loft fan off\r")["status"], "ok");
}

#[test]
fn plain_output_and_explanations() {
    warm_up();
    let args = [
        "parse",
        "--devices",
        &example("devices.toml"),
        "--stages",
        "model",
        "--explain",
        "unlock",
        "the patio door",
    ];
    let text = String::from_utf8(piwit(&args).output().unwrap().stdout).unwrap();
    let lines: Vec<_> = text.lines().collect();
    has(lines[1], "\"unlock the patio door\": HassTurnOff lock.patio");
    let plain = piwit(&[&args[..3], &args[6..]].concat()).output().unwrap().stdout;
    assert_eq!(plain, b"HassTurnOff lock.patio (needs confirmation)\n");
    assert!(
        lines.len() > 2 && lines[1].contains("(fast ") && lines[1].contains(", model "),
        "{text}"
    );
}

#[test]
fn eval_lists_misses_and_compares_models() {
    warm_up();
    let folder = tempfile::tempdir().unwrap();
    write(folder.path(), "home/devices.toml", std::fs::read(example("devices.toml")).unwrap());
    let cases = [
        r#"{"text": "pendant to 5%", "intent": "HassLightSet", "targets": ["light.pendant"], "slots": {"brightness": 5}}"#,
        r#"{"text": "loft fan off", "intent": "HassTurnOn", "targets": ["fan.loft"], "slots": {}}"#,
        "",
        r#"{"text": "loft fan on", "intent": null}"#,
        r#"{"text": "do not open the gate", "intent": null}"#,
    ];
    write(folder.path(), "home/cases.jsonl", cases.join("\r\n"));
    write(folder.path(), "shelf/docs/shed.txt", "The shed key is under the blue pot.");
    write(
        folder.path(),
        "shelf/cases.jsonl",
        r#"{"question": "Where is the shed key?", "answers": ["blue pot"], "doc": "shed.txt"}"#,
    );
    let set = folder.path().to_str().unwrap();
    let eval = |flags: &[&str]| {
        String::from_utf8(piwit(&[&["eval", set], flags].concat()).output().unwrap().stdout)
            .unwrap()
    };

    let text = eval(&["--passes", "2"]);
    assert!(
        text.contains(
            "wrong: \"loft fan off\"\n  wanted HassTurnOn fan.loft\n  got    HassTurnOff fan.loft"
        ),
        "{text}"
    );
    assert!(
        text.contains("false_accept: \"loft fan on\"") && text.contains("100.0% of the cases"),
        "{text}"
    );
    let file = state_dir().join(format!("models/{MODEL}.gguf"));
    let table = eval(&["--model", MODEL, "--model", file.to_str().unwrap()]);
    let rows: Vec<Vec<_>> = table.lines().map(|line| line.split_whitespace().collect()).collect();
    assert_eq!(
        (rows.len(), &rows[1][..6]),
        (3, &[MODEL, "5", "0.667", "0.333", "0.0", "0.5"][..]),
        "{table}"
    );
    assert!(rows[0].contains(&"peak_mb"));

    write(folder.path(), "home/cases.jsonl", "\n{\"text\": \"unlabelled\"}");
    assert!(
        complaint(&mut piwit(&["eval", set])).contains("cases.jsonl, line 2: it needs `intent`")
    );
}

#[test]
fn check_names_each_slip_with_its_line() {
    let folder = tempfile::tempdir().unwrap();
    let devices = "[[devices]]\nid = 'ligth.hall'\nname = 'Hall'\n\
        [[devices]]\nid = 'light.a'\nname = 'Roof'\ntopic = 'a/set'\npayload = '{{ brigthness }}'\n\
        [[devices]]\nid = 'light.b'\nname = 'Loft'\ntopic = 'b/set'\npayload = { on = '1', of = '0' }\n\
        [[devices]]\nid = 'light.c'\nname = 'C'\ntopic = 'piwit/say'";
    let devices = write(folder.path(), "devices.toml", devices);
    let intents = write(folder.path(), "intents.toml", "[intents.Echo]\ntopic = 'piwit/ask'");
    let said = complaint(&mut piwit(&["check", "--devices", &devices, "--intents", &intents]));
    for slip in [
        "line 2: ligth.hall: there is no domain ligth; is it light?",
        "line 8: light.a: the template uses brigthness",
        "line 13: light.b: the payload key of",
        "line 17: light.c: piwit/say is one of piwit's own",
        "intents.toml, line 2: Echo: piwit/ask",
    ] {
        has(&said, slip);
    }
    // A file that an earlier release took still serves.
    assert_eq!(Lines::start(&["parse", "--devices", &devices]).send("loft on")["status"], "ok");
}

/// Tests run with `--release`, and a reader's panic is caught only if it unwinds.
#[test]
fn the_profile_that_ships_is_the_one_that_is_tested() {
    let manifest: toml::Table = include_str!("../../Cargo.toml").parse().unwrap();
    let profiles = manifest["profile"].as_table().unwrap();
    assert!(profiles.keys().eq(["release"]) && profiles["release"].get("panic").is_none());
    let script = include_str!("../../scripts/build-pi");
    assert!(script.contains("cargo build --release") && !script.contains("RUSTFLAGS"));
}
