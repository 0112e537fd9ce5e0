//! Refuses a fix that would break the chart under values that the proof does not see.

mod choices;
mod flags;
mod idle;
mod readers;

use serde_json::Value;

use super::coverage::Coverage;
use super::edit::{Obstacle, TemplateEdit};
use super::render::RenderedObject;
use crate::sources::difference::between;
use crate::sources::pipe::{PipedChange, only_migrates};
pub use flags::flag_lists;
pub use idle::{idle_nodes, path_of};

/// `fixed` says what the overlays would make of the object, had it rendered as another value.
pub fn check(
    coverage: &Coverage,
    object: &RenderedObject,
    change: &PipedChange,
    edits: &[TemplateEdit],
    fixed: &dyn Fn(Value) -> Value,
) -> Result<(), Obstacle> {
    if change.after.is_null() {
        return Ok(());
    }
    let differences = between(&object.value, &change.after);
    let changes = |key: &'static str| differences.iter().any(|(_, path)| *path == key.into());
    let changes_header = changes("apiVersion") || changes("kind");
    if changes_header {
        idle::check(coverage, object, change, &differences, edits)?;
    }
    if differences.iter().all(|(_, path)| *path == "apiVersion".into()) {
        return Ok(());
    }
    if changes_header {
        choices::check(coverage, object, change)?;
    }
    if !only_migrates(&change.reasons) {
        flags::check(coverage, object, change, fixed)?;
    }
    readers::check(coverage, object, edits)
}
