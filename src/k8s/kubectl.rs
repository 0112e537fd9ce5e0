//! The kubectl commands that several findings suggest.

use crate::model::Object;
use crate::wording::Command;

pub fn delete(resource: &str, object: &Object) -> Command {
    Command::new("kubectl delete")
        .operand(resource)
        .operand(object.name())
        .option_if("-n", object.known_namespace())
}
