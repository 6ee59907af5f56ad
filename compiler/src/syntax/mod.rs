//! EPL text to syntax trees.

pub mod ast;
mod lexer;
mod limits;
mod parser;
mod precedence;
mod print;
#[cfg(test)]
mod tests;

use std::cell::RefCell;

use bumpalo::Bump;
use lasso::Rodeo;

use self::ast::Name;
pub use self::limits::{LIST_ITEMS_MAX, NESTING_MAX, OPERATOR_DEPTH_MAX, SOURCE_BYTES_MAX};
pub use self::parser::{parse_declaration, parse_expression, parse_module};
pub use self::print::column_name;
use crate::diagnostic::Span;

/// Owns the nodes and names of syntax trees. Names compare equal only within one arena.
#[derive(Default)]
pub struct Arena {
    nodes: Bump,
    symbols: RefCell<Rodeo>,
}

impl Arena {
    pub fn name<'a>(&'a self, text: &str, span: Span) -> Name<'a> {
        Name { symbol: self.symbols.borrow_mut().get_or_intern(text), text: self.text(text), span }
    }

    /// The value's destructor never runs.
    pub fn alloc<T>(&self, value: T) -> &T {
        self.nodes.alloc(value)
    }

    pub fn slice<T: Copy>(&self, items: &[T]) -> &[T] {
        self.nodes.alloc_slice_copy(items)
    }

    pub fn text(&self, text: &str) -> &str {
        self.nodes.alloc_str(text)
    }
}
