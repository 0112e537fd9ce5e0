//! The kubectl commands that several findings suggest.

use crate::model::{Command, Object};

pub fn delete(resource: &str, object: &Object) -> Command {
    Command::new("kubectl delete")
        .operand(resource)
        .operand(object.name())
        .option_if("-n", object.known_namespace())
}
