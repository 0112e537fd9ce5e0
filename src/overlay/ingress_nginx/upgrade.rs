//! What the parts of an upgrade share.

use crate::controllers::controller::Controller;
use crate::k8s::view::Container;
use crate::model::{Code, Finding, Path, Version};

/// One controller on its way from one release to another.
pub struct Upgrade {
    pub controller: Controller,
    /// None if the image does not tell.
    pub from: Option<Version>,
    pub to: Version,
}

impl Upgrade {
    /// Whether something that changed in this release is new to the controller.
    pub fn crosses(&self, release: Version) -> bool {
        self.from.is_some_and(|from| from < release) && self.to >= release
    }

    pub fn finding(&self, code: Code, field: impl Into<Path>, message: impl Into<String>) -> Finding {
        self.controller.workload.finding(code, field, message)
    }

    pub fn container(&self) -> Container<'_> {
        self.controller.container()
    }
}

pub struct NewFlag {
    pub flag: String,
    /// Follows the flag's name in the report.
    pub purpose: &'static str,
}

impl NewFlag {
    pub fn new(flag: impl Into<String>, purpose: &'static str) -> Self {
        Self {
            flag: flag.into(),
            purpose,
        }
    }
}
