//! Release numbers as clusters and image tags spell them.

use std::fmt;
use std::str::FromStr;

use serde::Deserialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "String")]
pub struct Version {
    pub major: u32,
    pub minor: u32,
    pub patch: u32,
}

impl Version {
    pub const fn new(major: u32, minor: u32, patch: u32) -> Self {
        Self { major, minor, patch }
    }

    pub const fn kubernetes(minor: u32) -> Self {
        Self::new(1, minor, 0)
    }

    /// The release line, as in `1.34`.
    pub fn line(self) -> String {
        format!("{}.{}", self.major, self.minor)
    }

    pub fn without_patch(self) -> Self {
        Self { patch: 0, ..self }
    }

    /// Whether `from <= self < before`; a missing bound does not limit.
    pub fn is_within(self, from: Option<Self>, before: Option<Self>) -> bool {
        from.is_none_or(|from| self >= from) && before.is_none_or(|before| self < before)
    }
}

/// Not semver: the patch number is optional, and `v1.29.4-eks-036c24b` is no pre-release of 1.29.4.
impl FromStr for Version {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let core = text
            .strip_prefix('v')
            .unwrap_or(text)
            .split(['-', '+', '_'])
            .next()
            .unwrap_or_default();
        match core
            .split('.')
            .map(str::parse)
            .collect::<Result<Vec<u32>, _>>()
            .as_deref()
        {
            Ok(&[major, minor]) => Ok(Self::new(major, minor, 0)),
            Ok(&[major, minor, patch]) => Ok(Self::new(major, minor, patch)),
            _ => Err(format!("{text:?} is not a version such as \"1.34\" or \"v1.34.2\"")),
        }
    }
}

impl TryFrom<String> for Version {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl fmt::Display for Version {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}.{}.{}", self.major, self.minor, self.patch)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_cluster_versions_and_tags() {
        assert_eq!("v1.29.4-eks-036c24b".parse(), Ok(Version::new(1, 29, 4)));
        assert_eq!("1.30+".parse(), Ok(Version::new(1, 30, 0)));
        for text in ["v3", "latest", "", "1.x", "1.2.3.4"] {
            assert!(text.parse::<Version>().is_err(), "{text}");
        }
    }
}
