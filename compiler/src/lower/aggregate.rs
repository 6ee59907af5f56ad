//! Where each aggregate's state lies, and the ops that update and read it.
//!
//! Counts and sums are kept in words whatever the window; so are the extremes of rows that leave in order, and the
//! ends of rows that never leave.
//! Aggregates of the same input share those words. Everything else is a call to an accumulator.

use std::rc::Rc;

use tickweir_vm::accumulators::Leaving;
use tickweir_vm::bytecode::{Callee, FloatReg, IntReg, Label, Op, Test, ValueReg, Word, WordPair};
use tickweir_vm::{AccumulatorFactory, StateLayout, Type};

use super::Lowering;
use super::expr::Number;
use crate::ir::{Aggregate, Expr, Inline};

/// The state of one group, for a statement's aggregates.
#[derive(Default)]
pub struct Layout {
    /// What a row contributes, without repeats.
    pub inputs: Vec<Expr>,
    tallies: Vec<Tally>,
    accumulators: Vec<Call>,
    /// For each of the statement's aggregates.
    readings: Vec<Reading>,
    state: StateLayout,
}

/// Some words that follow one input.
#[derive(Clone, Copy, PartialEq)]
struct Tally {
    kind: TallyKind,
    input: Option<usize>,
    word: u32,
}

#[derive(Clone, Copy, PartialEq)]
enum TallyKind {
    /// Of the rows whose input is not null.
    Count,
    IntSum,
    FloatSum,
    /// Two sums: of the rounded squares, and of what their rounding lost.
    Squares,
    /// A word that says whether there is a value yet, then the value.
    Keep(Inline),
    /// The least rank in a queue. For the `greatest`, ranks are inverted.
    Contest {
        greatest: bool,
    },
}

struct Call {
    inputs: Vec<usize>,
    filter: Option<usize>,
}

#[derive(Clone, Copy)]
enum Reading {
    Count(u32),
    Sum { count: u32, sum: Tally },
    Mean { count: u32, sum: Tally },
    Kept(u32),
    Winner { count: u32, least: u32, greatest: bool },
    Deviation { count: u32, sum: u32, squares: u32 },
    Accumulator(u32),
}

/// The first word of a kept value.
const KEPT_VALUE: i64 = 1;
const KEPT_NULL: i64 = 2;

impl Layout {
    /// Without `inline`, every aggregate is an accumulator.
    pub fn new(aggregates: &[Aggregate], leaving: Leaving, inline: bool) -> Layout {
        let mut layout = Layout::default();
        for aggregate in aggregates {
            let in_words = if inline { layout.in_words(aggregate, leaving) } else { None };
            let reading = in_words.unwrap_or_else(|| layout.in_accumulator(aggregate, leaving));
            layout.readings.push(reading);
        }
        layout
    }

    pub fn state(&self) -> Rc<StateLayout> {
        Rc::new(self.state.clone())
    }

    pub fn words(&self) -> usize {
        self.state.words
    }

    fn input(&mut self, expr: &Expr) -> usize {
        self.inputs.iter().position(|known| known == expr).unwrap_or_else(|| {
            self.inputs.push(expr.clone());
            self.inputs.len() - 1
        })
    }

    fn tally(&mut self, kind: TallyKind, input: Option<usize>) -> Tally {
        self.tallies.iter().copied().find(|known| (known.kind, known.input) == (kind, input)).unwrap_or_else(|| {
            let tally = Tally { kind, input, word: self.state.words as u32 };
            self.state.words += match kind {
                TallyKind::Count | TallyKind::Contest { .. } => 1,
                TallyKind::IntSum | TallyKind::FloatSum | TallyKind::Keep(_) => 2,
                TallyKind::Squares => 4,
            };
            self.state.queues += usize::from(matches!(kind, TallyKind::Contest { .. }));
            self.tallies.push(tally);
            tally
        })
    }

    fn in_words(&mut self, aggregate: &Aggregate, leaving: Leaving) -> Option<Reading> {
        let inline = aggregate.function.inline?;
        let takes_nulls = matches!(inline, Inline::First | Inline::Last);
        let keeps = takes_nulls || (matches!(inline, Inline::Min | Inline::Max) && leaving != Leaving::InOrder);
        if (keeps && leaving != Leaving::Never) || (takes_nulls && aggregate.filter.is_some()) {
            return None;
        }
        // A row that the filter refuses counts as a null.
        let input = match (&aggregate.filter, aggregate.inputs.first()) {
            (Some(filter), Some(input)) => Some(filter.choose(input.clone(), Expr::null(input.ty.clone()))),
            (Some(filter), None) => Some(filter.choose(Expr::truth(true), Expr::null(Type::Bool))),
            (None, input) => input.cloned(),
        };
        let whole = input.as_ref().is_some_and(|input| input.ty.is_integer());
        let input = input.map(|input| self.input(&input));
        if keeps {
            return Some(Reading::Kept(self.tally(TallyKind::Keep(inline), input).word));
        }
        let count = self.tally(TallyKind::Count, input).word;
        let sum = if whole { TallyKind::IntSum } else { TallyKind::FloatSum };
        Some(match inline {
            Inline::Sum => Reading::Sum { count, sum: self.tally(sum, input) },
            Inline::Mean => Reading::Mean { count, sum: self.tally(sum, input) },
            Inline::Min | Inline::Max => {
                let greatest = inline == Inline::Max;
                Reading::Winner { count, least: self.tally(TallyKind::Contest { greatest }, input).word, greatest }
            }
            Inline::Deviation => Reading::Deviation {
                count,
                sum: self.tally(TallyKind::FloatSum, input).word,
                squares: self.tally(TallyKind::Squares, input).word,
            },
            _ => Reading::Count(count),
        })
    }

    fn in_accumulator(&mut self, aggregate: &Aggregate, leaving: Leaving) -> Reading {
        let inputs = aggregate.inputs.iter().map(|input| self.input(input)).collect();
        let filter = aggregate.filter.as_ref().map(|filter| self.input(filter));
        let (make, spans_groups) = (aggregate.function.make.clone(), aggregate.function.spans_groups);
        self.state.accumulators.push(AccumulatorFactory { make: Rc::new(move || make(leaving)), spans_groups });
        self.accumulators.push(Call { inputs, filter });
        Reading::Accumulator(self.accumulators.len() as u32 - 1)
    }
}

impl Lowering<'_> {
    /// Computes every input before it changes anything, so a fault leaves the state as it was.
    pub(super) fn update(&mut self, inputs: &[Expr], remove: bool) {
        let (layout, values) = (self.layout, self.values(inputs));
        let by = if remove { -1 } else { 1 };
        for tally in layout.tallies.iter().filter(|tally| tally.input.is_none()) {
            self.emit(Op::Count { word: Word(tally.word), by });
        }
        for (input, &value) in values.iter().enumerate() {
            let tallies = || layout.tallies.iter().filter(move |tally| tally.input == Some(input));
            if tallies().next().is_none() {
                continue;
            }
            let present = |this: &mut Self, null| {
                this.emit(Op::JumpIfNull { value, to: null });
                let number = this.unbox(value, &layout.inputs[input].ty);
                tallies().for_each(|tally| this.update_tally(*tally, number, remove));
            };
            self.attempt(present, |this| {
                for tally in
                    tallies().filter(|tally| matches!(tally.kind, TallyKind::Keep(Inline::First | Inline::Last)))
                {
                    this.keep(*tally, None);
                }
            });
        }
        for (index, call) in (0..).zip(&layout.accumulators) {
            self.block(|this, to| {
                if let Some(filter) = call.filter {
                    let condition = this.new_int(|dst| Op::UnboxI64 { dst, src: values[filter] });
                    this.emit(Op::JumpUnless { condition, to });
                }
                let callee = if remove { Callee::Leave(index) } else { Callee::Enter(index) };
                let arguments = call.inputs.iter().map(|input| values[*input]).collect();
                this.new_value(|dst| Op::Call { dst, callee, arguments });
            });
        }
    }

    fn update_tally(&mut self, tally: Tally, number: Number, remove: bool) {
        let words = WordPair(tally.word);
        match tally.kind {
            TallyKind::Count => self.emit(Op::Count { word: Word(tally.word), by: if remove { -1 } else { 1 } }),
            TallyKind::IntSum => {
                let src = self.bits(number);
                self.emit(Op::SumI128 { words, src, remove });
            }
            TallyKind::FloatSum => {
                let src = self.as_float(number);
                self.emit(Op::SumExact { words, src, remove });
            }
            TallyKind::Squares => {
                let x = self.as_float(number);
                let square = self.new_float(|dst| Op::MulF64 { dst, lhs: x, rhs: x });
                let lost = self.new_float(|dst| Op::MulErrorF64 { dst, lhs: x, rhs: x });
                self.emit(Op::SumExact { words, src: square, remove });
                self.emit(Op::SumExact { words: WordPair(tally.word + 2), src: lost, remove });
            }
            TallyKind::Keep(_) => self.keep(tally, Some(number)),
            TallyKind::Contest { greatest } => self.contend(tally, greatest, number, remove),
        }
    }

    fn contend(&mut self, tally: Tally, greatest: bool, number: Number, remove: bool) {
        let is_earlier = |other: &&Tally| matches!(other.kind, TallyKind::Contest { .. }) && other.word < tally.word;
        let (queue, rank) = (self.layout.tallies.iter().filter(is_earlier).count() as u32, self.rank(number));
        let rank = self.inverted_if(greatest, rank);
        self.block(|this, to| {
            // Any rank but the least has already been dropped from the queue by the time that it leaves.
            if remove {
                let least = this.word(tally.word);
                let condition = this.new_int(|dst| Op::CompareI64 { dst, test: Test::Equal, lhs: rank, rhs: least });
                this.emit(Op::JumpUnless { condition, to });
            }
            let src = this.new_int(|dst| Op::Contend { dst, queue, rank, remove });
            this.emit(Op::SetWord { word: Word(tally.word), src });
        });
    }

    fn inverted_if(&mut self, invert: bool, lhs: IntReg) -> IntReg {
        let rhs = self.int_constant(-i64::from(invert));
        self.new_int(|dst| Op::XorI64 { dst, lhs, rhs })
    }

    fn word(&mut self, word: u32) -> IntReg {
        self.new_int(|dst| Op::GetWord { dst, word: Word(word) })
    }

    /// Offers a value, or a null, to a minimum, maximum, first or last.
    fn keep(&mut self, tally: Tally, offered: Option<Number>) {
        self.block(|this, skip| {
            let seen = this.word(tally.word);
            match (tally.kind, offered) {
                (TallyKind::Keep(Inline::First), _) => this.emit(Op::JumpIf { condition: seen, to: skip }),
                (TallyKind::Keep(extreme @ (Inline::Min | Inline::Max)), Some(offered)) => this.block(|this, take| {
                    this.emit(Op::JumpUnless { condition: seen, to: take });
                    let kept = this.word(tally.word + 1);
                    let (lhs, rhs) = (this.rank(offered), this.rank_like(offered, kept));
                    let test = if extreme == Inline::Min { Test::Less } else { Test::Greater };
                    let better = this.new_int(|dst| Op::CompareI64 { dst, test, lhs, rhs });
                    this.emit(Op::JumpUnless { condition: better, to: skip });
                }),
                _ => {}
            }
            let status = this.int_constant(if offered.is_some() { KEPT_VALUE } else { KEPT_NULL });
            this.emit(Op::SetWord { word: Word(tally.word), src: status });
            if let Some(offered) = offered {
                let src = this.bits(offered);
                this.emit(Op::SetWord { word: Word(tally.word + 1), src });
            }
        });
    }

    fn rank_like(&mut self, like: Number, bits: IntReg) -> IntReg {
        let number = self.number_from(bits, matches!(like, Number::Float(_)));
        self.rank(number)
    }

    fn number_from(&mut self, src: IntReg, floating: bool) -> Number {
        if floating { Number::Float(self.new_float(|dst| Op::F64FromBits { dst, src })) } else { Number::Int(src) }
    }

    /// An integer that orders as the number does in `order by`, with NaN last.
    fn rank(&mut self, number: Number) -> IntReg {
        let (bits, Number::Float(x)) = (self.bits(number), number) else { return self.bits(number) };
        let (ordered, top) = (self.mirrored(bits), self.int_constant(f64::NAN.abs().to_bits() as i64));
        let nan = self.new_int(|dst| Op::CompareF64 { dst, test: Test::NotEqual, lhs: x, rhs: x });
        self.new_int(|dst| Op::SelectI64 { dst, condition: nan, yes: top, no: ordered })
    }

    /// Negative doubles have larger bits the smaller they are. Applied twice, this changes nothing.
    fn mirrored(&mut self, bits: IntReg) -> IntReg {
        let (zero, magnitude) = (self.int_constant(0), self.int_constant(i64::MAX));
        let negative = self.new_int(|dst| Op::CompareI64 { dst, test: Test::Less, lhs: bits, rhs: zero });
        let flipped = self.new_int(|dst| Op::XorI64 { dst, lhs: bits, rhs: magnitude });
        self.new_int(|dst| Op::SelectI64 { dst, condition: negative, yes: flipped, no: bits })
    }

    /// Whether the aggregate is read by `read_number`, and not by `read_by_call`.
    pub(super) fn reads_number(&self, aggregate: usize) -> bool {
        use Reading::*;
        matches!(
            self.layout.readings.get(aggregate),
            Some(Count(_) | Sum { .. } | Mean { .. } | Kept(_) | Winner { .. } | Deviation { .. })
        )
    }

    pub(super) fn read_number(&mut self, aggregate: usize, ty: &Type, null: Label) -> Number {
        let nonzero = |this: &mut Self, word| {
            let count = this.word(word);
            this.emit(Op::JumpUnless { condition: count, to: null });
            count
        };
        match self.layout.readings[aggregate] {
            Reading::Sum { count, sum } if sum.kind == TallyKind::IntSum => {
                nonzero(self, count);
                let excess = self.word(sum.word + 1);
                self.emit(Op::OverflowIf { excess });
                Number::Int(self.word(sum.word))
            }
            Reading::Sum { count, sum } => {
                nonzero(self, count);
                let total = self.total(sum);
                self.rounded_to(ty, total)
            }
            Reading::Mean { count, sum } => {
                let count = nonzero(self, count);
                let (lhs, rhs) = (self.total(sum), self.as_float(Number::Int(count)));
                Number::Float(self.new_float(|dst| Op::DivF64 { dst, lhs, rhs }))
            }
            Reading::Kept(word) => {
                let (lhs, rhs) = (self.word(word), self.int_constant(KEPT_VALUE));
                let condition = self.new_int(|dst| Op::CompareI64 { dst, test: Test::Equal, lhs, rhs });
                self.emit(Op::JumpUnless { condition, to: null });
                let bits = self.word(word + 1);
                self.number_from(bits, ty.is_floating())
            }
            Reading::Winner { count, least, greatest } => {
                nonzero(self, count);
                let least = self.word(least);
                let rank = self.inverted_if(greatest, least);
                let bits = if ty.is_floating() { self.mirrored(rank) } else { rank };
                self.number_from(bits, ty.is_floating())
            }
            Reading::Deviation { count, sum, squares } => {
                let (count, sums) = (self.word(count), [sum, squares, squares + 2].map(|word| self.exact(word)));
                Number::Float(self.sample_deviation(count, sums, null))
            }
            Reading::Count(word) => Number::Int(self.word(word)),
            _ => unreachable!("`reads_number` was asked first"),
        }
    }

    /// Either kind of sum as a double.
    fn total(&mut self, sum: Tally) -> FloatReg {
        let [lhs, rhs] = if sum.kind == TallyKind::IntSum {
            let [low, wraps] = [sum.word, sum.word + 1].map(|word| Number::Int(self.word(word)));
            let (lhs, rhs) = (self.as_float(wraps), self.float_constant(2f64.powi(64)));
            [self.new_float(|dst| Op::MulF64 { dst, lhs, rhs }), self.as_float(low)]
        } else {
            self.exact(sum.word)
        };
        self.new_float(|dst| Op::AddF64 { dst, lhs, rhs })
    }

    fn exact(&mut self, word: u32) -> [FloatReg; 2] {
        let low = FloatReg(super::next(&mut self.sizes.floats));
        [self.new_float(|high| Op::GetExact { high, low, words: WordPair(word) }), low]
    }

    pub(super) fn read_by_call(&mut self, dst: ValueReg, aggregate: usize, arguments: &[Expr]) {
        let reading = self.layout.readings.get(aggregate);
        let index = if let Some(&Reading::Accumulator(index)) = reading { index } else { u32::MAX };
        let arguments = self.values(arguments);
        self.emit(Op::Call { dst, callee: Callee::Read(index), arguments });
    }
}
