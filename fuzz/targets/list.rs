#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| lbfix::fuzz::list(text));
