//! What the conversion of each kind is given.

use crate::engine::Draft;
use crate::model::{Finding, Version};

/// One object on its way to a new version.
pub struct Conversion<'a> {
    pub draft: &'a mut Draft,
    pub from: &'a str,
    pub to: &'static str,
    pub cluster: Version,
    /// False for a kustomize patch, which must gain no defaults.
    pub is_whole: bool,
    /// The old defaults are written out, where the new version has others.
    pub keeps_defaults: bool,
    /// A webhook that a later overlay of this run brings up to date.
    pub upgraded_webhook: Option<&'static str>,
    pub findings: Vec<Finding>,
}
