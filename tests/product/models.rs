use crate::support::*;
use serde_json::json;
use std::io::{BufRead, BufReader, Write};
use std::{fs, net::TcpListener, path::Path};

#[test]
fn a_missing_or_damaged_model_says_what_to_run() {
    let state = tempfile::tempdir().unwrap();
    let dir = state.path().to_str().unwrap();
    let said = complaint(&mut piwit(&[
        "serve",
        "--state-dir",
        dir,
        "--model",
        "minicpm5-1b",
        "--broker",
        &format!("127.0.0.1:{}", free_port()),
    ]));
    assert!(said.contains("run `piwit model pull minicpm5-1b`"), "{said}");
    assert!(!state.path().join("models").exists(), "serve downloaded something");

    let whole = fs::read(state_dir().join(format!("models/{MODEL}.gguf"))).unwrap();
    write(state.path(), "models/all-minilm-l6-v2.gguf", "");
    for damaged in [&whole[..whole.len() / 2], b"<html>"] {
        write(state.path(), &format!("models/{MODEL}.gguf"), damaged);
        let said =
            complaint(&mut piwit(&["ask", "--docs", &example("docs"), "--state-dir", dir, "why"]));
        assert!(
            said.contains("damaged") && said.contains(&format!("run `piwit model pull {MODEL}`")),
            "{said}"
        );
    }
}

#[test]
fn a_refused_download_installs_nothing() {
    let (hub, state) = (TcpListener::bind("127.0.0.1:0").unwrap(), tempfile::tempdir().unwrap());
    let url = format!("http://{}", hub.local_addr().unwrap());
    let server = std::thread::spawn(move || {
        let (mut stream, _) = hub.accept().unwrap();
        let head: Vec<_> = BufReader::new(&stream)
            .lines()
            .map(Result::unwrap)
            .take_while(|l| !l.is_empty())
            .collect();
        stream.write_all(b"HTTP/1.1 403 Forbidden\r\nContent-Length: 0\r\n\r\n").unwrap();
        head[0].clone()
    });
    let said = complaint(&mut piwit(&[
        "model",
        "pull",
        "minicpm5-1b",
        "--hub",
        &url,
        "--state-dir",
        state.path().to_str().unwrap(),
    ]));
    assert!(said.contains("refused") && said.contains("--model FILE.gguf"), "{said}");
    assert!(server.join().unwrap().contains("/resolve/3d55fac80935ae6456986ad2384b5cbcc4d6c948/"));
    assert!(!state.path().join("models/minicpm5-1b.gguf").exists());
}

/// A one-layer Llama with random weights, as `transformers` would save it.
fn save_tiny_llama(folder: &Path) {
    let config = json!({"model_type": "llama", "hidden_size": 64, "intermediate_size": 64, "num_hidden_layers": 1,
        "num_attention_heads": 2, "max_position_embeddings": 4096, "vocab_size": 262, "rms_norm_eps": 1e-5});
    let pieces = ["<unk>", "<s>", "</s>", "▁", "a", "▁a"]
        .map(String::from)
        .into_iter()
        .chain((0..256).map(|b| format!("<0x{b:02X}>")));
    let vocab: serde_json::Map<_, _> =
        pieces.zip(0..).map(|(piece, id)| (piece, json!(id))).collect();
    let added = [(1, "<s>"), (2, "</s>")]
        .map(|(id, content)| json!({"id": id, "content": content, "special": true}));
    let tokenizer = json!({"added_tokens": added, "model": {"vocab": vocab, "merges": [["▁", "a"]], "byte_fallback": true}});
    let template = "{% for m in messages %}<s>{{ m.content }}</s>{% endfor %}";
    let settings = json!({"bos_token": "<s>", "eos_token": "</s>", "chat_template": template});
    for (name, content) in
        [("config", config), ("tokenizer", tokenizer), ("tokenizer_config", settings)]
    {
        write(folder, &format!("{name}.json"), content.to_string());
    }
    let matrices =
        "self_attn.q self_attn.k self_attn.v self_attn.o mlp.gate mlp.up mlp.down".split(' ');
    let mut shapes: Vec<_> =
        matrices.map(|name| (format!("layers.0.{name}_proj"), vec![64, 64])).collect();
    shapes.extend(
        ["norm", "layers.0.input_layernorm", "layers.0.post_attention_layernorm"]
            .map(|name| (name.into(), vec![64])),
    );
    shapes.push(("embed_tokens".into(), vec![262, 64]));
    let mut random = fastrand::Rng::with_seed(1);
    let data: Vec<u8> = (0..262 * 64).flat_map(|_| (random.f32() - 0.5).to_le_bytes()).collect();
    let tensors = shapes.into_iter().map(|(name, shape)| {
        let bytes = &data[..4 * shape.iter().product::<usize>()];
        (
            format!("model.{name}.weight"),
            safetensors::tensor::TensorView::new(safetensors::Dtype::F32, shape, bytes).unwrap(),
        )
    });
    safetensors::serialize_to_file(tensors, None, &folder.join("model.safetensors")).unwrap();
}

#[test]
fn an_imported_model_is_listed_and_runs() {
    let scratch = tempfile::tempdir().unwrap();
    let (source, state) = (scratch.path().join("my-tune"), scratch.path().join("state"));
    save_tiny_llama(&source);
    let flags = ["--state-dir", state.to_str().unwrap()];
    let import = || piwit(&[&["model", "import", source.to_str().unwrap()], &flags[..]].concat());
    assert!(import().status().unwrap().success());
    let list =
        String::from_utf8(piwit(&["model", "list"]).args(flags).output().unwrap().stdout).unwrap();
    assert!(
        list.lines().any(|line| line.starts_with("my-tune") && line.ends_with("imported")),
        "{list}"
    );

    // A failed import leaves the installed copy as it was.
    fs::File::options()
        .write(true)
        .open(source.join("model.safetensors"))
        .unwrap()
        .set_len(5000)
        .unwrap();
    assert!(complaint(&mut import()).contains("cut short"));
    write(&source, "config.json", r#"{"model_type": "mamba"}"#);
    assert!(complaint(&mut import()).contains("this one is mamba"));

    let file = state.join("models/my-tune.gguf");
    let reply =
        Lines::start(&["ask", "--docs", &example("docs"), "--model", file.to_str().unwrap()])
            .send(serde_json::json!({"text": "Where is the stopcock?", "style": "written"}));
    assert!(reply["usage"]["passes"].as_u64() > Some(0), "{reply}");
}

#[test]
fn a_quantisation_is_taken_as_the_docs_spell_it() {
    let scratch = tempfile::tempdir().unwrap();
    for spelling in ["q4_k_m", "Q4_K_M", "q4km"] {
        let folder = scratch.path().join("none");
        let said = complaint(&mut piwit(&[
            "model",
            "import",
            folder.to_str().unwrap(),
            "--quant",
            spelling,
        ]));
        has(&said, "can't open");
    }
}
