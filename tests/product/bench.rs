//! What `piwit bench` reports. No test here depends on how long anything takes.

use crate::support::*;
use serde_json::Value;
use std::process::Command;

const BRIEF: [&str; 9] =
    ["bench", "--read", "8", "--write", "2", "--contexts", "80,64", "--rounds", "1"];

fn printed(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

fn json(command: &mut Command) -> Value {
    serde_json::from_str(&printed(command.arg("--json"))).unwrap()
}

#[test]
fn a_report_has_every_figure() {
    let report = json(&mut piwit(&BRIEF));
    for place in [
        "/start_ms/warm",
        "/rates/read/per_s",
        "/rates/write/per_s",
        "/bandwidth/gb_s",
        "/bandwidth/writing_gb_s",
        "/step/speedup",
        "/ladder/4/first_token_ms/p99",
        "/ladder/4/between_tokens_ms/p50",
        "/requests/command/ms/p95",
        "/requests/command_by_model/tokens",
        "/requests/question/ms/p50",
        "/peak_mb/engine",
        "/peak_mb/service",
    ] {
        assert!(report.pointer(place).and_then(Value::as_f64) > Some(0.0), "{place}: {report}");
    }
    let rung = |rung: &Value| ["context", "clients"].map(|key| rung[key].as_u64().unwrap());
    let rungs: Vec<_> = report["ladder"].as_array().unwrap().iter().map(rung).collect();
    assert_eq!(rungs, [[64, 1], [64, 2], [64, 3], [64, 4], [80, 1]]);
    // The half gigabyte that the bandwidth is measured on is no part of the peak.
    assert!(report["peak_mb"]["engine"].as_u64() < Some(500), "{report}");

    let table = printed(piwit(&BRIEF).args(["--only", "rates", "--kernels", "ggml"]));
    assert!(table.contains("ggml's kernels") && table.contains("tokens/s"), "{table}");
    assert!(!table.contains("bandwidth"), "{table}");
    assert!(complaint(&mut piwit(&["bench", "--twin"])).contains("either --twin or --model"));
}

#[test]
fn each_kind_of_request_is_timed_through_each_interface() {
    warm_up();
    let (broker, shelf) = (Broker::running(), documents::Shelf::new());
    let settings =
        write(&shelf.state(), "piwit.toml", format!("mqtt.broker = '127.0.0.1:{}'", broker.port));
    let mut bench = piwit(&[
        "bench",
        "--only",
        "interfaces",
        "--sizes",
        "small",
        "--rounds",
        "1",
        "--config",
        &settings,
    ]);
    let report = json(&mut bench)["interfaces"]["small"].take();
    assert_eq!(report.as_object().unwrap().len(), 10, "{report}");
    for interface in ["mqtt", "page", "command_line"] {
        assert!(
            ["command", "follow_up", "search"]
                .iter()
                .all(|kind| report[kind][interface]["ok"] == 1),
            "{report}"
        );
    }
    assert!(report["writing"]["mqtt"]["ms"]["p50"].as_f64() > Some(0.0), "{report}");
}

#[test]
fn the_twin_has_minicpm5s_size_and_fits_a_gigabyte() {
    let state = tempfile::tempdir().unwrap();
    let twin = || {
        let mut command = Command::new(env!("CARGO_BIN_EXE_piwit"));
        command.args(BRIEF).args(["--twin", "--only", "step", "--threads", "1", "--state-dir"]);
        command.arg(state.path()).env_remove("PIWIT_CONFIG");
        command
    };
    assert!(complaint(&mut twin()).contains("piwit model pull"));
    std::fs::create_dir_all(state.path().join("models")).unwrap();
    for name in ["models/all-minilm-l6-v2.gguf", "models/tinyroberta-squad2.gguf"] {
        std::os::unix::fs::symlink(state_dir().join(name), state.path().join(name)).unwrap();
    }
    let report = json(&mut twin());
    assert_eq!(report["parameters"], 1_080_632_832);
    assert!((650..950).contains(&report["peak_mb"]["engine"].as_u64().unwrap()), "{report}");
    assert!(report["step"]["logit_difference"].as_f64().unwrap() < 1e-3, "{report}");
}

#[test]
fn our_kernels_and_ggmls_agree() {
    warm_up();
    let [ours, theirs] = ["piwit", "ggml"].map(|kernels| {
        let question = "How long is the motor guaranteed?";
        json(&mut piwit(&["ask", "--docs", &example("docs"), "--kernels", kernels, question]))
    });
    assert!(ours["answer"].as_str().unwrap().contains("three years"), "{ours}");
    assert_eq!(ours["answer"], theirs["answer"]);
    for place in ["/confidence", "/sources/0/score"] {
        let [a, b] = [&ours, &theirs].map(|reply| reply.pointer(place).unwrap().as_f64().unwrap());
        assert!((a - b).abs() < 0.03, "{ours} {theirs}");
    }
}
