//! The `tickweir` command.

mod json;
mod pipe;

use tickweir::{Backend, Options};

fn main() -> std::io::Result<()> {
    let interpret = std::env::args().any(|argument| argument == "interpreter");
    let mut options =
        Options { backend: if interpret { Backend::Interpreter } else { Backend::Jit }, ..Options::default() };
    options.language.optimise = !std::env::args().any(|argument| argument == "--no-optimise");
    pipe::serve(options)
}
