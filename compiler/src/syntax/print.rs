//! Prints an expression as Esper does when it names a column that has no alias.
//!
//! Applications read columns by these names, so Esper's oddities are kept: `a-(b-c)` loses its brackets, an aggregate
//! gains some, and a lambda vanishes. The text therefore does not parse back, and cannot tell two expressions apart.

use std::fmt::{self, Display, Formatter};

use tickweir_vm::Value;

use super::ast::{BinaryOp, Call, CronField, Expr, ExprKind, Link, Literal, RunOp, Select, Set, TimeUnit, TypeName};
use super::precedence::Precedence;
use crate::diagnostic::Span;

/// The name of the column that selects `expr`. A subquery takes the name of its first column; one that selects
/// a wildcard is `subselect_n`, where `subquery_number` gives `n` for the span of its [`Select`].
pub fn column_name(expr: &Expr, subquery_number: &dyn Fn(Span) -> usize) -> String {
    Printer { subquery_number }.whole(expr).to_string()
}

/// Like [`column_name`], with every subquery taken for the first.
impl Display for Expr<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        Printer { subquery_number: &|_| 1 }.write(f, self, Precedence::Loosest)
    }
}

#[rustfmt::skip]
const AGGREGATES: [&str; 28] = [
    "avedev", "avg", "count", "countever", "first", "firstever", "fmax", "fmaxever", "fmin", "fminever", "last",
    "lastever", "leaving", "max", "maxby", "maxbyever", "maxever", "median", "min", "minby", "minbyever", "minever",
    "nth", "rate", "sorted", "stddev", "sum", "window",
];

/// The other functions whose names Esper prints in lower case.
#[rustfmt::skip]
const BUILT_INS: [&str; 12] = [
    "coalesce", "current_timestamp", "exists", "grouping", "grouping_id", "istream", "prev", "prevcount", "prevtail",
    "prevwindow", "prior", "typeof",
];

#[derive(Clone, Copy)]
struct Printer<'p> {
    subquery_number: &'p dyn Fn(Span) -> usize,
}

impl Printer<'_> {
    fn whole(self, expr: &Expr) -> impl Display {
        self.operand(expr, Precedence::Loosest)
    }

    fn operand(self, expr: &Expr, parent: Precedence) -> impl Display {
        fmt::from_fn(move |f| self.write(f, expr, parent))
    }

    fn list(self, items: &[Expr], parent: Precedence) -> impl Display {
        joined(items, ",", move |f, item| self.write(f, item, parent))
    }

    fn arguments(self, items: &[Expr]) -> impl Display {
        self.list(items, Precedence::Loosest)
    }

    fn write(self, f: &mut Formatter, expr: &Expr, parent: Precedence) -> fmt::Result {
        let level = precedence(expr);
        let (opener, closer) = if level < parent { ("(", ")") } else { ("", "") };
        f.write_str(opener)?;
        // Arithmetic and chains make the deepest trees, so they stay clear of the large frames of the other forms.
        match expr.kind {
            ExprKind::Binary { op, left, right } => {
                self.write(f, left, level)?;
                f.write_str(symbol(op))?;
                self.write(f, right, level)
            }
            ExprKind::Chain { head, links } => self.chain(f, head, links),
            _ => self.form(f, expr, level),
        }?;
        f.write_str(closer)
    }

    fn form(self, f: &mut Formatter, expr: &Expr, level: Precedence) -> fmt::Result {
        let operand = |expr| self.operand(expr, level);
        let not = |negated| if negated { " not" } else { "" };
        match expr.kind {
            ExprKind::Binary { .. } | ExprKind::Chain { .. } => self.write(f, expr, level),
            ExprKind::Literal(literal) => write!(f, "{literal}"),
            ExprKind::Not(value) => write!(f, "not {}", operand(value)),
            ExprKind::Negate(value) => write!(f, "-1*{}", operand(value)),
            ExprKind::Run { op, operands } => {
                joined(operands, run_symbol(op), |f, operand| self.write(f, operand, level)).fmt(f)
            }
            ExprKind::Subquery(select)
            | ExprKind::Exists(select)
            | ExprKind::In { set: Set::Subquery(select), .. }
            | ExprKind::Quantified { set: Set::Subquery(select), .. } => self.subquery(f, select),
            ExprKind::Quantified { op, all, value, set: Set::List(items) } => {
                let quantifier = if all { "all" } else { "any" };
                write!(f, "{}{}{quantifier}({})", operand(value), symbol(op), self.list(items, level))
            }
            ExprKind::In { negated, value, set: Set::List(items) } => {
                write!(f, "{}{} in ({})", operand(value), not(negated), self.list(items, level))
            }
            ExprKind::Between { negated, value, low, high, low_included: true, high_included: true, .. } => {
                write!(f, "{}{} between {} and {}", operand(value), not(negated), operand(low), operand(high))
            }
            ExprKind::Between { value, low, high, low_included, high_included, .. } => {
                let (opener, closer) = (if low_included { '[' } else { '(' }, if high_included { ']' } else { ')' });
                write!(f, "{} in {opener}{}:{}{closer}", operand(value), operand(low), operand(high))
            }
            ExprKind::Like { negated, value, pattern, escape } => {
                write!(f, "{}{} like {}", operand(value), not(negated), operand(pattern))?;
                escape.map_or(Ok(()), |escape| write!(f, " escape {escape}"))
            }
            ExprKind::Regexp { negated, value, pattern } => {
                write!(f, "{}{} regexp {}", operand(value), not(negated), operand(pattern))
            }
            ExprKind::Case { subject, arms, otherwise } => {
                f.write_str("case")?;
                subject.map_or(Ok(()), |subject| write!(f, " {}", operand(subject)))?;
                arms.iter().try_for_each(|(when, then)| write!(f, " when {} then {}", operand(when), operand(then)))?;
                otherwise.map_or(Ok(()), |otherwise| write!(f, " else {}", operand(otherwise)))?;
                f.write_str(" end")
            }
            ExprKind::Cast { value, ty, options } => {
                write!(f, "cast({},{ty}", self.whole(value))?;
                options.iter().try_for_each(|option| write!(f, ",{}", self.whole(option)))?;
                f.write_str(")")
            }
            ExprKind::InstanceOf { value, types } => {
                write!(f, "instanceof({},{})", self.whole(value), type_list(types))
            }
            ExprKind::Array(items) => write!(f, "{{{}}}", self.arguments(items)),
            ExprKind::NewStruct(fields) => {
                let fields = joined(fields, ",", |f, (name, value)| match value {
                    Some(value) => write!(f, "{}={}", name.text, self.whole(value)),
                    None => f.write_str(name.text),
                });
                write!(f, "new{{{fields}}}")
            }
            ExprKind::NewObject { ty, arguments } => write!(f, "new {ty}({})", self.arguments(arguments)),
            ExprKind::NewArray { ty, lengths, items } => {
                write!(f, "new {}", TypeName { dimensions: 0, ..ty })?;
                lengths.iter().try_for_each(|length| write!(f, "[{}]", self.whole(length)))?;
                items.map_or(Ok(()), |items| write!(f, "[] {}", self.whole(items)))
            }
            ExprKind::Period(parts) => {
                joined(parts, " ", |f, (amount, unit)| write!(f, "{} {}", self.operand(amount, level), plural(*unit)))
                    .fmt(f)
            }
            ExprKind::Parameter { .. } => f.write_str("?"),
            ExprKind::Wildcard => f.write_str("*"),
            ExprKind::StreamWildcard(stream) => write!(f, "{}.*", stream.text),
            ExprKind::Lambda { .. } => Ok(()),
            ExprKind::Named { name, values: values @ ([] | [_]) } => {
                write!(f, "{}:{}", name.text, self.arguments(values))
            }
            ExprKind::Named { name, values } => write!(f, "{}:({})", name.text, self.arguments(values)),
            ExprKind::Sorted { value, descending } => {
                write!(f, "{}{}", self.whole(value), if descending { " desc" } else { "" })
            }
            ExprKind::Cron(field) => self.cron_field(f, field),
        }
    }

    fn chain(self, f: &mut Formatter, head: Option<&Expr>, links: &[Link]) -> fmt::Result {
        if let Some(head) = head {
            self.write(f, head, Precedence::Loosest)?;
        }
        links.iter().enumerate().try_for_each(|(position, link)| {
            let leads = position == 0 && head.is_none();
            let dot = if leads { "" } else { "." };
            match link {
                Link::Name(name) => write!(f, "{dot}{}", name.text),
                Link::Call(call) if leads => self.function(f, call),
                Link::Call(call) => write!(f, ".{}({})", call.name.text, self.arguments(call.arguments)),
                Link::Index(keys) => write!(f, "[{}]", self.arguments(keys)),
                Link::Dynamic => f.write_str("?"),
            }
        })
    }

    fn function(self, f: &mut Formatter, call: &Call) -> fmt::Result {
        let name = match AGGREGATES.into_iter().chain(BUILT_INS).find(|name| call.name.is(name)) {
            // A mapped property keeps the quotes that it is usually written with.
            None if let [Expr { kind: ExprKind::Literal(Literal::String(key)), .. }] = call.arguments => {
                return write!(f, "{}('{key}')", call.name.text);
            }
            Some("fmax" | "fmaxever" | "maxever") => "max",
            Some("fmin" | "fminever" | "minever") => "min",
            Some(name) => name,
            None => call.name.text,
        };
        let implied = match (name, call.arguments.len()) {
            ("prev", 1) => "1,",
            ("prevtail", 1) => "0,",
            ("leaving", 0) => "*",
            _ => "",
        };
        let distinct = if call.distinct { "distinct " } else { "" };
        write!(f, "{name}({distinct}{implied}{})", self.arguments(call.arguments))
    }

    fn subquery(self, f: &mut Formatter, select: &Select) -> fmt::Result {
        match select.items.first().filter(|item| !item.expr.is_wildcard()).map(|item| (item.alias, &item.expr)) {
            Some((Some(alias), _)) => f.write_str(alias.text),
            Some((None, expr)) => self.write(f, expr, Precedence::Loosest),
            None => write!(f, "subselect_{}", (self.subquery_number)(select.span)),
        }
    }

    fn cron_field(self, f: &mut Formatter, field: CronField) -> fmt::Result {
        match field {
            CronField::Range(low, high) => write!(f, "{}:{}", self.whole(low), self.whole(high)),
            CronField::Every(step) => write!(f, "*/{}", self.whole(step)),
            CronField::List(fields) => write!(f, "[{}]", self.arguments(fields)),
            CronField::Last(None) => f.write_str("last"),
            CronField::Last(Some(day)) => write!(f, "{} last", self.whole(day)),
            CronField::Weekday(day) => write!(f, "{} weekday", self.whole(day)),
            CronField::LastWeekday => f.write_str("lastweekday"),
        }
    }
}

fn precedence(expr: &Expr) -> Precedence {
    match expr.kind {
        _ if expr.as_call().is_some_and(is_aggregate) => Precedence::Loosest,
        ExprKind::Case { .. } => Precedence::Case,
        ExprKind::Run { op, .. } => op.precedence(),
        ExprKind::Binary { op, .. } | ExprKind::Quantified { op, set: Set::List(_), .. } => op.precedence(),
        ExprKind::Not(_) => Precedence::Not,
        ExprKind::In { set: Set::List(_), .. }
        | ExprKind::Between { .. }
        | ExprKind::Like { .. }
        | ExprKind::Regexp { .. } => Precedence::Relation,
        ExprKind::Negate(_) => Precedence::Product,
        _ => Precedence::Operand,
    }
}

/// `max` and `min` of several values compare them within one row.
fn is_aggregate(call: &Call) -> bool {
    if call.name.is("max") || call.name.is("min") {
        return call.arguments.iter().filter(|argument| !matches!(argument.kind, ExprKind::Named { .. })).count() < 2;
    }
    AGGREGATES.iter().any(|name| call.name.is(name))
}

fn joined<T>(items: &[T], separator: &str, write: impl Fn(&mut Formatter, &T) -> fmt::Result) -> impl Display {
    fmt::from_fn(move |f| {
        items.iter().enumerate().try_for_each(|(position, item)| {
            f.write_str(if position == 0 { "" } else { separator })?;
            write(f, item)
        })
    })
}

fn symbol(op: BinaryOp) -> &'static str {
    match op {
        BinaryOp::Add => "+",
        BinaryOp::Subtract => "-",
        BinaryOp::Multiply => "*",
        BinaryOp::Divide => "/",
        BinaryOp::Remainder => "%",
        BinaryOp::BitAnd => "&",
        BinaryOp::BitOr => "|",
        BinaryOp::BitXor => "^",
        BinaryOp::Equal => "=",
        BinaryOp::NotEqual => "!=",
        BinaryOp::Less => "<",
        BinaryOp::LessOrEqual => "<=",
        BinaryOp::Greater => ">",
        BinaryOp::GreaterOrEqual => ">=",
        BinaryOp::Is => " is ",
        BinaryOp::IsNot => " is not ",
    }
}

fn run_symbol(op: RunOp) -> &'static str {
    match op {
        RunOp::And => " and ",
        RunOp::Or => " or ",
        RunOp::Concat => "||",
    }
}

fn plural(unit: TimeUnit) -> &'static str {
    match unit {
        TimeUnit::Year => "years",
        TimeUnit::Month => "months",
        TimeUnit::Week => "weeks",
        TimeUnit::Day => "days",
        TimeUnit::Hour => "hours",
        TimeUnit::Minute => "minutes",
        TimeUnit::Second => "seconds",
        TimeUnit::Millisecond => "milliseconds",
        TimeUnit::Microsecond => "microseconds",
    }
}

fn type_list(types: &[TypeName]) -> impl Display {
    joined(types, ",", |f, ty| Display::fmt(ty, f))
}

impl Display for TypeName<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        f.write_str(self.name.text)?;
        if !self.parameters.is_empty() {
            write!(f, "<{}>", type_list(self.parameters))?;
        }
        (0..self.dimensions)
            .try_for_each(|nth| f.write_str(if self.primitive && nth == 0 { "[primitive]" } else { "[]" }))
    }
}

impl Display for Literal<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match *self {
            Literal::Null => f.write_str("null"),
            Literal::Bool(value) => write!(f, "{value}"),
            Literal::Int(value) => write!(f, "{value}"),
            Literal::Long(value) => write!(f, "{value}"),
            Literal::Float(value) => Value::from(value).fmt(f),
            Literal::Double(value) => Value::from(value).fmt(f),
            Literal::String(text) => write!(f, "\"{text}\""),
        }
    }
}
