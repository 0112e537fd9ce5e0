#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| lbfix::fuzz::snippet(text));
