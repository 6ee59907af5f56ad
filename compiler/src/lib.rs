//! Compiles EPL to plans whose kernels are bytecode.
//!
//! Text is parsed to a [`syntax`] tree, bound against the [`catalog`] to typed IR, and lowered into the kernels of a
//! [`plan`]. This crate knows nothing of threads, clocks or I/O.

mod bind;
pub mod catalog;
pub mod diagnostic;
mod ir;
mod lower;
pub mod plan;
mod settings;
pub mod syntax;

use tickweir_vm::Kernels;

use crate::bind::Binder;
use crate::catalog::Catalog;
pub use crate::diagnostic::{Diagnostic, MISTAKES_MAX, Span};
pub use crate::settings::{Extensions, Settings, UserAggregate, UserFunction};

/// The passes recurse on the tree, whose depth the parser limits to what this much stack allows.
const STACK_BYTES: usize = 256 << 20;

/// What a compilation sees, and the kernels that compilations share.
#[derive(Default)]
pub struct Compiler {
    pub settings: Settings,
    pub extensions: Extensions,
    pub catalog: Catalog,
    pub kernels: Kernels,
}

/// What a text is compiled for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    Deploy,
    /// As `Deploy`, but each statement keeps notes on its plan and a list of its kernels.
    Explain,
    /// One fire-and-forget statement.
    Query,
}

impl Compiler {
    /// Reports the statements that are wrong, in order of position, up to [`MISTAKES_MAX`].
    pub fn compile(&mut self, source: &str, purpose: Purpose) -> Result<plan::Module, Vec<Diagnostic>> {
        stacker::maybe_grow(STACK_BYTES / 2, STACK_BYTES, || {
            let arena = syntax::Arena::default();
            let (tree, mut diagnostics) = syntax::parse_module(&arena, source);
            // What failed to parse may have defined names, so their uses would only add false reports.
            let first_failure = diagnostics.first().map_or(u32::MAX, |diagnostic| diagnostic.span.start);
            let module = Binder::new(self, &arena, source, purpose).module(&tree, first_failure, &mut diagnostics);
            diagnostics.sort_by_key(|diagnostic| diagnostic.span.start);
            diagnostics.truncate(MISTAKES_MAX);
            if diagnostics.is_empty() { Ok(module) } else { Err(diagnostics) }
        })
    }
}
