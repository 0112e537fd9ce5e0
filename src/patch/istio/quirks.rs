//! Where Istio's own path code (operator/pkg/tpath) does something that no one can want, and lbfix does not follow it.

use serde_json::Value;

use super::{IstioPatch, bracketed, index, resolve};

pub struct Quirk {
    /// Continues a sentence about the patch.
    pub problem: &'static str,
    pub help: &'static str,
}

/// What istioctl would do otherwise with this patch, which comes after `earlier` and is about to be applied.
pub fn of(patch: &IstioPatch, earlier: &[IstioPatch], object: &Value) -> Option<Quirk> {
    let steps = &patch.steps;
    let below = |count: usize| resolve(&steps[..count], object).map_or(&Value::Null, |path| path.get(object));
    // Istio holds the maps that a patch supplied in another Go type, and treats their keys differently.
    let is_in_supplied_map = |count: usize| {
        earlier
            .iter()
            .any(|other| other.value.as_ref().is_some_and(Value::is_object) && steps[..count].starts_with(&other.steps))
    };
    let is_index = |step: &String| bracketed(step).and_then(index).is_some();
    let starts_list = |at: usize| at > 0 && is_index(&steps[at]) && below(at).is_null() && !is_in_supplied_map(at - 1);
    let last = steps
        .len()
        .checked_sub(1)
        .filter(|_| steps.len() <= super::MOST_STEPS)?;

    let (problem, help) = if patch.has_odd_slashes {
        (
            "was applied as written, but istioctl cleans its path like a file's and drops a `/`",
            "avoid `//` and a final `/`",
        )
    } else if patch.value.is_none() && steps[last] == "[-1]" {
        (
            "deletes nothing, and makes istioctl crash",
            "select the item by its content",
        )
    } else if patch.value.is_none() {
        return None;
    } else if (0..steps.len()).any(starts_list) {
        (
            "started a list that was absent, where istioctl writes a map with the index as its key, which no cluster accepts",
            "end the path before the index, and give the whole list as the value",
        )
    } else if bracketed(&steps[last]).is_none() && below(steps.len()).is_array() && is_in_supplied_map(last) {
        (
            "replaced a list that an earlier patch supplied, where istioctl appends to it",
            "give the final list in the earlier patch",
        )
    } else {
        return None;
    };
    Some(Quirk { problem, help })
}
