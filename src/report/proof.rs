//! The values with which each chart was rendered, as a result holds only for those.

use serde::Serialize;

use crate::wording::{listed_up_to, plural};

const NAMED: usize = 5;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Proof {
    /// Its folder.
    pub chart: String,
    /// Whether it renders with its defaults alone.
    pub defaults: bool,
    pub values: Vec<String>,
    /// For each set of values that lbfix made up, the keys that it sets.
    pub made_up: Vec<Vec<String>>,
}

/// A sentence to follow another, or nothing if no chart was rendered.
pub fn describe(proofs: &[Proof], has_changes: bool, quote: fn(&str) -> String) -> String {
    let files = proofs.iter().flat_map(|proof| &proof.values);
    let with_defaults = proofs.iter().filter(|proof| proof.defaults).count();
    let defaults = match proofs.len() {
        0 => return String::new(),
        1 => "the default values".to_owned(),
        _ => format!("the default values of {}", plural(with_defaults, "chart")),
    };
    let all: Vec<String> = (with_defaults > 0)
        .then_some(defaults)
        .into_iter()
        .chain(files.map(|file| quote(file)))
        .collect();
    let values = listed_up_to(NAMED, all.iter());
    let made_up = match proofs.iter().map(|proof| proof.made_up.len()).sum() {
        0 => String::new(),
        sets => format!(", and with {} of made-up values", plural(sets, "set")),
    };
    format!(
        ". {} with {values}{made_up}",
        if has_changes { "Proven" } else { "Rendered" }
    )
}
