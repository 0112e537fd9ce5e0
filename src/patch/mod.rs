//! The patch languages, each from value to value.

pub mod ini;
pub mod istio;
pub mod json;
pub mod jsonpath;
pub mod merge;
pub mod size;
pub mod source;
pub mod strategic;
pub mod wording;
pub mod ytt;
