//! The patches that a second run would apply again, as a deletion by index takes another item each time.

use std::collections::HashMap;

use super::operator::OperatorSource;
use super::render::IstioRender;
use crate::engine::Context;
use crate::model::{Finding, Id, Object};

/// A finding at the patch, whose message only names it so far.
#[derive(Clone)]
pub struct Repeat(pub Finding);

impl Repeat {
    pub fn finding(&self, object: &Object, is_applied: bool) -> Finding {
        let mut finding = self.0.clone();
        let mend = "select items by [key:value] and append whole items";
        if is_applied {
            finding.message += "cannot be recognised as done, so another run may apply it again";
            return finding.help(format!("{mend}, or run lbfix only on a fresh render"));
        }
        finding.message += &format!("cannot be recognised as done, so no overlay was applied to {object}");
        finding.help(format!(
            "{mend}; or, on a fresh render, run with `--enable istio-operator`"
        ))
    }
}

/// Those that the patches show by themselves, or else the first that does something when all run on their own result.
pub fn all(cx: &Context, first: &IstioRender, operators: &[&OperatorSource]) -> HashMap<Id, Vec<Repeat>> {
    let results = first
        .results()
        .map(|(object, value)| object.sibling(object.id, value.clone()))
        .collect();
    let second = IstioRender::of(cx, results, operators);
    let mut repeats = first.unrecognisable.clone();
    for (id, repeat) in second.drifts() {
        repeats.entry(id).or_insert_with(|| vec![repeat.clone()]);
    }
    repeats
}
