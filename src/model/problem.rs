//! What is wrong, as told by code that does not know the object or the finding's code.

use super::{Code, Finding, Object, Path, Severity};

/// The caller that knows the rest makes a [`Finding`] of it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Problem {
    /// The root, if the problem has no field of its own.
    pub field: Path,
    pub message: String,
    /// The way out.
    pub help: String,
    /// None for the usual severity of the finding's code.
    pub severity: Option<Severity>,
}

impl Problem {
    pub fn new(message: impl Into<String>) -> Self {
        Self {
            message: message.into(),
            ..Self::default()
        }
    }

    pub fn at(mut self, field: impl Into<Path>) -> Self {
        self.field = field.into();
        self
    }

    pub fn help(mut self, help: impl Into<String>) -> Self {
        self.help = help.into();
        self
    }

    pub fn with_severity(mut self, severity: Severity) -> Self {
        self.severity = Some(severity);
        self
    }

    pub fn into_finding(self, code: Code, object: &Object) -> Finding {
        let severity = self.severity.unwrap_or(code.severity);
        object
            .finding(code, self.field, self.message)
            .help(self.help)
            .with_severity(severity)
    }
}
