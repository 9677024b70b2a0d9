//! Saved states with recurrent layers, on tiny models with random weights: LFM2's convolutions and
//! Qwen3.5's gated delta net, each beside attention. Their state can't be cut back, only restored.

use super::gguf::{ALIGNMENT, Header, Kind, Meta};
use super::*;
use crate::base::cache::Cache;
use crate::models::Store;
use std::{path::Path, rc::Rc};

const WIDTH: usize = 64;
const HEAD: usize = 32;
type Tensors = Vec<(String, Vec<usize>)>;

fn layer(number: usize, parts: &[(&str, &[usize])]) -> Tensors {
    let square: &[usize] = &[WIDTH, WIDTH];
    let common = [
        ("attn_norm.weight", &[WIDTH][..]),
        ("ffn_gate.weight", square),
        ("ffn_up.weight", square),
        ("ffn_down.weight", square),
    ];
    common
        .iter()
        .chain(parts)
        .map(|(name, shape)| (format!("blk.{number}.{name}"), shape.to_vec()))
        .collect()
}

fn attention(norm: &str, queries: usize) -> Tensors {
    layer(
        1,
        &[
            (norm, &[WIDTH]),
            ("attn_q.weight", &[queries, WIDTH]),
            ("attn_k.weight", &[HEAD, WIDTH]),
            ("attn_v.weight", &[HEAD, WIDTH]),
            ("attn_output.weight", &[WIDTH, WIDTH]),
            ("attn_q_norm.weight", &[HEAD]),
            ("attn_k_norm.weight", &[HEAD]),
        ],
    )
}

fn lfm2() -> Rc<Model> {
    let recurrent = layer(
        0,
        &[
            ("ffn_norm.weight", &[WIDTH]),
            ("shortconv.conv.weight", &[WIDTH, 3]),
            ("shortconv.in_proj.weight", &[3 * WIDTH, WIDTH]),
            ("shortconv.out_proj.weight", &[WIDTH, WIDTH]),
        ],
    );
    let norm = vec![("token_embd_norm.weight".into(), vec![WIDTH])];
    let keys = vec![
        ("attention.head_count_kv", Meta::I32s(vec![0, 1])),
        ("shortconv.l_cache", Meta::U32(3)),
    ];
    build("lfm2", keys, [norm, recurrent, attention("ffn_norm.weight", WIDTH)].concat())
}

fn qwen35() -> Rc<Model> {
    let recurrent = layer(
        0,
        &[
            ("post_attention_norm.weight", &[WIDTH]),
            ("attn_qkv.weight", &[3 * WIDTH, WIDTH]),
            ("attn_gate.weight", &[WIDTH, WIDTH]),
            ("ssm_conv1d.weight", &[3 * WIDTH, 4]),
            ("ssm_dt.bias", &[2]),
            ("ssm_a", &[2]),
            ("ssm_beta.weight", &[2, WIDTH]),
            ("ssm_alpha.weight", &[2, WIDTH]),
            ("ssm_norm.weight", &[HEAD]),
            ("ssm_out.weight", &[WIDTH, WIDTH]),
        ],
    );
    let numbers = [
        ("attention.head_count_kv", 1),
        ("full_attention_interval", 2),
        ("ssm.conv_kernel", 4),
        ("ssm.inner_size", WIDTH),
        ("ssm.state_size", HEAD),
        ("ssm.time_step_rank", 2),
        ("ssm.group_count", 2),
    ];
    let mut keys = Vec::from(numbers.map(|(key, number)| (key, Meta::U32(number as u32))));
    keys.push(("rope.dimension_sections", Meta::I32s(vec![6, 5, 5, 0])));
    let norm = vec![("output_norm.weight".into(), vec![WIDTH])];
    build(
        "qwen35",
        keys,
        [norm, recurrent, attention("post_attention_norm.weight", 2 * WIDTH)].concat(),
    )
}

/// It has SmolLM2's vocabulary.
fn build(kind: &str, mut keys: Vec<(&str, Meta)>, mut tensors: Tensors) -> Rc<Model> {
    let state = std::env::var_os("PIWIT_TEST_STATE").expect("run the tests with scripts/test");
    let donor = Header::read(&Store::new(state.as_ref()).find("smollm2-135m").unwrap()).unwrap();
    let mut header = Header::new();
    for (key, text) in [
        ("general.architecture", kind),
        ("tokenizer.ggml.model", "gpt2"),
        ("tokenizer.ggml.pre", "smollm"),
    ] {
        header.set(key, Meta::Text(text.into())).unwrap();
    }
    for key in ["tokenizer.ggml.tokens", "tokenizer.ggml.merges"] {
        header.set(key, Meta::Texts(donor.texts(key).unwrap())).unwrap();
    }
    let numbers = [
        ("block_count", 2),
        ("context_length", 256),
        ("embedding_length", WIDTH),
        ("feed_forward_length", WIDTH),
        ("attention.head_count", 2),
    ];
    keys.extend(numbers.map(|(key, number)| (key, Meta::U32(number as u32))));
    keys.push(("attention.layer_norm_rms_epsilon", Meta::F32(1e-5)));
    keys.into_iter().for_each(|(key, value)| header.set(&format!("{kind}.{key}"), value).unwrap());
    let vocabulary = donor.texts("tokenizer.ggml.tokens").unwrap().len();
    tensors.extend(
        ["token_embd.weight", "output.weight"].map(|name| (name.into(), vec![vocabulary, WIDTH])),
    );

    let (mut random, mut data) = (fastrand::Rng::with_seed(1), Vec::new());
    for (name, shape) in tensors {
        header.add_tensor(&name, &shape, Kind::F32).unwrap();
        for _ in 0..shape.iter().product() {
            let value = match &*name {
                _ if name.contains("norm") => 1.0,
                // The rate at which the state fades.
                "blk.0.ssm_a" => -0.05,
                _ => 0.6 * (random.f32() - 0.5),
            };
            data.extend(f32::to_le_bytes(value));
        }
        data.resize(data.len().next_multiple_of(ALIGNMENT), 0);
    }
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, [header.bytes(), data].concat()).unwrap();
    Model::load(file.path(), 1).unwrap().into()
}

fn gap(a: &[f32], b: &[f32]) -> f32 {
    assert!(a.iter().chain(b).all(|value| value.is_finite()));
    a.iter().zip(b).map(|(a, b)| (a - b).abs()).fold(0.0, f32::max)
}

fn check_saved_states(model: &Rc<Model>, folder: &Path) {
    assert!(model.is_recurrent());
    let (cache, context) = (Cache::new(folder), || Context::new(model, 256).unwrap());
    let afresh = |tokens: &[Token]| context().logits(tokens, &mut Pace::default()).unwrap();
    let start: Vec<Token> = (500..540).collect();
    let [one, other] = [[700, 701], [800, 801]].map(|end| [&start[..], &end].concat());
    context().prefix([&one, &other], &cache, &mut Pace::default()).unwrap();

    // After a restart the state comes from the file, and each request costs only its own tokens.
    let (mut context, pace) = (context(), &mut Pace::default());
    let prefix = context.prefix([&one, &other], &cache, pace).unwrap();
    for prompt in [&one, &other, &one] {
        context.restore(&prefix).unwrap();
        assert!(gap(&context.logits(prompt, pace).unwrap(), &afresh(prompt)) < 0.05);
    }
    assert_eq!(pace.usage.tokens, 3 * (one.len() - prefix.len()));
    assert!(gap(&afresh(&one), &afresh(&one[prefix.len()..])) > 0.5, "the state matters");

    // Without a restore, what differs can't be cut off, so all is read again.
    let pace = &mut Pace::default();
    assert!(gap(&context.logits(&other, pace).unwrap(), &afresh(&other)) < 0.05);
    assert_eq!(pace.usage.tokens, other.len());

    let candidates = [vec![10, 20], vec![10, 21], vec![11, 30], vec![11, 31]]
        .map(|it| it.iter().map(|n| n + 900).collect::<Vec<_>>());
    let pace = &mut Pace::default();
    let chances = context.choose(&prefix, &one, &candidates, pace).unwrap();
    assert!(pace.usage.tokens < prefix.len(), "{:?}", pace.usage);
    for pair in [0, 2] {
        let logits = afresh(&[&one[..], &candidates[pair][..1]].concat());
        let odds = logits[candidates[pair][1] as usize] - logits[candidates[pair + 1][1] as usize];
        assert!(
            ((chances[pair] / chances[pair + 1]).ln() - odds).abs() < 0.05,
            "{chances:?} {odds}"
        );
    }

    context.restore(&prefix).unwrap();
    let (written, mut tokens) = (context.generate(&one, 4, pace, |_| false).unwrap(), one.clone());
    for _ in 0..4 {
        tokens.push(largest(&afresh(&tokens)));
    }
    let bytes: Vec<_> =
        tokens[one.len()..].iter().flat_map(|token| model.vocab().bytes(*token)).collect();
    assert_eq!(written.text, String::from_utf8_lossy(&bytes));
}

#[test]
fn a_saved_state_with_convolutions_gives_what_reading_afresh_gives() {
    check_saved_states(&lfm2(), tempfile::tempdir().unwrap().path());
}

#[test]
fn a_saved_state_with_a_delta_net_gives_what_reading_afresh_gives() {
    check_saved_states(&qwen35(), tempfile::tempdir().unwrap().path());
}
