//! The enumeration methods that need a whole list. A lambda has already run: its results are a second list.

use hashbrown::HashSet;
use indexmap::IndexMap;

use super::java::exact;
use super::operators::Arithmetic;
use crate::extent::check_parts;
use crate::{Decimal, ExactSum, Fault, Function, Type, Value, ValueMap, View};

type Groups<T> = IndexMap<Value, T, foldhash::fast::RandomState>;

/// A function of one list or two. With one, its items stand for both.
fn on_lists(name: &str, body: impl Fn(&[Value], &[Value]) -> Value + 'static) -> Function {
    Function::new(name, move |operands| Ok(body(items(operands.first()), items(operands.last()))))
}

fn items(list: Option<&Value>) -> &[Value] {
    list.and_then(Value::as_list).unwrap_or_default()
}

pub fn size() -> Function {
    on_lists("size", |items, _| Value::int(items.len() as i64))
}

pub fn unless_empty() -> Function {
    Function::new("unless_empty", |operands| {
        Ok(operands.first().filter(|list| !items(Some(list)).is_empty()).cloned().into())
    })
}

pub fn first(from_end: bool) -> Function {
    on_lists("first", move |items, _| if from_end { items.last() } else { items.first() }.cloned().into())
}

pub fn reverse() -> Function {
    on_lists("reverse", |items, _| items.iter().rev().cloned().collect())
}

pub fn without_nulls() -> Function {
    on_lists("without_nulls", |items, _| items.iter().filter(|item| !item.is_null()).cloned().collect())
}

/// Takes the list and how many to keep.
pub fn take(from_end: bool) -> Function {
    Function::new("take", move |operands| {
        let items = items(operands.first());
        let count = operands[1].as_i64().unwrap_or_default().clamp(0, items.len() as i64) as usize;
        Ok(if from_end { &items[items.len() - count..] } else { &items[..count] }.to_vec().into())
    })
}

pub fn distinct() -> Function {
    on_lists("distinct", |items, keys| {
        let mut seen = HashSet::new();
        items.iter().zip(keys).filter(|(_, key)| seen.insert(*key)).map(|(item, _)| item.clone()).collect()
    })
}

/// Items with equal keys keep their order.
pub fn order(descending: bool) -> Function {
    on_lists("order", move |items, keys| {
        let mut keyed: Vec<_> = keys.iter().zip(items).collect();
        keyed.sort_by(|(a, _), (b, _)| if descending { b.compare(a) } else { a.compare(b) });
        keyed.into_iter().map(|(_, item)| item.clone()).collect()
    })
}

/// The first item with the least key, or the greatest. Null keys do not count.
pub fn extreme(greatest: bool) -> Function {
    on_lists("extreme", move |items, keys| {
        let keyed = keys.iter().zip(items).filter(|(key, _)| !key.is_null());
        let found = keyed.min_by(|(a, _), (b, _)| if greatest { b.compare(a) } else { a.compare(b) });
        found.map(|(_, item)| item.clone()).into()
    })
}

/// Of items that are as frequent as each other, the one that came first.
pub fn frequent(most: bool) -> Function {
    on_lists("frequent", move |items, _| {
        let mut counts = Groups::<i64>::default();
        items.iter().for_each(|item| *counts.entry(item.clone()).or_default() += if most { -1 } else { 1 });
        counts.into_iter().min_by_key(|(_, count)| *count).map(|(item, _)| item).into()
    })
}

pub fn group() -> Function {
    on_lists("group", |items, keys| {
        let mut groups = Groups::<Vec<Value>>::default();
        keys.iter().zip(items).for_each(|(key, item)| groups.entry(key.clone()).or_default().push(item.clone()));
        groups.into_iter().map(|(key, members)| (key, members.into())).collect::<ValueMap>().into()
    })
}

pub fn to_map() -> Function {
    on_lists("to_map", |items, keys| keys.iter().cloned().zip(items.iter().cloned()).collect::<ValueMap>().into())
}

pub fn union() -> Function {
    Function::new("union", |operands| {
        let both = [items(operands.first()), items(operands.last())];
        check_parts(both[0].len() + both[1].len()).map(|()| both.concat().into())
    })
}

/// The items that are in the other list, or that are not. As in Esper, an empty other list keeps them all either way.
pub fn sift(keep_shared: bool) -> Function {
    on_lists(if keep_shared { "intersect" } else { "except" }, move |items, others| {
        let others: HashSet<_> = others.iter().collect();
        items.iter().filter(|item| others.is_empty() || others.contains(item) == keep_shared).cloned().collect()
    })
}

/// The sum of the items that are not null, or their mean, as a value of `ty`. It is null if there are none.
pub fn total(ty: Type, mean: bool) -> Function {
    Function::new(if mean { "average" } else { "sum" }, move |operands| {
        let (mut whole, mut floating, mut decimal, mut count) = (0_i128, ExactSum::default(), Decimal::ZERO, 0_i64);
        for item in items(operands.first()) {
            match item.view() {
                View::Int(x) => whole += i128::from(x),
                View::Float(x) => floating.add(x.into()),
                View::Double(x) => floating.add(x),
                View::Decimal(x) | View::BigInt(x) => decimal = exact(Arithmetic::Add.on_decimals(decimal, x))?,
                _ => continue,
            }
            count += 1;
        }
        let divisor = if mean { count } else { 1 };
        match ty {
            _ if count == 0 => Ok(Value::NULL),
            Type::Double => Ok(((floating.value() + whole as f64) / divisor as f64).into()),
            Type::Decimal => Ok(exact(decimal.checked_div(divisor.into()))?.into()),
            Type::BigInt => Ok(Value::big_int(decimal)),
            _ => ty.coerce(&i64::try_from(whole).map_err(|_| Fault::overflow())?.into()),
        }
    })
}
