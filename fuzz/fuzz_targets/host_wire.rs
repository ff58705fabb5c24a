#![no_main]
libfuzzer_sys::fuzz_target!(|input: &[u8]| spec_tests::fuzz::host_wire(input));
