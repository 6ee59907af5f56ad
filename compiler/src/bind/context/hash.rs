//! The hash functions of `coalesce by`. They give Esper's buckets, since a partition's aggregates depend on those.

use tickweir_vm::{Function, Kind, Type, Value, View};

use super::boundary::Subject;
use crate::bind::{Binder, Bound, ensure, refuse};
use crate::ir::Expr;
use crate::syntax::ast::{self, ExprKind, Link};

impl<'a> Binder<'a> {
    /// The event's bucket, from zero up to `buckets`.
    pub(super) fn bucket(&mut self, subject: &Subject, tree: &ast::Expr<'a>, buckets: i64) -> Bound<Expr> {
        let ExprKind::Chain { head: None, links: [Link::Call(call)] } = tree.kind else {
            return refuse(tree.span, "expected `consistent_hash_crc32(…)`, `hash_code(…)` or a function of your own");
        };
        ensure(!call.arguments.is_empty(), call.span, "a hash function needs something to hash")?;
        let (hash, arguments): (fn(&[Value]) -> i64, _) = match call.name {
            name if name.is("consistent_hash_crc32") => (crc32, self.hashed_values(subject, call.arguments)?),
            name if name.is("hash_code") => (hash_code, self.hashed_values(subject, call.arguments)?),
            _ => (|given| given[0].as_i64().unwrap_or(0), vec![self.integer(&subject.scope, tree)?]),
        };
        let bucket = Function::new("bucket", move |values| Ok((hash(values) % buckets).abs().into()));
        Ok(Expr::call_with_nulls(bucket, arguments, Type::Long))
    }

    fn hashed_values(&mut self, subject: &Subject, trees: &[ast::Expr<'a>]) -> Bound<Vec<Expr>> {
        let value = |tree: &ast::Expr<'a>| match tree.kind {
            ExprKind::Wildcard => Ok(subject.row.clone()),
            _ => self.expr(&subject.scope, tree),
        };
        trees.iter().map(value).collect()
    }
}

/// Of a lone string's bytes, or else of the values as Java's `DataOutput` writes them.
fn crc32(values: &[Value]) -> i64 {
    let mut hasher = crc32fast::Hasher::new();
    match values {
        [only] if let Some(text) = only.as_str() => hasher.update(text.as_bytes()),
        _ => values.iter().for_each(|value| write(&mut hasher, value)),
    }
    hasher.finalize().into()
}

fn write(hasher: &mut crc32fast::Hasher, value: &Value) {
    match (value.view(), value.kind()) {
        (View::Null, _) => {}
        (View::Bool(truth), _) => hasher.update(&[truth.into()]),
        (View::Int(number), Some(Kind::Byte)) => hasher.update(&(number as i8).to_be_bytes()),
        (View::Int(number), Some(Kind::Short)) => hasher.update(&(number as i16).to_be_bytes()),
        (View::Int(number), Some(Kind::Long)) => hasher.update(&number.to_be_bytes()),
        (View::Float(number), _) => hasher.update(&number.to_be_bytes()),
        (View::Double(number), _) => hasher.update(&number.to_be_bytes()),
        (View::String(text), _) => {
            hasher.update(&(text.len() as u16).to_be_bytes());
            hasher.update(text.as_bytes());
        }
        _ => hasher.update(&java_hash(value).to_be_bytes()),
    }
}

fn hash_code(values: &[Value]) -> i64 {
    combined(values.iter().filter(|value| !value.is_null()).map(java_hash)).into()
}

fn combined(hashes: impl Iterator<Item = i32>) -> i32 {
    hashes.fold(0, |total, hash| total.wrapping_mul(31).wrapping_add(hash))
}

/// Java's `hashCode` for scalars. Whatever else is equal also hashes alike.
fn java_hash(value: &Value) -> i32 {
    let folded = |bits: u64| (bits ^ (bits >> 32)) as i32;
    match value.view() {
        View::Bool(truth) => [1237, 1231][usize::from(truth)],
        View::Int(number) if value.kind() == Some(Kind::Long) => folded(number as u64),
        View::Int(number) => number as i32,
        View::Float(number) => number.to_bits() as i32,
        View::Double(number) => folded(number.to_bits()),
        View::Decimal(_) | View::BigInt(_) => folded(value.as_f64().unwrap_or(0.0).to_bits()),
        View::Char(character) => character as i32,
        View::String(text) => combined(text.encode_utf16().map(i32::from)),
        View::List(items) => combined(items.iter().map(java_hash)),
        View::Row(row) => combined(row.values().iter().map(java_hash)),
        View::Map(map) => map.iter().map(|(key, item)| java_hash(key) ^ java_hash(item)).fold(0, i32::wrapping_add),
        View::Null | View::Function(_) | View::Opaque(_) => 0,
    }
}
