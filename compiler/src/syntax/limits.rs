//! Limits on the text of a module. `docs/limits.md` lists them.

use logos::Logos;

use super::lexer::TokenKind;
use crate::diagnostic::{Diagnostic, Span};

pub const SOURCE_BYTES_MAX: usize = 64 << 20;
const STATEMENTS_MAX: usize = 1_000_000;
const STATEMENT_TOKENS_MAX: usize = 1_000_000;

/// How deep brackets, prefix operators and the like may nest. Every pass over the tree recurses this deep.
pub const NESTING_MAX: usize = 100;

/// How many operators and chain links may lie between an expression and its deepest operand.
pub const OPERATOR_DEPTH_MAX: usize = 1_000;

/// The most items of a list whose items may be compared with each other, as those of a select list are.
pub const LIST_ITEMS_MAX: usize = 4_096;

/// Keeps no tokens, so that refusing a text takes no memory.
pub(super) fn check_length(source: &str) -> Result<(), Diagnostic> {
    let split = |span, what| Err(Diagnostic::new(span, what).with_help("split it into several modules"));
    if source.len() > SOURCE_BYTES_MAX {
        return split(Span::default(), format!("the text is longer than {} MiB", SOURCE_BYTES_MAX >> 20));
    }
    if source.len() <= STATEMENTS_MAX.min(STATEMENT_TOKENS_MAX) {
        return Ok(());
    }
    let (mut statements, mut tokens) = (0, 0);
    for (_, range) in TokenKind::lexer(source).spanned() {
        let span = Span { start: range.start as u32, end: range.end as u32 };
        statements += usize::from(tokens == 0);
        tokens = if &source[range] == ";" { 0 } else { tokens + 1 };
        if statements > STATEMENTS_MAX {
            return split(span, format!("a module has at most {STATEMENTS_MAX} statements"));
        }
        if tokens > STATEMENT_TOKENS_MAX {
            return Err(Diagnostic::new(span, format!("a statement has at most {STATEMENT_TOKENS_MAX} tokens")));
        }
    }
    Ok(())
}
