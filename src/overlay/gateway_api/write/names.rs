//! Names for new objects, which no other object of the kind has.

use std::collections::{HashMap, HashSet};

use super::home::numbered;
use crate::model::Object;

const LONGEST: usize = 253;

/// A kind, a namespace and a name.
type Key = (String, String, String);

pub struct Names {
    taken: HashSet<Key>,
    /// For each wanted name, how many of its numbered forms have been tried.
    tried: HashMap<Key, usize>,
}

impl Names {
    pub fn besides(objects: &[Object]) -> Self {
        let key = |object: &Object| {
            (
                object.kind().to_owned(),
                object.namespace().to_owned(),
                object.name().to_owned(),
            )
        };
        Self {
            taken: objects.iter().map(key).collect(),
            tried: HashMap::new(),
        }
    }

    /// The wanted name, or else the first free one with a number after it.
    pub fn take(&mut self, kind: &str, namespace: &str, wanted: &str) -> String {
        let key = |name: &str| (kind.to_owned(), namespace.to_owned(), name.to_owned());
        let tried = self.tried.entry(key(wanted)).or_default();
        loop {
            let name = numbered(wanted, *tried);
            *tried += 1;
            if self.taken.insert(key(&name)) {
                return name;
            }
        }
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

    #[test]
    fn names_stay_apart_and_valid_at_the_longest() {
        let (mut names, long) = (Names::besides(&[]), format!("{}.bb", "a".repeat(250)));
        let taken: Vec<String> = (0..3).map(|_| names.take("HTTPRoute", "shop", &long)).collect();
        assert_eq!(taken.iter().collect::<HashSet<_>>().len(), 3);
        assert!(taken.iter().all(|name| is_dns_subdomain(name)), "{taken:?}");
        assert_eq!(names.take("HTTPRoute", "blog", &long), long);
    }
}
