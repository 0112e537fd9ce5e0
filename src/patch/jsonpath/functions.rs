//! Function extensions (RFC 9535, 2.4) that `lbfix.dev/v1` configs may use. Each is false unless its lists are lists.

use serde_json::Value;
use serde_json_path::functions::{LogicalType, ValueType};
use serde_json_path_macros::function;

fn list<'a>(value: &'a ValueType) -> Option<&'a Vec<Value>> {
    value.as_value()?.as_array()
}

fn is_member(item: &ValueType, items: &ValueType) -> Option<bool> {
    Some(list(items)?.contains(item.as_value()?))
}

/// How many items of the first list are in the second, and how many it has.
fn overlap(some: &ValueType, others: &ValueType) -> Option<(usize, usize)> {
    let (some, others) = (list(some)?, list(others)?);
    Some((some.iter().filter(|item| others.contains(item)).count(), some.len()))
}

#[function(name = "in")]
fn is_in(item: ValueType, items: ValueType) -> LogicalType {
    (is_member(&item, &items) == Some(true)).into()
}

#[function]
fn nin(item: ValueType, items: ValueType) -> LogicalType {
    (is_member(&item, &items) == Some(false)).into()
}

#[function]
fn any_of(some: ValueType, others: ValueType) -> LogicalType {
    overlap(&some, &others).is_some_and(|(shared, _)| shared > 0).into()
}

#[function]
fn none_of(some: ValueType, others: ValueType) -> LogicalType {
    overlap(&some, &others).is_some_and(|(shared, _)| shared == 0).into()
}

#[function]
fn subset_of(some: ValueType, others: ValueType) -> LogicalType {
    overlap(&some, &others)
        .is_some_and(|(shared, all)| shared == all)
        .into()
}
