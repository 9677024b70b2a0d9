#![no_main]

use std::sync::LazyLock;

static TARGET: LazyLock<String> = LazyLock::new(|| std::env::var("PIWIT_FUZZ").expect("a target"));

libfuzzer_sys::fuzz_target!(|input: &[u8]| piwit::fuzz::run(&TARGET, input));
