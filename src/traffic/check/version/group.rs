//! A kind under the API group of a related project, which has no such kind.

use crate::model::{Finding, Object, code};
use crate::traffic::facts::facts;

pub fn check(object: &Object) -> Option<Finding> {
    let (group, kind) = (object.group(), object.kind());
    let mut all = facts().misplaced_kinds.iter();
    let known = all.find(|known| known.group == group && known.kinds.iter().any(|own| own == kind))?;
    let message = format!("the group {group} has no kind {kind}, so applying it fails with \"no matches for kind\"");
    let finding = object.finding(code::TRAFFIC_API_VERSION, "apiVersion", message);
    Some(finding.help(format!("write `apiVersion: {}`", known.instead)))
}
