//! Expressions to ops.
//!
//! A node is lowered in the form that suits it: as a *value*, which may be null; as a *number* in a machine register,
//! with a jump taken if it is null; or as a *condition*, with jumps for false and for null. The three entry points
//! convert between forms, so an operator that passes nulls on needs no code for them.

use tickweir_vm::bytecode::{Area, Callee, FloatReg, IntReg, Label, Op, Slot, ValueReg};
use tickweir_vm::intrinsics::structure;
use tickweir_vm::{Function, Kind, Type, Value};

use super::Lowering;
use crate::ir::{AggregatePlace, Arithmetic, Bitwise, Calling, Expr, Node};

#[derive(Clone, Copy)]
pub(super) enum Number {
    Int(IntReg),
    Float(FloatReg),
}

impl Lowering<'_> {
    pub(super) fn value(&mut self, expr: &Expr) -> ValueReg {
        if let Node::Var(var) = &*expr.node {
            // The binder places every variable; a register that does not exist makes the verifier catch a slip.
            return self.vars.get(var).copied().unwrap_or(ValueReg(u32::MAX));
        }
        let dst = self.value_register();
        self.value_into(dst, expr);
        dst
    }

    fn value_into(&mut self, dst: ValueReg, expr: &Expr) {
        match &*expr.node {
            Node::Const(value) if value.is_null() => self.emit(Op::ConstNull { dst }),
            Node::Const(value) => {
                let index = self.param(value.clone());
                self.emit(Op::Load { dst, slot: Slot { area: Area::Params, index } });
            }
            Node::Var(_) => {
                let src = self.value(expr);
                self.emit(Op::MoveValue { dst, src });
            }
            Node::Row => self.emit(Op::LoadRow { dst }),
            Node::Slot(area, index) => self.emit(Op::Load { dst, slot: Slot { area: *area, index: *index } }),
            Node::Field(row, index) => {
                let row = self.value(row);
                self.emit(Op::Field { dst, row, index: *index });
            }
            Node::Record { of, fields } => self.or_null(dst, |this, null| {
                of.iter().for_each(|source| _ = this.present(source, null));
                let (fields, ty) = (this.values(fields), expr.ty.row().cloned().unwrap_or_default());
                this.call(dst, structure::make_row(ty), fields);
            }),
            Node::Let { var, value, body } => {
                self.bind(*var, value);
                self.value_into(dst, body);
            }
            Node::Widen(operand) if expr.ty == Type::Object => self.value_into(dst, operand),
            Node::Case { arms, otherwise } => self.case(arms, otherwise, |this, result| this.value_into(dst, result)),
            Node::Coalesce(candidates) => self.block(|this, to| {
                for candidate in candidates {
                    this.block(|this, next| {
                        this.value_into(dst, candidate);
                        this.ops.extend([Op::JumpIfNull { value: dst, to: next }, Op::Jump { to }]);
                    });
                }
            }),
            Node::Call { function, arguments, calling: Calling::Strict } => self.or_null(dst, |this, null| {
                let arguments = arguments.iter().map(|argument| this.present(argument, null)).collect();
                this.call(dst, function.clone(), arguments);
            }),
            Node::Call { function, arguments, .. } => {
                let arguments = self.values(arguments);
                self.call(dst, function.clone(), arguments);
            }
            Node::Ask { request, arguments, .. } => {
                let arguments = self.values(arguments);
                self.emit(Op::Call { dst, callee: Callee::Host(*request), arguments });
            }
            Node::Fold { list, item, index, total, initial, step } => self.or_null(dst, |this, null| {
                let (list, position, one) = (this.present(list, null), this.int_constant(0), this.int_constant(1));
                let (current, boxed_position, again) = (this.value_register(), this.value_register(), this.label());
                this.vars.extend([(*item, current), (*index, boxed_position), (*total, dst)]);
                this.value_into(dst, initial);
                this.mark(again);
                this.block(|this, end| {
                    this.emit(Op::Item { dst: current, list, index: position, end });
                    this.emit(Op::BoxI64 { dst: boxed_position, kind: Kind::Int, src: position });
                    let src = this.value(step);
                    this.emit(Op::MoveValue { dst, src });
                    this.ops.extend([Op::AddI64 { dst: position, lhs: position, rhs: one }, Op::Jump { to: again }]);
                });
            }),
            Node::Aggregate { place: AggregatePlace::Cell(cell), arguments, .. } => {
                let arguments = [self.value(cell)].into_iter().chain(self.values(arguments)).collect();
                self.call(dst, structure::read_cell(), arguments);
            }
            Node::Aggregate { place: AggregatePlace::Own(index), arguments, .. } if !self.reads_number(*index) => {
                self.read_by_call(dst, *index, arguments);
            }
            _ => self.or_null(dst, |this, null| {
                let number = this.number(expr, null);
                this.box_number(dst, number, &expr.ty);
            }),
        }
    }

    pub(super) fn values(&mut self, all: &[Expr]) -> Vec<ValueReg> {
        all.iter().map(|each| self.value(each)).collect()
    }

    /// A value that is not null.
    fn present(&mut self, expr: &Expr, null: Label) -> ValueReg {
        let value = self.value(expr);
        if expr.as_constant().is_none_or(|constant| constant.is_null()) {
            self.emit(Op::JumpIfNull { value, to: null });
        }
        value
    }

    pub(super) fn or_null(&mut self, dst: ValueReg, body: impl FnOnce(&mut Self, Label)) {
        self.attempt(body, |this| this.emit(Op::ConstNull { dst }));
    }

    pub(super) fn call(&mut self, dst: ValueReg, function: Function, arguments: Vec<ValueReg>) {
        let callee = Callee::Function(self.param(function.into()));
        self.emit(Op::Call { dst, callee, arguments });
    }

    fn case(&mut self, arms: &[(Expr, Expr)], otherwise: &Expr, mut result: impl FnMut(&mut Self, &Expr)) {
        self.block(|this, to| {
            for (condition, then) in arms {
                this.block(|this, next| {
                    this.require(condition, next, next);
                    result(this, then);
                    this.emit(Op::Jump { to });
                });
            }
            result(this, otherwise);
        });
    }

    pub(super) fn box_number(&mut self, dst: ValueReg, number: Number, ty: &Type) {
        let kind = ty.kind().unwrap_or(Kind::Long);
        self.emit(match number {
            Number::Int(src) => Op::BoxI64 { dst, kind, src },
            Number::Float(src) => Op::BoxF64 { dst, kind, src },
        });
    }

    pub(super) fn unbox(&mut self, src: ValueReg, ty: &Type) -> Number {
        if ty.is_floating() {
            Number::Float(self.new_float(|dst| Op::UnboxF64 { dst, src }))
        } else {
            Number::Int(self.new_int(|dst| Op::UnboxI64 { dst, src }))
        }
    }

    pub(super) fn as_float(&mut self, number: Number) -> FloatReg {
        match number {
            Number::Int(src) => self.new_float(|dst| Op::I64ToF64 { dst, src }),
            Number::Float(register) => register,
        }
    }

    pub(super) fn bits(&mut self, number: Number) -> IntReg {
        match number {
            Number::Int(register) => register,
            Number::Float(src) => self.new_int(|dst| Op::BitsOfF64 { dst, src }),
        }
    }

    fn int(&mut self, expr: &Expr, null: Label) -> IntReg {
        let number = self.number(expr, null);
        self.bits(number)
    }

    fn float(&mut self, expr: &Expr, null: Label) -> FloatReg {
        let number = self.number(expr, null);
        self.as_float(number)
    }

    /// Floats are computed as doubles and rounded after each step, which gives the same results.
    pub(super) fn rounded_to(&mut self, ty: &Type, src: FloatReg) -> Number {
        Number::Float(if *ty == Type::Float { self.new_float(|dst| Op::RoundF32 { dst, src }) } else { src })
    }

    fn number(&mut self, expr: &Expr, null: Label) -> Number {
        match &*expr.node {
            Node::Arithmetic(op, lhs, rhs) if expr.ty.is_floating() => {
                let (lhs, rhs) = (self.float(lhs, null), self.float(rhs, null));
                let result = self.new_float(|dst| match op {
                    Arithmetic::Add => Op::AddF64 { dst, lhs, rhs },
                    Arithmetic::Subtract => Op::SubF64 { dst, lhs, rhs },
                    Arithmetic::Multiply => Op::MulF64 { dst, lhs, rhs },
                    Arithmetic::Divide => Op::DivF64 { dst, lhs, rhs },
                    Arithmetic::Remainder => unreachable!("`Expr::arithmetic` makes this a call"),
                });
                self.rounded_to(&expr.ty, result)
            }
            Node::Arithmetic(op, lhs, rhs) => {
                let (lhs, rhs) = (self.int(lhs, null), self.int(rhs, null));
                Number::Int(self.new_int(|dst| match op {
                    Arithmetic::Add => Op::AddI64 { dst, lhs, rhs },
                    Arithmetic::Subtract => Op::SubI64 { dst, lhs, rhs },
                    Arithmetic::Multiply => Op::MulI64 { dst, lhs, rhs },
                    Arithmetic::Divide => Op::DivI64 { dst, lhs, rhs },
                    Arithmetic::Remainder => Op::RemI64 { dst, lhs, rhs },
                }))
            }
            Node::Bitwise(op, lhs, rhs) => {
                let (lhs, rhs) = (self.int(lhs, null), self.int(rhs, null));
                Number::Int(self.new_int(|dst| match op {
                    Bitwise::And => Op::AndI64 { dst, lhs, rhs },
                    Bitwise::Or => Op::OrI64 { dst, lhs, rhs },
                    Bitwise::Xor => Op::XorI64 { dst, lhs, rhs },
                }))
            }
            Node::Widen(operand) if expr.ty.is_floating() => {
                let widened = self.float(operand, null);
                self.rounded_to(&expr.ty, widened)
            }
            Node::Widen(operand) => self.number(operand, null),
            Node::Abs(operand) => {
                let src = self.float(operand, null);
                Number::Float(self.new_float(|dst| Op::AbsF64 { dst, src }))
            }
            Node::Sqrt(operand) => {
                let src = self.float(operand, null);
                Number::Float(self.new_float(|dst| Op::SqrtF64 { dst, src }))
            }
            Node::Compare(test, lhs, rhs) => Number::Int(match (self.number(lhs, null), self.number(rhs, null)) {
                (Number::Int(lhs), Number::Int(rhs)) => {
                    self.new_int(|dst| Op::CompareI64 { dst, test: *test, lhs, rhs })
                }
                (lhs, rhs) => {
                    let (lhs, rhs) = (self.as_float(lhs), self.as_float(rhs));
                    self.new_int(|dst| Op::CompareF64 { dst, test: *test, lhs, rhs })
                }
            }),
            Node::Same(lhs, rhs) => {
                let (lhs, rhs) = (self.present(lhs, null), self.present(rhs, null));
                Number::Int(self.new_int(|dst| Op::Same { dst, lhs, rhs }))
            }
            Node::IsNull(_) | Node::Not(_) | Node::And(_) | Node::Or(_) => {
                let dst = self.int_constant(0);
                self.block(|this, no| {
                    this.require(expr, no, null);
                    this.emit(Op::ConstI64 { dst, value: 1 });
                });
                Number::Int(dst)
            }
            // Choosing between two constants takes no branch, which the processor would have to guess.
            Node::Case { arms, otherwise: no }
                if let [(condition, yes)] = &arms[..]
                    && [yes, no].iter().all(|it| it.as_constant().and_then(Value::as_i64).is_some()) =>
            {
                let (yes, no) = (self.int(yes, null), self.int(no, null));
                let dst = self.new_int(|dst| Op::MoveI64 { dst, src: no });
                self.block(|this, unknown| {
                    let condition = this.int(condition, unknown);
                    this.emit(Op::SelectI64 { dst, condition, yes, no });
                });
                Number::Int(dst)
            }
            Node::Aggregate { place: AggregatePlace::Own(index), .. } if self.reads_number(*index) => {
                self.read_number(*index, &expr.ty, null)
            }
            _ => {
                let value = self.present(expr, null);
                self.unbox(value, &expr.ty)
            }
        }
    }

    /// Goes on if the condition is true, and otherwise jumps to `no` or to `null`.
    pub(super) fn require(&mut self, condition: &Expr, no: Label, null: Label) {
        match &*condition.node {
            Node::IsNull(operand) => self.block(|this, yes| {
                this.present(operand, yes);
                this.emit(Op::Jump { to: no });
            }),
            Node::Not(operand) => self.block(|this, yes| {
                this.require(operand, yes, null);
                this.emit(Op::Jump { to: no });
            }),
            Node::And(terms) if no == null => terms.iter().for_each(|term| self.require(term, no, no)),
            Node::And(terms) => {
                let unknown = self.int_constant(0);
                for term in terms {
                    self.attempt(
                        |this, null| this.require(term, no, null),
                        |this| this.emit(Op::ConstI64 { dst: unknown, value: 1 }),
                    );
                }
                self.emit(Op::JumpIf { condition: unknown, to: null });
            }
            Node::Or(terms) if no == null => self.block(|this, yes| {
                for term in terms {
                    this.block(|this, next| {
                        this.require(term, next, next);
                        this.emit(Op::Jump { to: yes });
                    });
                }
                this.emit(Op::Jump { to: no });
            }),
            Node::Or(terms) => {
                let none = Node::And(terms.iter().map(|term| Expr::new(Type::Bool, Node::Not(term.clone()))).collect());
                self.require(&Expr::new(Type::Bool, Node::Not(Expr::new(Type::Bool, none))), no, null);
            }
            _ => {
                let condition = self.int(condition, null);
                self.emit(Op::JumpUnless { condition, to: no });
            }
        }
    }
}
