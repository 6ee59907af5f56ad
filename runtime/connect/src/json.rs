//! Values to JSON and back.

use serde_json::{Map, Number, Value as Json};
use tickweir::{Decimal, Row, Type, Value, ValueMap, View};

/// The most values in one text, each of which takes far more room in memory than it does there.
const VALUES_MAX: usize = 1_000_000;

pub fn parse(text: &[u8]) -> Result<Json, String> {
    if text.len() > VALUES_MAX && openings(text) > VALUES_MAX {
        return Err(format!("this JSON has more than {VALUES_MAX} values"));
    }
    serde_json::from_slice(text).map_err(|error| error.to_string())
}

/// Counts the marks that a value may follow.
fn openings(text: &[u8]) -> usize {
    let (mut bytes, mut quoted, mut count) = (text.iter(), false, 0);
    while let Some(byte) = bytes.next() {
        match byte {
            b'\\' => _ = bytes.next(),
            b'"' => quoted = !quoted,
            b',' | b'[' | b'{' if !quoted => count += 1,
            _ => {}
        }
    }
    count
}

pub fn from_row(row: &Row) -> Json {
    let cells = row.original().cells().filter(|(_, value)| !value.is_null());
    Json::Object(cells.map(|(name, value)| (name.to_owned(), from_value(value))).collect())
}

/// Numbers that JSON lacks become `"NaN"`, `"Infinity"` and `"-Infinity"`.
pub fn from_value(value: &Value) -> Json {
    match value.view() {
        View::Null => Json::Null,
        View::Bool(truth) => truth.into(),
        View::Int(whole) => whole.into(),
        View::Double(number) if number.is_finite() => number.into(),
        View::Float(_) | View::Double(_) | View::Decimal(_) | View::BigInt(_) => {
            let text = value.to_string();
            text.parse::<Number>().map_or(Json::String(text), Json::Number)
        }
        View::List(items) => items.iter().map(from_value).collect(),
        View::Map(map) => {
            Json::Object(map.iter().map(|(key, value)| (key.to_string(), from_value(value))).collect::<Map<_, _>>())
        }
        View::Row(row) => from_row(row),
        _ => value.to_string().into(),
    }
}

/// A value that `ty` can coerce, if the JSON fits it.
pub fn to_value(json: &Json, ty: &Type) -> Value {
    match json {
        Json::Null => Value::NULL,
        Json::Bool(truth) => (*truth).into(),
        Json::String(text)
            if ty.is_floating()
                && let Ok(special) = text.parse::<f64>() =>
        {
            special.into()
        }
        Json::String(text) => text.as_str().into(),
        Json::Number(number) => match (ty, number.as_i64(), number.to_string()) {
            (Type::Decimal | Type::BigInt, _, text)
                if let Ok(exact) = text.parse::<Decimal>().or_else(|_| Decimal::from_scientific(&text)) =>
            {
                if *ty == Type::BigInt && exact.is_integer() { Value::big_int(exact) } else { exact.into() }
            }
            (_, Some(whole), _) => i32::try_from(whole).map_or(whole.into(), Value::from),
            (_, None, text) => text.parse::<f64>().ok().into(),
        },
        Json::Array(items) => items.iter().map(|item| to_value(item, ty.item().unwrap_or(&Type::Object))).collect(),
        Json::Object(members) => {
            let column =
                |name: &str| ty.row().and_then(|row| Some(&row.columns[row.slot(name)?].ty)).unwrap_or(&Type::Object);
            members
                .iter()
                .map(|(name, member)| (name.as_str().into(), to_value(member, column(name))))
                .collect::<ValueMap>()
                .into()
        }
    }
}
