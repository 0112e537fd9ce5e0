//! The known name that an unknown one was probably meant to be.

use std::collections::HashMap;

/// The way out for an unknown name: the nearest known one, or else all of them.
pub fn did_you_mean<'a>(unknown: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let known: Vec<&str> = known.into_iter().collect();
    let likeness = |name: &&str| strsim::jaro_winkler(&unknown.to_lowercase(), &name.to_lowercase());
    match known.iter().copied().max_by(|a, b| likeness(a).total_cmp(&likeness(b))) {
        Some(nearest) if likeness(&nearest) > 0.75 || known.len() > 20 => format!("did you mean `{nearest}`?"),
        Some(_) => format!("use one of: {}", known.join(", ")),
        None => "remove it".to_owned(),
    }
}

/// Finds a name one typing slip away without comparing every pair:
/// two such names are equal once at most one letter is dropped from each.
#[derive(Default)]
pub struct NearMisses(HashMap<String, String>);

impl NearMisses {
    /// Short names such as `alb` and `nlb` differ on purpose; very long ones are not Kubernetes names.
    const LENGTHS: std::ops::RangeInclusive<usize> = 5..=253;

    pub fn insert(&mut self, name: &str) {
        for variant in Self::variants(name) {
            self.0.entry(variant).or_insert_with(|| name.to_owned());
        }
    }

    pub fn find(&self, name: &str) -> Option<&str> {
        // `web-1` and `web-2`, or `web-a` and `web-b`, are siblings.
        let stem = |name: &str| {
            let letters = name.replace(|c: char| c.is_ascii_digit(), "");
            letters
                .split('-')
                .filter(|word| word.len() > 1)
                .collect::<Vec<_>>()
                .join("-")
        };
        let is_slip = |known: &&str| {
            strsim::osa_distance(&known.to_lowercase(), &name.to_lowercase()) <= 1 && stem(known) != stem(name)
        };
        Self::variants(name)
            .filter_map(|variant| self.0.get(&variant).map(String::as_str))
            .find(is_slip)
    }

    fn variants(name: &str) -> impl Iterator<Item = String> {
        let name = name.to_ascii_lowercase();
        let count = if name.is_ascii() && Self::LENGTHS.contains(&name.len()) {
            name.len() + 1
        } else {
            0
        };
        (0..count).map(move |at| [&name[..at], name.get(at + 1..).unwrap_or_default()].concat())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slip_is_near_and_a_sibling_is_not() {
        let mut names = NearMisses::default();
        ["edge-public", "nginx", "nginx-internal", "cart-v1", "zone-a", "alb"]
            .iter()
            .for_each(|name| names.insert(name));
        for (name, near) in [
            ("edge-pubilc", "edge-public"),
            ("ngnix", "nginx"),
            ("Nginx", "nginx"),
            ("nginxx", "nginx"),
        ] {
            assert_eq!(names.find(name), Some(near));
        }
        for name in ["nginx", "nginx-external", "cart-v2", "zone-b", "nlb", "nginx2"] {
            assert_eq!(names.find(name), None, "{name}");
        }
    }
}
