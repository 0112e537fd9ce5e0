//! What lbfix has to say: what, where, why it matters and what to do.

use std::fmt;

use serde_json::Value;

use super::{Code, Header, Id, Path, code};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Severity {
    Note,
    Warning,
    Error,
}

impl Severity {
    pub fn name(self) -> &'static str {
        match self {
            Self::Note => "note",
            Self::Warning => "warning",
            Self::Error => "error",
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct ObjectName {
    pub api_version: String,
    pub kind: String,
    /// As the object states it.
    pub namespace: String,
    pub name: String,
}

impl ObjectName {
    pub fn of(object: &Value) -> Self {
        Self::from(&Header::of(object))
    }
}

impl From<&Header> for ObjectName {
    fn from(header: &Header) -> Self {
        Self {
            api_version: header.api_version().to_owned(),
            kind: header.kind().to_owned(),
            namespace: header.namespace().to_owned(),
            name: header.name().to_owned(),
        }
    }
}

impl fmt::Display for ObjectName {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.namespace.as_str(), self.name.as_str()) {
            (_, "") => write!(out, "{}", self.kind),
            ("", name) => write!(out, "{} {name}", self.kind),
            (namespace, name) => write!(out, "{} {namespace}/{name}", self.kind),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Location {
    pub file: String,
    /// From 1; zero when only the file is known.
    pub line: usize,
    pub column: usize,
    /// The line's text, and the bytes of it to underline.
    pub excerpt: Option<(String, std::ops::Range<usize>)>,
    /// The template that Helm rendered this from. Lines still count in `file`.
    pub template: Option<String>,
}

impl fmt::Display for Location {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}", self.file)?;
        match (self.line, self.column) {
            (0, _) => Ok(()),
            (line, 0) => write!(out, ":{line}"),
            (line, column) => write!(out, ":{line}:{column}"),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Details {
    pub code: Code,
    pub severity: Severity,
    pub overlay: Option<&'static str>,
    pub object: Option<(Id, ObjectName)>,
    /// The field; once the finding is reported, under the name it has in the input.
    pub field: Path,
    pub message: String,
    pub help: String,
    /// Worked out from the object and field, unless the finding brings its own.
    pub location: Option<Location>,
    /// The document and field to work it out from instead, as when a patch wrote the object's field.
    pub written_at: Option<(Id, Path)>,
    /// The kustomizations in whose builds it was found, or the values file with which a chart showed it.
    pub builds: Vec<String>,
    /// All works as it is, so this fails no check: the fix is optional, or there is none and its object is switched off.
    pub is_harmless: bool,
    /// It fails a check, though others of its code do not.
    pub is_unfixed: bool,
    pub traffic: Option<Box<AffectedTraffic>>,
}

/// The requests that a finding about a move is about, for programs.
#[derive(Clone, Debug)]
pub struct AffectedTraffic {
    pub kind: &'static str,
    /// What the inventory counts it under, if it keeps the hosts in place.
    pub cause: Option<String>,
    pub hosts: Vec<String>,
    /// As the Ingresses list them. Empty for all of the hosts' paths.
    pub paths: Vec<String>,
    pub examples: Vec<ExampleRequest>,
}

#[derive(Clone, Debug)]
pub struct ExampleRequest {
    pub request: String,
    pub before: String,
    pub after: String,
}

/// Boxed, as it is the error of most results.
#[derive(Clone, Debug)]
pub struct Finding(Box<Details>);

impl Finding {
    pub fn new(code: Code, message: impl Into<String>) -> Self {
        Self(Box::new(Details {
            code,
            severity: code.severity,
            overlay: None,
            object: None,
            field: Path::default(),
            message: message.into(),
            help: String::new(),
            location: None,
            written_at: None,
            builds: Vec::new(),
            is_harmless: false,
            is_unfixed: false,
            traffic: None,
        }))
    }

    /// Where it stands in a report: the gravest last, but for those that sum the run up.
    pub fn rank(&self) -> (bool, Severity) {
        (code::CLOSING.contains(&self.code), self.severity)
    }

    pub fn fails_a_check(&self) -> bool {
        (self.is_unfixed || code::UNFIXED.contains(&self.code)) && self.severity > Severity::Note && !self.is_harmless
    }

    pub fn help(mut self, help: impl Into<String>) -> Self {
        self.0.help = help.into();
        self
    }

    pub fn with_severity(mut self, severity: Severity) -> Self {
        self.0.severity = severity;
        self
    }

    pub fn located(mut self, location: Location) -> Self {
        self.0.location = Some(location);
        self
    }

    pub fn in_file(self, file: &str) -> Self {
        self.located(Location {
            file: file.to_owned(),
            ..Location::default()
        })
    }

    pub fn written_at(mut self, place: (Id, Path)) -> Self {
        self.0.written_at = Some(place);
        self
    }

    pub fn id(&self) -> Option<Id> {
        self.object.as_ref().map(|(id, _)| *id)
    }

    /// The object and the message, as one sentence.
    pub fn headline(&self) -> String {
        self.object
            .as_ref()
            .map_or_else(|| self.message.clone(), |(_, name)| format!("{name}: {}", self.message))
    }
}

impl std::ops::Deref for Finding {
    type Target = Details;

    fn deref(&self) -> &Details {
        &self.0
    }
}

impl std::ops::DerefMut for Finding {
    fn deref_mut(&mut self) -> &mut Details {
        &mut self.0
    }
}
