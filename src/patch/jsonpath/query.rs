//! An RFC 9535 query: checked when it is read, and answered as field paths.

use serde_json::Value;
use serde_json_path::{JsonPath, PathElement};

use super::segment::{self, Segment};
use crate::model::{Path, Step};

/// The parser backtracks, so its time grows exponentially with nesting.
const MAX_NESTING: usize = 8;
const EXAMPLE: &str = "write it like `$.spec.ports[?@.name=='http'].port`; a key with a `-`, `.` or `/` needs brackets, as in `['my-app']`";

pub struct Query {
    pub segments: Vec<Segment>,
    parsed: JsonPath,
}

impl Query {
    /// The error is what is wrong, continuing a sentence about the query, and the way out.
    pub fn parse(text: &str) -> Result<Self, (String, &'static str)> {
        let Some(rest) = text.strip_prefix('$') else {
            return Err(("must start with `$`".to_owned(), EXAMPLE));
        };
        let tokens = segment::tokens(rest);
        if tokens.iter().any(|token| token.depth > MAX_NESTING) {
            let problem = format!("nests brackets deeper than the limit of {MAX_NESTING}");
            return Err((problem, "split it over several entries"));
        }
        let parsed = JsonPath::parse(text).map_err(|error| {
            let place = text[..text.floor_char_boundary(error.position())].chars().count() + 1;
            (
                format!(
                    "is not valid JSONPath: it stops making sense at character {place} ({})",
                    error.message()
                ),
                EXAMPLE,
            )
        })?;
        // The RFC lets a broken pattern match nothing, which a `delete` would pass over in silence.
        if let Some(pattern) = segment::patterns(&tokens).find(|pattern| regex::Regex::new(pattern).is_err()) {
            return Err((
                format!("has the invalid regular expression {pattern:?}"),
                "for any text write `.*`",
            ));
        }
        Ok(Self {
            segments: segment::segments(&tokens),
            parsed,
        })
    }

    /// The query made of these segments, which come from valid ones.
    pub fn of<'s>(segments: impl Iterator<Item = &'s str>) -> Option<Self> {
        Self::parse(&format!("${}", segments.collect::<String>())).ok()
    }

    /// The matches, sorted, each once however often the query reaches it.
    pub fn select(&self, root: &Value) -> Vec<Path> {
        let step = |element: &PathElement| match element {
            PathElement::Name(name) => Step::key(name),
            PathElement::Index(index) => Step::Index(*index),
        };
        let matches = self.parsed.query_located(root);
        let mut paths: Vec<Path> = matches
            .locations()
            .map(|location| Path(location.iter().map(step).collect()))
            .collect();
        paths.sort_unstable();
        paths.dedup();
        paths
    }
}
