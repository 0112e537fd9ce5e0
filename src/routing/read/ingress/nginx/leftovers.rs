//! The annotations of ingress-nginx that no feature has taken.

use super::reader::AnnotationReader;
use crate::controllers::nginx::annotations::{self, KeyPurpose, is_off};
use crate::routing::kind;
use crate::wording::listed;

pub fn read(reader: &mut AnnotationReader) {
    let leftovers = std::mem::take(&mut reader.untaken);
    let facts = annotations::facts();
    let (mut tuning, mut retired) = (Vec::new(), Vec::new());
    for (&name, &value) in &leftovers {
        let purpose = facts.annotations.of(name);
        let is_moot = |head: &str| leftovers.contains_key(head) || reader.peek(head).is_none_or(is_off);
        let is_idle = is_off(value) && matches!(purpose, KeyPurpose::Guards | KeyPurpose::Routes);
        if purpose != KeyPurpose::Unknown && (is_idle || facts.head_of(name).is_some_and(is_moot)) {
            continue;
        }
        match purpose {
            KeyPurpose::Guards | KeyPurpose::Routes => reader.unread(name, no_equivalent(name, purpose), ""),
            KeyPurpose::Tunes => tuning.push(name),
            KeyPurpose::Retired => retired.push(name),
            KeyPurpose::Unknown => {
                let help = facts
                    .annotations
                    .near(name)
                    .map(|known| format!("did you mean `{known}`?"));
                let message = format!("lbfix does not know {name}, and ingress-nginx 1.15 ignores it");
                reader.unread(name, message, help.as_deref().unwrap_or("remove it"));
            }
        }
    }
    if let Some(first) = tuning.first() {
        let message = format!("the implementation's defaults take the place of {}", listed(&tuning));
        reader.note(kind::NOT_CARRIED, first, message, "if a value matters, set it there");
    }
    if let Some(first) = retired.first() {
        let message = format!(
            "nothing is carried for {}, which only old releases of ingress-nginx read",
            listed(&retired)
        );
        reader.note(
            kind::NOT_CARRIED,
            first,
            message,
            "on such a release, check what depends on it",
        );
    }
}

pub fn no_equivalent(name: &str, purpose: KeyPurpose) -> String {
    match purpose {
        _ if name.ends_with("-snippet") => format!("{name} is nginx configuration, which may guard or route anything"),
        KeyPurpose::Guards => format!("{name} guards access, and no route can carry it"),
        _ => format!("{name} changes what requests get, and no route can carry it"),
    }
}
