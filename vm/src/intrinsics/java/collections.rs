//! `Object`, `Map` and `List`. Values never change, so only the methods that read are here.

use super::{Method, methods};
use crate::{Value, ValueMap};

pub const OBJECT: &[Method] = methods! {
    toString(value: &Value) -> Option<String> = (!value.is_null()).then(|| value.to_string());
    equals(value: &Value, other: &Value) -> Option<bool> = (!value.is_null()).then(|| value == other);
    compareTo(value: &Value, other: &Value) -> Option<i32> =
        (!value.is_null() && !other.is_null()).then(|| value.compare(other) as i32);
};

pub const OBJECTS: &[Method] = methods! {
    toString(value: &Value) -> String = value.to_string();
    equals(a: &Value, b: &Value) -> bool = a == b;
    isNull(value: &Value) -> bool = value.is_null();
    nonNull(value: &Value) -> bool = !value.is_null();
};

pub const ARRAYS: &[Method] = methods! {
    toString(items: &Value) -> String = items.to_string();
    deepToString(items: &Value) -> String = items.to_string();
    equals(a: &Value, b: &Value) -> bool = a == b;
    deepEquals(a: &Value, b: &Value) -> bool = a == b;
};

pub const COLLECTIONS: &[Method] = methods! {
    emptyList() -> Vec<Value> = Vec::new();
    emptySet() -> Vec<Value> = Vec::new();
    emptyMap() -> ValueMap = ValueMap::default();
    singleton(item: &Value) -> Vec<Value> = vec![item.clone()];
    singletonList(item: &Value) -> Vec<Value> = vec![item.clone()];
    singletonMap(key: &Value, value: &Value) -> ValueMap = ValueMap::from_iter([(key.clone(), value.clone())]);
};

pub const MAP: &[Method] = methods! {
    get(map: &ValueMap, key: &Value) -> Value = map.get(key).cloned().into();
    getOrDefault(map: &ValueMap, key: &Value, fallback: &Value) -> Value = map.get(key).unwrap_or(fallback).clone();
    containsKey(map: &ValueMap, key: &Value) -> bool = map.contains_key(key);
    containsValue(map: &ValueMap, value: &Value) -> bool = map.values().any(|held| held == value);
    size(map: &ValueMap) -> i32 = map.len() as i32;
    isEmpty(map: &ValueMap) -> bool = map.is_empty();
    keySet(map: &ValueMap) -> Vec<Value> = map.keys().cloned().collect();
    values(map: &ValueMap) -> Vec<Value> = map.values().cloned().collect();
};

pub const LIST: &[Method] = methods! {
    size(items: &[Value]) -> i32 = items.len() as i32;
    isEmpty(items: &[Value]) -> bool = items.is_empty();
    contains(items: &[Value], item: &Value) -> bool = items.contains(item);
    containsAll(items: &[Value], others: &[Value]) -> bool = others.iter().all(|other| items.contains(other));
    indexOf(items: &[Value], item: &Value) -> i32 =
        items.iter().position(|held| held == item).map_or(-1, |at| at as i32);
};
