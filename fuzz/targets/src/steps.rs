//! Any bytes are answered line by line as steps of `tickweir pipe`, or are run or refused as a case.

#![no_main]

use tickweir::{Backend, Options};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    // A long step of the clock is slow, but no fault.
    let options = Options { backend: Backend::Interpreter, timers_in_a_step_max: 1_000, ..Options::default() };
    if bytes.starts_with(b"{") {
        let mut answers = Vec::new();
        tickweir_cli::pipe::serve(options, bytes, &mut answers).unwrap();
        assert_eq!(lines(&answers), lines(bytes));
    } else if let Ok(text) = str::from_utf8(bytes) {
        _ = tickweir_cli::case::check_text("input".as_ref(), text, "the interpreter", options);
    }
});

fn lines(text: &[u8]) -> usize {
    text.split(|byte| *byte == b'\n').filter(|line| !line.trim_ascii().is_empty()).count()
}
