//! Names for new objects, which no other object of the kind has.

use std::collections::{HashMap, HashSet};

use crate::model::Object;
use crate::overlay::gateway_api::emit::{EXTENSIONS, Emitter};

const LONGEST: usize = 253;

/// A kind, and what tells one object of it from another.
type ObjectKey = (String, String);

pub struct FreeNames<'e> {
    emitter: &'e dyn Emitter,
    taken: HashSet<ObjectKey>,
    /// For each wanted name, how many of its numbered forms have been tried.
    tried: HashMap<ObjectKey, usize>,
}

impl<'e> FreeNames<'e> {
    pub fn besides(emitter: &'e dyn Emitter, objects: &[Object]) -> Self {
        let mut names = Self {
            emitter,
            taken: HashSet::new(),
            tried: HashMap::new(),
        };
        names.taken = objects
            .iter()
            .map(|object| names.key(object.kind(), object.namespace(), object.name()))
            .collect();
        names
    }

    fn key(&self, kind: &str, namespace: &str, name: &str) -> ObjectKey {
        let key = if EXTENSIONS.iter().any(|own| own.name == kind) {
            self.emitter.extension_key(namespace, name)
        } else {
            format!("{namespace}/{name}")
        };
        (kind.to_owned(), key)
    }

    /// The wanted name, or else the first free one with a number after it.
    pub fn take(&mut self, kind: &str, namespace: &str, wanted: &str) -> String {
        loop {
            let tried = self.tried.entry(self.key(kind, namespace, wanted)).or_default();
            let name = numbered(wanted, *tried);
            *tried += 1;
            if self.taken.insert(self.key(kind, namespace, &name)) {
                return name;
            }
        }
    }
}

/// `gateway`, `gateway-2`, and so on.
pub fn numbered(name: &str, index: usize) -> String {
    if index == 0 {
        name.to_owned()
    } else {
        with_suffix(name, &format!("-{}", index + 1))
    }
}

/// The name is cut short if the suffix would not fit.
pub fn with_suffix(name: &str, suffix: &str) -> String {
    let start: String = name.chars().take(LONGEST.saturating_sub(suffix.len())).collect();
    format!("{}{suffix}", start.trim_end_matches(['-', '.']))
}

/// A hostname as part of a name.
pub fn slug(hostname: &str) -> String {
    let text = hostname.to_lowercase().replace('*', "wildcard");
    let words: Vec<&str> = text
        .split(|c: char| !c.is_ascii_alphanumeric())
        .filter(|word| !word.is_empty())
        .collect();
    words.join("-")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::k8s::names::is_dns_subdomain;
    use crate::overlay::gateway_api::emit::StandardEmitter;
    use crate::routing::read::gateway::profile::Profile;

    #[test]
    fn names_stay_apart_and_valid_at_the_longest() {
        let emitter = StandardEmitter(Profile::unknown());
        let (mut names, long) = (FreeNames::besides(&emitter, &[]), format!("{}.bb", "a".repeat(250)));
        let taken: Vec<String> = (0..3).map(|_| names.take("HTTPRoute", "shop", &long)).collect();
        assert_eq!(taken.iter().collect::<HashSet<_>>().len(), 3);
        assert!(taken.iter().all(|name| is_dns_subdomain(name)), "{taken:?}");
        assert_eq!(names.take("HTTPRoute", "blog", &long), long);
    }
}
