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
    assert_eq!(lines[0], "HassTurnOff lock.patio (needs confirmation)");
    assert!(
        lines.len() > 2 && lines[1].contains("(fast ") && lines[1].contains(", model "),
        "{text}"
    );
}
