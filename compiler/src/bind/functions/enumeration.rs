//! Enumeration methods. A lambda becomes the body of a loop in the kernel; what needs a whole list is an intrinsic.

use tickweir_vm::bytecode::Test;
use tickweir_vm::intrinsics::{enumeration as lists, structure};
use tickweir_vm::{Function, Type};

use super::cast::cast_to;
use super::expect_arguments;
use crate::Diagnostic;
use crate::bind::expr::compare;
use crate::bind::scope::Stream;
use crate::bind::{Binder, Bound, Scope, ensure, refuse};
use crate::ir::{Expr, Node, Var, arithmetic_type, common_type};
use crate::syntax::ast::{self, BinaryOp, Call, ExprKind};

impl<'a> Binder<'a> {
    pub(in crate::bind) fn enumeration(&mut self, scope: &Scope, owner: &Expr, call: &Call<'a>) -> Bound<Option<Expr>> {
        let name = call.name.text.to_lowercase();
        let allowed = match &*name {
            "reverse" => 0..=0,
            "arrayof" | "average" | "countof" | "distinctof" | "firstof" | "lastof" | "leastfrequent" | "max"
            | "min" | "mostfrequent" | "orderby" | "orderbydesc" | "sumof" => 0..=1,
            "allof" | "anyof" | "except" | "intersect" | "maxby" | "minby" | "selectfrom" | "sequenceequal"
            | "take" | "takelast" | "takewhile" | "takewhilelast" | "union" | "where" => 1..=1,
            "groupby" => 1..=2,
            "aggregate" | "tomap" => 2..=2,
            _ => return Ok(None),
        };
        let Some(list) = self.items_of(owner) else { return Ok(None) };
        expect_arguments(call, allowed)?;
        self.sharing(list, |binder, list| Enumeration { binder, scope, call, list: list.clone() }.bind(&name)).map(Some)
    }
}

/// One call of a method on `list`, which is cheap to read again.
struct Enumeration<'e, 'a> {
    binder: &'e mut Binder<'a>,
    scope: &'e Scope,
    call: &'e Call<'a>,
    list: Expr,
}

/// What one turn of a loop can see.
struct Turn {
    item: Expr,
    index: Expr,
    total: Expr,
}

impl Enumeration<'_, '_> {
    fn bind(mut self, name: &str) -> Bound<Expr> {
        let (list, item) = (self.list.clone(), self.item_type());
        let same_items = Type::collection_of(item.clone());
        let on_list = |function: Function, ty: Type| Expr::call(function, vec![list.clone()], ty);
        let on_both = |function: Function, second: Expr, ty: Type| Expr::call(function, vec![list.clone(), second], ty);
        Ok(match (name, self.call.arguments.len()) {
            ("aggregate", _) => self.aggregate()?,
            ("allof", _) => self.fold(Expr::truth(true), |this, turn| {
                Ok(Expr::and(vec![turn.total.clone(), this.predicate(turn)?.or_else(Expr::truth(false))]))
            })?,
            ("anyof", _) => self.fold(Expr::truth(false), |this, turn| {
                Ok(Expr::or(vec![turn.total.clone(), this.predicate(turn)?.or_else(Expr::truth(false))]))
            })?,
            ("countof", 0) => on_list(lists::size(), Type::Int),
            ("countof", _) => self.count(|this, turn| this.keeps(turn))?,
            ("where", _) => self.filter()?,
            ("firstof" | "lastof", 0) => on_list(lists::first(name == "lastof"), item),
            ("firstof" | "lastof", _) => on_both(structure::item_or_null(), self.position(name == "lastof")?, item),
            ("reverse", _) => on_list(lists::reverse(), same_items),
            ("take" | "takelast", _) => {
                let count = self.binder.real(self.scope, &self.call.arguments[0])?;
                on_both(lists::take(name == "takelast"), cast_to(count, Type::Long), same_items)
            }
            ("takewhile", _) => on_both(lists::take(false), self.leading_count()?, same_items),
            ("takewhilelast", _) => {
                let (scope, call) = (self.scope, self.call);
                let count =
                    self.binder.sharing(on_list(lists::reverse(), same_items.clone()), |binder, reversed| {
                        Enumeration { binder, scope, call, list: reversed.clone() }.leading_count()
                    })?;
                on_both(lists::take(true), count, same_items)
            }
            ("arrayof", 0) => list.retyped(Type::array_of(item)),
            ("arrayof", _) => {
                let (values, ty) = self.selected(0)?;
                values.retyped(Type::array_of(ty))
            }
            ("selectfrom", _) => {
                let (values, ty) = self.selected(0)?;
                Expr::call(lists::without_nulls(), vec![values], Type::collection_of(ty))
            }
            ("distinctof", _) => on_both(lists::distinct(), self.selected(0)?.0, same_items),
            ("orderby" | "orderbydesc", _) => {
                on_both(lists::order(name == "orderbydesc"), self.selected(0)?.0, same_items)
            }
            ("minby" | "maxby", _) => on_both(lists::extreme(name == "maxby"), self.selected(0)?.0, item),
            ("min" | "max", _) => self.summary(lists::extreme(name == "max"))?,
            ("leastfrequent" | "mostfrequent", _) => self.summary(lists::frequent(name == "mostfrequent"))?,
            ("sumof" | "average", _) => self.total(name == "average")?,
            ("groupby", 1) => on_both(lists::group(), self.selected(0)?.0, Type::Map),
            ("groupby" | "tomap", _) => {
                let (keys, values) = (self.selected(0)?.0, self.selected(1)?.0);
                Expr::call(
                    if name == "tomap" { lists::to_map() } else { lists::group() },
                    vec![values, keys],
                    Type::Map,
                )
            }
            ("sequenceequal", _) => {
                let same = Expr::new(Type::Bool, Node::Same(list.clone(), self.other_list()?));
                list.is_null().choose(Expr::null(Type::Bool), same.or_else(Expr::truth(false)))
            }
            _ => {
                let other = self.other_list()?;
                let other = other.or_else(Expr::list(Vec::new(), other.ty.clone()));
                on_both(
                    if name == "union" { lists::union() } else { lists::sift(name == "intersect") },
                    other,
                    same_items,
                )
            }
        })
    }

    fn item_type(&self) -> Type {
        self.list.ty.item().cloned().unwrap_or(Type::Object)
    }

    /// The variables of a new loop, whose total is of type `total`.
    fn turn(&mut self, total: Type) -> ([Var; 3], Turn) {
        let vars = [(); 3].map(|()| self.binder.new_var());
        let (item, index) = (Expr::var(vars[0], self.item_type()), Expr::var(vars[1], Type::Int));
        (vars, Turn { item, index, total: Expr::var(vars[2], total) })
    }

    fn fold(&mut self, initial: Expr, step: impl FnOnce(&mut Self, &Turn) -> Bound<Expr>) -> Bound<Expr> {
        let ([item, index, total], turn) = self.turn(initial.ty.clone());
        let step = step(self, &turn)?;
        Ok(Expr::new(initial.ty.clone(), Node::Fold { list: self.list.clone(), item, index, total, initial, step }))
    }

    /// The body of the lambda at `position`. Its parameters are the `leading` values, the index and the list's size.
    fn lambda(&mut self, position: usize, leading: &[&Expr], index: &Expr) -> Bound<Expr> {
        let tree = &self.call.arguments[position];
        let ExprKind::Lambda { parameters, body } = tree.kind else {
            return refuse(tree.span, "expected a lambda, such as `item => …`");
        };
        let (least, most) = (leading.len(), leading.len() + 2);
        let fits = (least..=most).contains(&parameters.len());
        ensure(fits, tree.span, &format!("this lambda takes {least} to {most} parameters"))?;
        let size = Expr::call(lists::size(), vec![self.list.clone()], Type::Int);
        let mut scope = self.scope.clone();
        for (name, value) in parameters.iter().zip(leading.iter().copied().chain([index, &size])) {
            let is_free = scope.local(name.text).is_none() && scope.stream(name.text).is_none();
            ensure(is_free, name.span, &format!("the name `{}` is already in use here", name.text))?;
            scope.locals.push((name.text.into(), value.clone()));
            if value.ty.row().is_some() {
                scope.streams.push(Stream::new(Some(name.text), value.clone()));
            }
        }
        self.binder.expr(&scope, body)
    }

    fn predicate(&mut self, turn: &Turn) -> Bound<Expr> {
        let test = self.lambda(0, &[&turn.item], &turn.index)?;
        ensure(test.ty == Type::Bool, self.call.arguments[0].span, "this lambda must give a boolean")?;
        Ok(test)
    }

    /// As in Esper, only false leaves an item out; null does not.
    fn keeps(&mut self, turn: &Turn) -> Bound<Expr> {
        Ok(self.predicate(turn)?.or_else(Expr::truth(true)))
    }

    fn filter(&mut self) -> Bound<Expr> {
        let (vars, turn) = self.turn(Type::Object);
        let keeps = self.keeps(&turn)?;
        Ok(self.list.collect(vars, turn.item, Some(keeps)))
    }

    /// The index of the first item that passes, or of the last.
    fn position(&mut self, last: bool) -> Bound<Expr> {
        self.fold(Expr::null(Type::Int), |this, turn| {
            let latest = this.keeps(turn)?.choose(turn.index.clone(), turn.total.clone());
            Ok(if last { latest } else { turn.total.or_else(latest) })
        })
    }

    fn count(&mut self, counts: impl FnOnce(&mut Self, &Turn) -> Bound<Expr>) -> Bound<Expr> {
        let count = self.fold(Expr::constant(0, Type::WideInt), |this, turn| {
            let more =
                this.binder.binary(BinaryOp::Add, turn.total.clone(), Expr::constant(1, Type::Int), this.call.span)?;
            Ok(counts(this, turn)?.choose(more, turn.total.clone()))
        })?;
        Ok(count.retyped(Type::Int))
    }

    /// How many items pass before one does not.
    fn leading_count(&mut self) -> Bound<Expr> {
        self.count(|this, turn| {
            let unbroken = compare(Test::Equal, &turn.total, &turn.index, this.call.span)?;
            Ok(Expr::and(vec![unbroken, this.keeps(turn)?]))
        })
    }

    fn aggregate(&mut self) -> Bound<Expr> {
        let initial = self.binder.expr(self.scope, &self.call.arguments[0])?;
        ensure(initial.ty != Type::Null, self.call.arguments[0].span, "the first value needs a type")?;
        let initial = if initial.ty == Type::Int { initial.convert(&Type::WideInt) } else { initial };
        self.fold(initial, |this, turn| {
            let next = this.lambda(1, &[&turn.total, &turn.item], &turn.index)?;
            let next = if next.ty.is_integer() && turn.total.ty == Type::WideInt {
                next.convert(&Type::WideInt)
            } else {
                next
            };
            this.binder.assigned(&next, &turn.total.ty, this.call.arguments[1].span, "the first value")
        })
    }

    /// What the lambda at `position` gives for each item, and its type. Without a lambda, the items themselves.
    fn selected(&mut self, position: usize) -> Bound<(Expr, Type)> {
        if self.call.arguments.is_empty() {
            let message = format!("on events, `{}` needs a lambda that picks a value", self.call.name.text);
            ensure(self.item_type().row().is_none_or(|row| row.name.is_empty()), self.call.span, &message)?;
            return Ok((self.list.clone(), self.item_type()));
        }
        let (vars, turn) = self.turn(Type::Object);
        let value = self.lambda(position, &[&turn.item], &turn.index)?;
        Ok((self.list.collect(vars, value.clone(), None), value.ty))
    }

    /// One of the selected values.
    fn summary(&mut self, function: Function) -> Bound<Expr> {
        let (values, ty) = self.selected(0)?;
        Ok(Expr::call(function, vec![values], ty))
    }

    fn total(&mut self, mean: bool) -> Bound<Expr> {
        let (values, ty) = self.selected(0)?;
        let ty = match arithmetic_type(&ty, &ty) {
            None => return refuse(self.call.span, format!("`{}` takes numbers, not {ty}", self.call.name.text)),
            Some(Type::BigInt | Type::Decimal) if mean => Type::Decimal,
            Some(sum) if mean || sum.is_floating() => Type::Double,
            Some(sum) => sum,
        };
        Ok(Expr::call(lists::total(ty.clone(), mean), vec![values], ty))
    }

    /// The argument of `union` and its kin, which must have items of this list's type.
    fn other_list(&mut self) -> Bound<Expr> {
        let tree: &ast::Expr<'_> = &self.call.arguments[0];
        let (other, item) = (self.binder.expr(self.scope, tree)?, self.item_type());
        let fits = |other: &Type| {
            other.kind().is_some_and(|kind| item.kind() == Some(kind))
                || item == Type::Object
                || (other.kind().is_none() && common_type(&item, other).as_ref() == Some(&item))
        };
        let other = self.binder.items_of(&other).filter(|other| other.ty.item().is_some_and(fits));
        let other = other.ok_or_else(|| Diagnostic::new(tree.span, format!("expected a collection of {item}")))?;
        Ok(if item.row().is_some() { other.convert(&Type::collection_of(item)) } else { other })
    }
}
