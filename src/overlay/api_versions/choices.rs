//! Inside anyOf, oneOf, allOf and not, v1 allows only checks on values. What describes a field moves outside.

use serde_json::{Value, json};

use super::node::{Changes, INT_OR_STRING, KEEP_UNKNOWN, SchemaNode, as_node, properties, states};
use crate::model::{Fields, Path, Problem, map_field};

const JUNCTORS: [&str; 4] = ["allOf", "anyOf", "oneOf", "not"];
const STRUCTURE: [&str; 6] = [
    "type",
    "additionalProperties",
    "default",
    "nullable",
    KEEP_UNKNOWN,
    INT_OR_STRING,
];

/// How much of a choice holds for the node outside it too.
#[derive(Clone, Copy, PartialEq)]
enum Reach {
    /// Under `not`.
    Nothing,
    /// What it says of its fields, as another choice may give the node itself another type.
    Fields,
    Whole,
}

pub fn lift(node: &mut SchemaNode, at: &Path, changes: &mut Changes) -> Result<(), Problem> {
    mark_int_or_string(node, true);
    if node.contains_key(INT_OR_STRING) {
        return Ok(());
    }
    for junctor in JUNCTORS {
        if let Some(mut held) = node.get_mut(junctor).map(Value::take) {
            lift_junctor(junctor, &mut held, node, Reach::Whole, at, changes)?;
            node.insert(junctor.to_owned(), held);
        }
    }
    Ok(())
}

/// Generators wrote "a number or a string" as a choice of two types, which v1 has a marker for.
fn mark_int_or_string(node: &mut SchemaNode, is_outside: bool) {
    for junctor in ["anyOf", "oneOf"] {
        let Some(choices @ [_, _]) = map_field(node, junctor).map(Value::items) else {
            continue;
        };
        let (integer, string) = (json!({"type": "integer"}), json!({"type": "string"}));
        let is_the_pair = choices.contains(&integer) && choices.contains(&string);
        // v1 accepts this one spelling beside the marker.
        let may_stay = is_outside && junctor == "anyOf" && choices.first() == Some(&integer);
        if is_the_pair && !node.contains_key("type") {
            node.insert(INT_OR_STRING.to_owned(), true.into());
            if !may_stay {
                node.shift_remove(junctor);
            }
        }
    }
}

fn lift_junctor(
    junctor: &str,
    held: &mut Value,
    outside: &mut SchemaNode,
    reach: Reach,
    at: &Path,
    changes: &mut Changes,
) -> Result<(), Problem> {
    let at = at.key(junctor);
    let Value::Array(choices) = held else {
        return lift_choice(held, outside, Reach::Nothing, &at, changes);
    };
    let all_typed = junctor == "allOf" || choices.iter().all(|choice| choice.get("type").is_some());
    let reach = if reach == Reach::Whole && !all_typed {
        Reach::Fields
    } else {
        reach
    };
    let mut choices = choices.iter_mut().enumerate();
    choices.try_for_each(|(index, choice)| lift_choice(choice, outside, reach, &at.index(index), changes))
}

fn lift_choice(
    choice: &mut Value,
    outside: &mut SchemaNode,
    reach: Reach,
    at: &Path,
    changes: &mut Changes,
) -> Result<(), Problem> {
    let choice = as_node(choice, at)?;
    choice.retain(|key, _| key != "description" && key != "title");
    mark_int_or_string(choice, false);
    for key in STRUCTURE {
        let Some(value) = choice.shift_remove(key) else {
            continue;
        };
        let is_typed = states(outside, "type") || states(outside, INT_OR_STRING);
        match key {
            _ if outside.get(key) == Some(&value) => {}
            "type" if reach == Reach::Whole && !is_typed => changes.give_type(outside, value),
            INT_OR_STRING if reach == Reach::Whole && !is_typed => {
                outside.insert(key.to_owned(), value);
            }
            "additionalProperties" if reach == Reach::Whole && value.is_object() && is_bare(outside) => {
                outside.insert(key.to_owned(), value);
            }
            _ => return Err(Problem::new(format!("`{key}` differs from one choice to another")).at(at.key(key))),
        }
    }

    let below = if reach == Reach::Nothing { reach } else { Reach::Whole };
    for (name, property) in properties(choice) {
        let at = at.at("properties").key(name);
        if outside.get("additionalProperties").is_some_and(Value::is_object) {
            return Err(Problem::new(format!(
                "a choice names `{name}` in a map that has additionalProperties"
            ))
            .at(at));
        }
        let declared = as_node(outside.entry("properties").or_insert(Value::Null), &at)?;
        let declared = as_node(declared.entry(name).or_insert(Value::Null), &at)?;
        lift_choice(property, declared, below, &at, changes)?;
    }
    if let Some(items) = choice.get_mut("items") {
        let at = at.at("items");
        lift_choice(
            items,
            as_node(outside.entry("items").or_insert(Value::Null), &at)?,
            below,
            &at,
            changes,
        )?;
    }
    for junctor in JUNCTORS {
        if let Some(held) = choice.get_mut(junctor) {
            lift_junctor(junctor, held, outside, reach, at, changes)?;
        }
    }
    Ok(())
}

/// Whether it says nothing yet of what is in the map.
fn is_bare(node: &SchemaNode) -> bool {
    !states(node, "properties") && !states(node, "additionalProperties")
}
