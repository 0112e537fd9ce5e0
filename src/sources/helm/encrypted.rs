//! Objects that hold a value which SOPS has encrypted. What they really hold is unknown.

use std::collections::HashSet;

use serde_json::Value;

use super::edit::Obstacle;
use super::goal::RenderGoal;
use super::render::TemplateDocument;
use crate::model::{Fields, Finding, code};
use crate::secrets::fields::is_ciphertext;

const PROBLEM: &str = "it is rendered from values that are encrypted with SOPS";
const ADVICE: &str = "run lbfix on a copy with the values decrypted, and take the edits of the templates from there";

pub fn is_in(value: &Value) -> bool {
    is_ciphertext(value.text())
        || value
            .items()
            .iter()
            .chain(value.fields().map(|(_, inner)| inner))
            .any(is_in)
}

pub fn sources(goals: &[RenderGoal]) -> HashSet<TemplateDocument> {
    let objects = goals.iter().flat_map(|goal| &goal.old.objects);
    objects
        .filter(|object| is_in(&object.value))
        .map(|object| object.source)
        .collect()
}

pub fn obstacle() -> Obstacle {
    Obstacle::new(None, PROBLEM).advice(ADVICE)
}

/// Takes the place of an error about such an object, which may be about nothing but the cipher.
pub fn unchecked() -> Finding {
    Finding::new(
        code::HELM_FIX_LEFT,
        format!("it is neither checked nor fixed: {PROBLEM}"),
    )
    .help(ADVICE)
}
