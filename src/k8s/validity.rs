//! What the schema says of an object, as findings.

use crate::model::{Finding, Object, Problem, Purpose, code};
use crate::schema::Schema;

/// Overlays read a mistyped field as empty, so they must not repair an object that has one.
pub fn check_types(object: &Object) -> Result<(), Finding> {
    // A patch may hold directives such as `$patch: delete` where the object has none.
    if object.purpose == Purpose::Fragment {
        return Ok(());
    }
    refuse(object, Schema::of(object.value()).mistyped(object.value()))
}

/// The same for an overlay that depends on the `spec` alone.
pub fn check_spec(object: &Object) -> Result<(), Finding> {
    refuse(object, Schema::of(object.value()).mistyped_in_spec(object.value()))
}

fn refuse(object: &Object, mistyped: Option<Problem>) -> Result<(), Finding> {
    mistyped.map_or(Ok(()), |problem| Err(problem.into_finding(code::WRONG_TYPE, object)))
}
