//! Generated documents with the oddities on which readers differ. Only kubectl can say what these mean.

use fastrand::Rng;

use super::generate::pick;

const ODD_BREAKS: [&str; 9] = [
    "\r",
    "\r\r\n",
    "\u{85}",
    "\u{2028}",
    "\u{2029}",
    "\u{85}\n",
    "\u{2028}\n",
    " \u{2028}\r\n",
    "\n\u{2029}",
];
const TAB_LINES: [&str; 5] = ["\t\n", " \t\n", "   \t\n", "         \t \n", "         \t# tab\n"];
const IN_JSON_STRINGS: [&str; 9] = [
    r"\/",
    r"\ud83d\ude00",
    r"\ud83d",
    r"\u0000\b\f",
    "\u{7f}",
    "\u{85}",
    "\u{92}",
    " \u{2028} ",
    "\u{ffff}",
];

/// The text with up to three oddities.
pub fn untidy(rng: &mut Rng, text: &str) -> String {
    let mut text = text.to_owned();
    let is_json = text.starts_with('{');
    for _ in 0..rng.usize(1..4) {
        let (old, new) = match (is_json, rng.usize(..8)) {
            (true, 0) => (
                "\"key",
                format!("\"{}key", "k".repeat(pick(rng, &[1014, 1016, 1017, 1018, 1019, 1100]))),
            ),
            (true, 1) => ("\":", format!("\"{}:", pick(rng, &["\n", "\r", "\t"]))),
            (true, _) => ("\"key", format!("\"{}key", pick(rng, &IN_JSON_STRINGS))),
            (false, 0) => (
                "<<:",
                pick(rng, &["!!merge <<:", "!!merge '<<':", "! <<:", "!!str <<:"]).to_owned(),
            ),
            (false, 1..=3) => ("\n", pick(rng, &ODD_BREAKS).to_owned()),
            (false, 4) => (
                " ",
                format!("{}{}", pick(rng, &ODD_BREAKS), " ".repeat(pick(rng, &[0, 12]))),
            ),
            (false, 5) => ("\n ", "\n\t".to_owned()),
            (false, _) => ("\n", format!("\n{}", pick(rng, &TAB_LINES))),
        };
        let places: Vec<usize> = text.match_indices(old).map(|(at, _)| at).collect();
        if let Some(at) = rng.choice(places) {
            text.replace_range(at..at + old.len(), &new);
        }
    }
    text
}
