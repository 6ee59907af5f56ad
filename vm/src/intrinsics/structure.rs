//! Building and taking apart rows, lists and maps.

use std::cell::RefCell;
use std::rc::Rc;

use crate::extent::check_parts;
use crate::{Accumulator, Fault, Function, Row, RowType, Value, View};

pub fn make_row(ty: Rc<RowType>) -> Function {
    Function::new("row", move |cells| Ok(Row::from_values(&ty, cells.iter().cloned()).into()))
}

pub fn make_list() -> Function {
    Function::new("list", |items| Ok(items.to_vec().into()))
}

/// Nested lists of the given lengths, outermost first, with `filler` in every place.
pub fn filled_list(filler: Value) -> Function {
    Function::new("filled_list", move |lengths| {
        let mut items = 1_usize;
        lengths.iter().rev().try_fold(filler.clone(), |item, length| {
            let count = length.as_i64().and_then(|length| usize::try_from(length).ok());
            let count = count.ok_or_else(|| Fault::new(format!("an array cannot have length {length}")))?;
            items = items.saturating_mul(count.max(1));
            check_parts(items)?;
            Ok(vec![item; count].into())
        })
    })
}

/// Gives back its argument, unless that is too deep or too large to be kept.
pub fn within_limits() -> Function {
    Function::new("within_limits", |operands| operands[0].check_extent().map(|()| operands[0].clone()))
}

/// The item of a list at an index; null past its end, as for an event's indexed property.
pub fn item_or_null() -> Function {
    Function::new("item", |operands| Ok(item(&operands[0], &operands[1]).cloned().into()))
}

/// The item of a list at an index, which must exist.
pub fn item_or_fault() -> Function {
    Function::new("item", |operands| match (item(&operands[0], &operands[1]), operands[0].as_list()) {
        (None, Some(items)) => Err(out_of_bounds(items.len(), &operands[1])),
        (found, _) => Ok(found.cloned().into()),
    })
}

/// A copy of a list with one item replaced.
pub fn with_item() -> Function {
    Function::new("with_item", |operands| {
        let (Some(items), Some(index)) = (operands[0].as_list(), operands[1].as_i64()) else {
            return Ok(operands[0].clone());
        };
        let mut changed = items.to_vec();
        *changed.get_mut(index as usize).ok_or_else(|| out_of_bounds(items.len(), &operands[1]))? = operands[2].clone();
        Ok(changed.into())
    })
}

fn item<'a>(list: &'a Value, index: &Value) -> Option<&'a Value> {
    list.as_list()?.get(index.as_i64()? as usize)
}

fn out_of_bounds(length: usize, index: &Value) -> Fault {
    Fault::new(format!("index {index} is outside an array of length {length}"))
}

/// What a map holds under a key, or what a row really holds under a name.
pub fn member<'a>(owner: &'a Value, key: &Value) -> Option<&'a Value> {
    match owner.view() {
        View::Map(map) => map.get(key),
        View::Row(row) => row.original().get(key.as_str()?),
        _ => None,
    }
}

pub fn member_or_null() -> Function {
    Function::new("member", |operands| Ok(member(&operands[0], &operands[1]).cloned().into()))
}

/// Whether this finds a member or an item, so that [`has_member`] takes the same arguments.
pub fn is_lookup(function: &Function) -> bool {
    matches!(function.name(), "member" | "item")
}

pub fn has_member() -> Function {
    Function::new("has_member", |operands| {
        Ok(member(&operands[0], &operands[1]).or(item(&operands[0], &operands[1])).is_some().into())
    })
}

type ListBuilder = RefCell<Vec<Value>>;

/// An empty list under construction, for [`append`] and [`finish_list`].
pub fn begin_list() -> Function {
    Function::new("begin_list", |_| Ok(Value::opaque(ListBuilder::default())))
}

pub fn append() -> Function {
    Function::new("append", |operands| {
        operands[0].as_opaque::<ListBuilder>().inspect(|builder| builder.borrow_mut().push(operands[1].clone()));
        Ok(operands[0].clone())
    })
}

pub fn finish_list() -> Function {
    Function::new("finish_list", |operands| Ok(operands[0].as_opaque().map(ListBuilder::take).into()))
}

/// What a table's row holds in the slot of an aggregate column.
pub type Cell = RefCell<Box<dyn Accumulator>>;

/// Reads the [`Cell`] in the first argument.
pub fn read_cell() -> Function {
    Function::new("read_cell", |operands| match operands[0].as_opaque::<Cell>() {
        Some(cell) => cell.borrow().read(&operands[1..]),
        None => Ok(Value::NULL),
    })
}

pub fn clear_cell() -> Function {
    Function::new("clear_cell", |operands| {
        operands[0].as_opaque::<Cell>().inspect(|cell| cell.borrow_mut().clear());
        Ok(Value::NULL)
    })
}

/// The rows in a list of rows, nulls and lists of rows. Each is a copy, since one row may be listed twice.
pub fn flatten() -> Function {
    Function::new("flatten", |operands| {
        let parts = operands[0].as_list().unwrap_or_default().iter();
        let rows =
            parts.flat_map(|part| part.as_list().unwrap_or(std::slice::from_ref(part))).filter_map(Value::as_row);
        Ok(rows.map(|row| row.duplicate().into()).collect())
    })
}

/// Takes a [`Cell`], whether the row passes the aggregate's filter, and the inputs.
pub fn update_cell(remove: bool) -> Function {
    Function::new(if remove { "leave_cell" } else { "enter_cell" }, move |operands| {
        if let Some(cell) = operands[0].as_opaque::<Cell>().filter(|_| operands[1].as_bool() == Some(true)) {
            if remove { cell.borrow_mut().leave(&operands[2..]) } else { cell.borrow_mut().enter(&operands[2..]) }
        }
        Ok(Value::NULL)
    })
}

/// A copy of a map with one entry put in.
pub fn with_member() -> Function {
    Function::new("with_member", |operands| {
        operands[1..].iter().try_for_each(Value::check_extent)?;
        let mut changed = operands[0].as_map().cloned();
        changed.iter_mut().for_each(|map| drop(map.insert(operands[1].clone(), operands[2].clone())));
        Ok(changed.into())
    })
}
