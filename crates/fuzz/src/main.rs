//! libFuzzer's entry point. `cargo xtask fuzz` builds and runs it.
#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| fleetyard_fuzz::parse(input));
