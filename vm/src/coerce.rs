//! Fitting a value to a type at run time: for what users send, and for what is stored in a typed column.

use std::rc::Rc;

use crate::{Fault, Row, RowType, Type, Value, View};

impl Type {
    /// The same datum as a value of this type. Whole numbers never lose digits; maps and rows convert by column name.
    pub fn coerce(&self, value: &Value) -> Result<Value, Fault> {
        let narrow =
            |fitted: Option<Value>| fitted.ok_or_else(|| Fault::new(format!("{value} does not fit type {self}")));
        match (self, value.view()) {
            (Type::Byte, View::Int(whole)) => narrow(i8::try_from(whole).ok().map(Value::from)),
            (Type::Short, View::Int(whole)) => narrow(i16::try_from(whole).ok().map(Value::from)),
            (Type::Int, View::Int(whole)) => narrow(i32::try_from(whole).ok().map(Value::from)),
            _ if self.admits(value) => Ok(value.clone()),
            (Type::WideInt, View::Int(whole)) => Ok(Value::int(whole)),
            (Type::Long | Type::Date, View::Int(whole)) => Ok(whole.into()),
            (Type::BigInt, View::Int(whole)) => Ok(Value::big_int(whole.into())),
            (Type::Float, _) if let Some(x) = value.as_f64() => Ok((x as f32).into()),
            (Type::Double, _) if let Some(x) = value.as_f64() => Ok(x.into()),
            (Type::Decimal, _) if value.as_f64().is_some() => narrow(value.as_decimal().map(Value::from)),
            (Type::String, View::Char(letter)) => Ok(letter.to_string().into()),
            (Type::Char, View::String(text)) => narrow(text.parse::<char>().ok().map(Value::from)),
            (Type::Array(item) | Type::Collection(item), View::List(items)) => {
                items.iter().map(|x| item.coerce(x)).collect()
            }
            (Type::Map, View::Row(row)) => Ok(row
                .original()
                .cells()
                .map(|(name, cell)| (name.into(), cell.clone()))
                .collect::<crate::ValueMap>()
                .into()),
            (Type::Row(ty), View::Row(row)) if ty.variant || row.original().ty().is_a(ty) => Ok(row.upcast(ty).into()),
            (Type::Row(ty), View::Row(row)) => by_name(ty, |name| row.original().get(name)),
            (Type::Row(ty), View::Map(map)) => by_name(ty, |name| map.get(&Value::from(name))),
            _ => Err(Fault::new(format!("{value:?} is not of type {self}"))),
        }
    }
}

fn by_name<'a>(ty: &Rc<RowType>, cell: impl Fn(&str) -> Option<&'a Value>) -> Result<Value, Fault> {
    let mut row = Row::new(ty);
    for (slot, column) in row.make_mut().iter_mut().zip(&ty.columns) {
        if let Some(value) = cell(&column.name) {
            *slot = column.ty.coerce(value).map_err(|fault| Fault::new(format!("`{}`: {fault}", column.name)))?;
        }
    }
    Ok(row.into())
}
