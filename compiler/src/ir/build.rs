//! Constructors that keep expressions well typed. Those that return `None` do so when the operands do not mix.

use std::rc::Rc;

use tickweir_vm::bytecode::{Area, Test};
use tickweir_vm::intrinsics::{enumeration, operators, structure};
use tickweir_vm::{Function, RowType, Type, Value};

use super::{Arithmetic, Calling, Expr, Node, Var, arithmetic_type, common_type};

impl Expr {
    pub fn constant(value: impl Into<Value>, ty: Type) -> Expr {
        Expr::new(ty, Node::Const(value.into()))
    }

    pub fn null(ty: Type) -> Expr {
        Expr::constant(Value::NULL, ty)
    }

    pub fn truth(truth: bool) -> Expr {
        Expr::constant(truth, Type::Bool)
    }

    pub fn var(var: Var, ty: Type) -> Expr {
        Expr::new(ty, Node::Var(var))
    }

    /// The frame's row, for a [`Placement`](super::Placement).
    pub fn frame_row() -> Expr {
        Expr::new(Type::Object, Node::Row)
    }

    pub fn slot(area: Area, index: usize, ty: Type) -> Expr {
        Expr::new(ty, Node::Slot(area, index as u32))
    }

    pub fn record(ty: &Rc<RowType>, fields: Vec<Expr>) -> Expr {
        Expr::new(Type::Row(ty.clone()), Node::Record { of: None, fields })
    }

    /// A column of this row.
    pub fn field(&self, slot: usize) -> Expr {
        let ty = self.ty.row().map_or(Type::Object, |row| row.columns[slot].ty.clone());
        match &*self.node {
            Node::Row => Expr::slot(Area::Row, slot, ty),
            Node::Record { fields, .. } => fields[slot].clone(),
            _ => Expr::new(ty, Node::Field(self.clone(), slot as u32)),
        }
    }

    /// Each column of this row, with its name.
    pub fn fields(&self) -> Vec<(Rc<str>, Expr)> {
        let columns = self.ty.row().map_or(&[][..], |row| &row.columns);
        columns.iter().enumerate().map(|(slot, column)| (column.name.clone(), self.field(slot))).collect()
    }

    /// Null, without a call, if an argument is null.
    pub fn call(function: Function, arguments: Vec<Expr>, ty: Type) -> Expr {
        Expr::new(ty, Node::Call { function, arguments, calling: Calling::Strict }).folded()
    }

    pub fn call_with_nulls(function: Function, arguments: Vec<Expr>, ty: Type) -> Expr {
        Expr::new(ty, Node::Call { function, arguments, calling: Calling::Lenient }).folded()
    }

    pub fn call_volatile(function: Function, arguments: Vec<Expr>, ty: Type) -> Expr {
        Expr::new(ty, Node::Call { function, arguments, calling: Calling::Volatile })
    }

    pub fn list(items: Vec<Expr>, ty: Type) -> Expr {
        // Not left to `folded`, since a list of constants may be longer than a call's arguments.
        match items.iter().map(|item| item.as_constant().cloned()).collect::<Option<Value>>() {
            Some(constants) => Expr::constant(constants, ty),
            None => Expr::call_with_nulls(structure::make_list(), items, ty),
        }
    }

    /// An array of this one value, or null if that is.
    pub fn in_array(&self) -> Expr {
        Expr::call(structure::make_list(), vec![self.clone()], Type::array_of(self.ty.clone()))
    }

    /// This list, or null if it has no items.
    pub fn unless_empty(&self) -> Expr {
        Expr::call(enumeration::unless_empty(), vec![self.clone()], self.ty.clone())
    }

    /// The expressions directly within it.
    pub fn operands(&self) -> Vec<&Expr> {
        self.node.children()
    }

    /// Whether it makes a request of the host.
    pub fn asks(&self) -> bool {
        self.any(&mut |part| matches!(*part.node, Node::Ask { .. }))
    }

    /// Computed now if all its operands are constants. What would fault is left to do so at run time.
    pub fn folded(self) -> Expr {
        if self.as_constant().is_some() || !self.node.children().iter().all(|child| child.as_constant().is_some()) {
            return self;
        }
        match crate::lower::evaluate(&self) {
            Some(Ok(value)) => Expr::constant(value, self.ty),
            _ => self,
        }
    }

    /// Division gives a double unless an operand is big, or the caller has asked for `whole` division.
    pub fn arithmetic(op: Arithmetic, lhs: &Expr, rhs: &Expr, whole: bool) -> Option<Expr> {
        let mut ty = arithmetic_type(&lhs.ty, &rhs.ty)?;
        if op == Arithmetic::Divide && !whole {
            ty = if ty.kind().is_some() { Type::Double } else { Type::Decimal };
        }
        let operands = |ty: &Type| vec![lhs.convert(ty), rhs.convert(ty)];
        Some(match ty {
            Type::Decimal | Type::BigInt => {
                Expr::call(operators::decimal_arithmetic(op, ty == Type::BigInt), operands(&ty), ty)
            }
            Type::Float | Type::Double if op == Arithmetic::Remainder => {
                Expr::call(operators::float_remainder(), operands(&ty), Type::Double).convert(&ty)
            }
            _ => Expr::new(ty.clone(), Node::Arithmetic(op, lhs.convert(&ty), rhs.convert(&ty))).folded(),
        })
    }

    /// Equality takes any two types that mix; the other tests take numbers, strings or dates.
    pub fn compare(test: Test, lhs: &Expr, rhs: &Expr) -> Option<Expr> {
        let equality = matches!(test, Test::Equal | Test::NotEqual);
        if lhs.ty == Type::Null || rhs.ty == Type::Null {
            return equality.then(|| Expr::null(Type::Bool));
        }
        let ty = common_type(&lhs.ty, &rhs.ty)?;
        let (lhs, rhs) = (lhs.convert(&ty), rhs.convert(&ty));
        let node = match () {
            _ if ty == Type::Object && equality => {
                return Some(Expr::call(operators::compare(test), vec![lhs, rhs], Type::Bool));
            }
            _ if test == Test::NotEqual => return Some(Expr::compare(Test::Equal, &lhs, &rhs)?.not()),
            _ if equality && (ty.kind().is_none() || ty.is_floating()) => Node::Same(lhs, rhs),
            _ if equality || ty.is_integer() || ty.is_floating() || ty == Type::Date => Node::Compare(test, lhs, rhs),
            _ if ty.is_numeric() || ty == Type::String => {
                return Some(Expr::call(operators::compare(test), vec![lhs, rhs], Type::Bool));
            }
            _ => return None,
        };
        Some(Expr::new(Type::Bool, node).folded())
    }

    /// The two sides, of one type, if this is an equality that a hash index can answer.
    pub fn as_equality(&self) -> Option<(&Expr, &Expr)> {
        match &*self.node {
            Node::Same(lhs, rhs) | Node::Compare(Test::Equal, lhs, rhs) => Some((lhs, rhs)),
            _ => None,
        }
    }

    /// The test and its two sides, if this compares numbers by size.
    pub fn as_inequality(&self) -> Option<(Test, &Expr, &Expr)> {
        match &*self.node {
            Node::Compare(test, lhs, rhs) if !matches!(test, Test::Equal | Test::NotEqual) => Some((*test, lhs, rhs)),
            _ => None,
        }
    }

    pub fn is_null(&self) -> Expr {
        Expr::new(Type::Bool, Node::IsNull(self.clone())).folded()
    }

    pub fn not(&self) -> Expr {
        Expr::new(Type::Bool, Node::Not(self.clone())).folded()
    }

    pub fn and(mut terms: Vec<Expr>) -> Expr {
        if terms.len() == 1 { terms.remove(0) } else { Expr::new(Type::Bool, Node::And(terms)).folded() }
    }

    pub fn or(mut terms: Vec<Expr>) -> Expr {
        if terms.len() == 1 { terms.remove(0) } else { Expr::new(Type::Bool, Node::Or(terms)).folded() }
    }

    /// `yes` if this is true, and else `no`, which must be of the same type.
    pub fn choose(&self, yes: Expr, no: Expr) -> Expr {
        Expr::new(yes.ty.clone(), Node::Case { arms: vec![(self.clone(), yes)], otherwise: no }).folded()
    }

    /// This, or where it is null, `fallback`, which must be of the same type.
    pub fn or_else(&self, fallback: Expr) -> Expr {
        Expr::new(self.ty.clone(), Node::Coalesce(vec![self.clone(), fallback])).folded()
    }

    /// This row, or in place of null a row of nulls.
    pub fn or_blank(&self) -> Expr {
        let nulls = self.fields().into_iter().map(|(_, column)| Expr::null(column.ty)).collect();
        self.or_else(Expr::record(self.ty.row().expect("it is a row"), nulls))
    }

    /// Converts all to their common type.
    pub fn unify(all: &[Expr]) -> Option<(Type, Vec<Expr>)> {
        let ty = all.iter().try_fold(Type::Null, |ty, next| common_type(&ty, &next.ty))?;
        Some((ty.clone(), all.iter().map(|each| each.convert(&ty)).collect()))
    }

    /// The collection of `body` for each item of this list that `keeps` is true of, or else for every item. `total` is
    /// a variable that nothing else uses.
    pub fn collect(&self, [item, index, total]: [Var; 3], body: Expr, keeps: Option<Expr>) -> Expr {
        let (ty, so_far) = (Type::collection_of(body.ty.clone()), Expr::var(total, Type::Object));
        // Never folded, since each run needs a list of its own.
        let builder = |function, arguments| {
            Expr::new(Type::Object, Node::Call { function, arguments, calling: Calling::Lenient })
        };
        let initial = builder(structure::begin_list(), Vec::new());
        let longer = builder(structure::append(), vec![so_far.clone(), body]);
        let step = keeps.map_or(longer.clone(), |keeps| keeps.choose(longer, so_far));
        let built = Expr::new(Type::Object, Node::Fold { list: self.clone(), item, index, total, initial, step });
        Expr::call(structure::finish_list(), vec![built], ty)
    }
}
