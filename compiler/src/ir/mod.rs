//! The typed intermediate form of expressions.
//!
//! The operands of a node already have the types that it needs: [`build`] inserts the conversions. Streams are
//! variables, so an expression does not know where its rows are until it is lowered with a [`Placement`].

mod aggregate;
mod build;
mod convert;

use std::rc::Rc;

pub use aggregate::{Aggregate, AggregateFunction, AggregatePlace, Inline};
pub use convert::{arithmetic_type, common_type};
use tickweir_vm::bytecode::{Area, Test};
pub use tickweir_vm::intrinsics::operators::Arithmetic;
use tickweir_vm::{Function, Type, Value};

/// A stream's current row, or a name bound by a lambda or a `Let`. Unique within a statement.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Var(pub u32);

/// Where a kernel finds each stream.
pub type Placement = [(Var, Expr)];

#[derive(Clone, Debug, PartialEq)]
pub struct Expr {
    pub ty: Type,
    pub node: Rc<Node>,
}

/// Unless it says otherwise, a node is null when an operand is.
#[derive(Clone, Debug, PartialEq)]
pub enum Node {
    Const(Value),
    Var(Var),
    /// The frame's row.
    Row,
    Slot(Area, u32),
    Field(Expr, u32),
    /// A row that is built only if it is needed whole. It is null when `of` is.
    Record {
        of: Option<Expr>,
        fields: Vec<Expr>,
    },
    Let {
        var: Var,
        value: Expr,
        body: Expr,
    },

    /// On operands that are both integers or both floating.
    Arithmetic(Arithmetic, Expr, Expr),
    Bitwise(Bitwise, Expr, Expr),
    /// From one one-word type to a wider one.
    Widen(Expr),
    /// Of a double.
    Abs(Expr),
    Sqrt(Expr),
    /// On operands that are both integers or both floating.
    Compare(Test, Expr, Expr),
    /// Equality as keys.
    Same(Expr, Expr),

    /// Never null.
    IsNull(Expr),
    Not(Expr),
    /// In three-valued logic, as is `Or`.
    And(Vec<Expr>),
    Or(Vec<Expr>),
    /// The result of the first arm whose condition is true.
    Case {
        arms: Vec<(Expr, Expr)>,
        otherwise: Expr,
    },
    Coalesce(Vec<Expr>),

    Call {
        function: Function,
        arguments: Vec<Expr>,
        calling: Calling,
    },
    /// A request to the host, by its position in the statement's list. Arguments may be null.
    Ask {
        request: u32,
        arguments: Vec<Expr>,
        steady: bool,
    },
    /// `total` starts as `initial`, and becomes `step` for each item of the list. Null if the list is.
    Fold {
        list: Expr,
        item: Var,
        index: Var,
        total: Var,
        initial: Expr,
        step: Expr,
    },
    /// Reads an aggregate. Arguments may be null.
    Aggregate {
        function: Rc<AggregateFunction>,
        place: AggregatePlace,
        arguments: Vec<Expr>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bitwise {
    And,
    Or,
    Xor,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Calling {
    /// Not called, and null, when an argument is null.
    Strict,
    /// Takes nulls.
    Lenient,
    /// Takes nulls, and may give another result each time, so it is never folded.
    Volatile,
}

impl Expr {
    pub fn new(ty: Type, node: Node) -> Self {
        Self { ty, node: Rc::new(node) }
    }

    pub fn as_constant(&self) -> Option<&Value> {
        if let Node::Const(value) = &*self.node { Some(value) } else { None }
    }

    /// The slot, if this is a plain column of `stream`.
    pub fn column_of(&self, stream: Var) -> Option<u32> {
        match &*self.node {
            Node::Field(row, slot) if *row.node == Node::Var(stream) => Some(*slot),
            _ => None,
        }
    }

    /// The terms of a conjunction, however it is bracketed.
    pub fn conjuncts(&self) -> Vec<Expr> {
        match &*self.node {
            Node::And(terms) => terms.iter().flat_map(Expr::conjuncts).collect(),
            _ => vec![self.clone()],
        }
    }

    /// Whether `test` holds of this expression or of any within it.
    pub fn any(&self, test: &mut impl FnMut(&Expr) -> bool) -> bool {
        test(self) || self.node.children().into_iter().any(|child| child.any(test))
    }

    pub fn uses(&self, var: Var) -> bool {
        self.any(&mut |part| *part.node == Node::Var(var))
    }

    /// The variables that something outside must supply, in ascending order.
    pub fn free_vars(&self) -> Vec<Var> {
        let (mut used, mut bound) = (Vec::new(), Vec::new());
        self.any(&mut |part| {
            match &*part.node {
                Node::Var(var) => used.push(*var),
                Node::Let { var, .. } => bound.push(*var),
                Node::Fold { item, index, total, .. } => bound.extend([*item, *index, *total]),
                _ => {}
            }
            false
        });
        used.retain(|var| !bound.contains(var));
        used.sort();
        used.dedup();
        used
    }

    /// Whether the same rows always give the same result: no variable, subquery, clock or aggregate is read.
    pub fn is_pure(&self) -> bool {
        !self.any(&mut |part| {
            matches!(
                &*part.node,
                Node::Ask { steady: false, .. }
                    | Node::Call { calling: Calling::Volatile, .. }
                    | Node::Aggregate { .. }
            )
        })
    }

    /// Whether it can be evaluated while compiling.
    pub fn is_closed(&self) -> bool {
        let outside = |part: &Expr| matches!(&*part.node, Node::Row | Node::Slot(..) | Node::Ask { .. });
        self.is_pure() && !self.any(&mut |part| outside(part)) && self.free_vars().is_empty()
    }

    pub fn can_fault(&self) -> bool {
        self.any(&mut |part| match &*part.node {
            Node::Arithmetic(..) => part.ty.is_integer(),
            node => matches!(node, Node::Call { .. } | Node::Ask { .. } | Node::Aggregate { .. }),
        })
    }

    /// Whether it reads one of the statement's own aggregates.
    pub fn is_aggregated(&self) -> bool {
        self.any(&mut |part| matches!(&*part.node, Node::Aggregate { place: AggregatePlace::Own(_), .. }))
    }

    /// Replaces each outermost part for which `replacement` gives one.
    pub fn rewrite(&self, replacement: &mut impl FnMut(&Expr) -> Option<Expr>) -> Expr {
        replacement(self).unwrap_or_else(|| {
            let mut node = Node::clone(&self.node);
            node.children_mut().into_iter().for_each(|child| *child = child.rewrite(replacement));
            match node {
                Node::Field(row, slot) => Expr { ty: self.ty.clone(), ..row.field(slot as usize) },
                node => Expr::new(self.ty.clone(), node),
            }
        })
    }

    pub fn substitute(&self, placement: &Placement) -> Expr {
        self.rewrite(&mut |part| {
            let found = placement.iter().find(|(var, _)| *part.node == Node::Var(*var));
            found.map(|(_, place)| match part.ty {
                // A number must still be boxed as its own type.
                Type::Object => place.convert(&part.ty),
                _ => Expr { ty: part.ty.clone(), node: place.node.clone() },
            })
        })
    }
}

/// Defines the shared and the mutable walk from one list of each node's children.
macro_rules! children {
    ($name:ident, $iter:ident $(, $mutable:tt)?) => {
        fn $name(&$($mutable)? self) -> Vec<&$($mutable)? Expr> {
            match self {
                Node::Const(_) | Node::Var(_) | Node::Row | Node::Slot(..) => Vec::new(),
                Node::Field(one, _) | Node::Widen(one) | Node::Abs(one) | Node::Sqrt(one) => vec![one],
                Node::IsNull(one) | Node::Not(one) => vec![one],
                Node::Let { value: a, body: b, .. } | Node::Same(a, b) => vec![a, b],
                Node::Arithmetic(_, a, b) | Node::Bitwise(_, a, b) | Node::Compare(_, a, b) => vec![a, b],
                Node::And(all) | Node::Or(all) | Node::Coalesce(all) => all.$iter().collect(),
                Node::Call { arguments, .. } | Node::Ask { arguments, .. } => arguments.$iter().collect(),
                Node::Record { of, fields } => of.$iter().chain(fields).collect(),
                Node::Case { arms, otherwise } => arms.$iter().flat_map(|(a, b)| [a, b]).chain([otherwise]).collect(),
                Node::Fold { list, initial, step, .. } => vec![list, initial, step],
                Node::Aggregate { place: AggregatePlace::Own(_), arguments, .. } => arguments.$iter().collect(),
                Node::Aggregate { place: AggregatePlace::Cell(cell), arguments, .. } => {
                    arguments.$iter().chain([cell]).collect()
                }
            }
        }
    };
}

impl Node {
    children!(children, iter);
    children!(children_mut, iter_mut, mut);
}
