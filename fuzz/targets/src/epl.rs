//! Any text compiles or is refused, as a module and as a query, and its mistakes can be shown.

#![no_main]

use tickweir::{Backend, Engine, Error, Options};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let mut engine = Engine::with_options(Options { backend: Backend::Interpreter, ..Options::default() });
    for outcome in [engine.prepare(text).map(drop), engine.deploy(text).map(drop)] {
        if let Err(Error::Compile(error)) = outcome {
            assert!(!error.render("input", false).is_empty());
        }
    }
});
