//! What the embedding program decides about the language.

use std::rc::Rc;

use hashbrown::HashMap;
use tickweir_vm::{Accumulator, Function, Type};

#[derive(Clone, Copy, Debug)]
pub struct Settings {
    /// Whether `/` on two integers gives an integer. By default it gives a double.
    pub integer_division: bool,
    /// Whether a statement's subqueries take an event before its main stream does, as they do by default.
    pub subqueries_first: bool,
    /// Whether indexes, pruned windows and inline aggregates are used. Results are the same without them.
    pub optimise: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self { integer_division: false, subqueries_first: true, optimise: true }
    }
}

/// Rust code that EPL may use, by lower-case name.
#[derive(Default)]
pub struct Extensions {
    pub functions: HashMap<String, UserFunction>,
    pub aggregates: HashMap<String, UserAggregate>,
    /// The parameter types of each window. The engine holds the windows themselves.
    pub windows: HashMap<String, Vec<Type>>,
}

#[derive(Clone)]
pub struct UserFunction {
    pub parameters: Vec<Type>,
    pub result: Type,
    pub function: Function,
    /// The same arguments always give the same result, so calls may be folded or repeated.
    pub pure: bool,
}

#[derive(Clone)]
pub struct UserAggregate {
    pub parameters: Vec<Type>,
    pub result: Type,
    pub make: Rc<dyn Fn() -> Box<dyn Accumulator>>,
}
