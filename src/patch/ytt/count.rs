//! How many matches a node of the overlay must have.

use std::fmt;

use serde_json::Value;

use crate::wording::listed;

#[derive(Clone, Copy, Debug)]
enum Bound {
    Exactly(u64),
    AtLeast(u64),
}

/// Numbers of matches, of which any may hold.
#[derive(Clone, Debug)]
pub struct Count(Vec<Bound>);

impl Count {
    /// Reads `N`, `"N+"` or a list of these.
    pub fn read(value: &Value) -> Option<Self> {
        let bound = |value: &Value| match value {
            Value::String(text) => text.strip_suffix('+')?.parse().ok().map(Bound::AtLeast),
            _ => value.as_u64().map(Bound::Exactly),
        };
        let values = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
        values
            .iter()
            .map(bound)
            .collect::<Option<Vec<_>>>()
            .filter(|bounds| !bounds.is_empty())
            .map(Self)
    }

    fn allows(&self, found: usize) -> bool {
        self.0.iter().any(|bound| match *bound {
            Bound::Exactly(number) => found as u64 == number,
            Bound::AtLeast(number) => found as u64 >= number,
        })
    }
}

impl fmt::Display for Count {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let spelled = self.0.iter().map(|bound| match bound {
            Bound::Exactly(number) => number.to_string(),
            Bound::AtLeast(number) => format!("at least {number}"),
        });
        let is_one = matches!(self.0[..], [Bound::Exactly(1) | Bound::AtLeast(1)]);
        write!(
            out,
            "{} {}",
            spelled.collect::<Vec<_>>().join(" or "),
            if is_one { "match" } else { "matches" }
        )
    }
}

/// The counting arguments of `match` or `match-child-defaults`.
#[derive(Clone, Debug, Default)]
pub struct Expectation {
    pub expects: Option<Count>,
    pub missing_ok: Option<bool>,
    pub when: Option<Count>,
}

pub enum CountVerdict {
    Met,
    /// A `when` does not hold.
    Skip,
    Missed(Count),
    /// The arguments that exclude each other.
    Conflict(String),
}

impl Expectation {
    /// A nearer value of the same name wins; one of another name is added.
    pub fn over(&self, inherited: &Self) -> Self {
        Self {
            expects: self.expects.as_ref().or(inherited.expects.as_ref()).cloned(),
            missing_ok: self.missing_ok.or(inherited.missing_ok),
            when: self.when.as_ref().or(inherited.when.as_ref()).cloned(),
        }
    }

    pub fn judge(self, found: usize) -> CountVerdict {
        let count = match (self.expects, self.missing_ok, self.when) {
            (None, None, Some(when)) => {
                return if when.allows(found) {
                    CountVerdict::Met
                } else {
                    CountVerdict::Skip
                };
            }
            (Some(expects), None, None) => expects,
            (None, Some(true), None) => Count(vec![Bound::Exactly(0), Bound::Exactly(1)]),
            (None, _, None) => Count(vec![Bound::Exactly(1)]),
            (expects, missing_ok, when) => {
                let given = [
                    expects.map(|_| "`expects`"),
                    missing_ok.map(|_| "`missing_ok`"),
                    when.map(|_| "`when`"),
                ];
                return CountVerdict::Conflict(listed(given.into_iter().flatten()));
            }
        };
        if count.allows(found) {
            CountVerdict::Met
        } else {
            CountVerdict::Missed(count)
        }
    }
}
