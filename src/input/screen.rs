//! Tells manifests from the other files that a repository holds.

use super::Origin;
use super::classify::{Classified, is_encrypted};
use super::kustomization::FileRole;
use super::read::ClassifiedFile;
use crate::model::{Fields, Finding, Location, code};
use crate::yaml::split::Piece;
use crate::yaml::{Cause, SyntaxError};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum WhyLeftAlone {
    Encrypted,
    Template,
    GeneratorData,
    Instructions,
    FunctionInput,
    Excluded,
    LinkOut,
    BrokenKustomization,
    NoManifests,
}

impl WhyLeftAlone {
    pub fn description(self) -> &'static str {
        match self {
            Self::Encrypted => "encrypted with SOPS, whose MAC an edit would break",
            Self::Template => "templates",
            Self::GeneratorData => "data of a kustomize generator",
            Self::Instructions => "patches and configs for kustomize, which are no manifests to print",
            Self::FunctionInput => "a KRM function's input",
            Self::Excluded => "excluded",
            Self::LinkOut => "links out of the repository",
            Self::BrokenKustomization => "kustomizations that are not YAML",
            Self::NoManifests => "no Kubernetes objects",
        }
    }
}

/// Whether the bytes spell `apiVersion` and `kind`, in UTF-8 or UTF-16. If not, they need no parsing.
pub fn mentions_an_object(bytes: &[u8]) -> bool {
    let text = String::from_utf8_lossy(bytes);
    let text = if text.contains('\0') {
        text.replace('\0', "").into()
    } else {
        text
    };
    text.contains("apiVersion") && text.contains("kind")
}

/// Whether a document failed to parse because it is a template of some kind.
pub fn is_template(document: &str, error: &SyntaxError) -> bool {
    let is_action = |line: &str| {
        ["{{", "{%", "<%", "%{", "${"]
            .iter()
            .any(|open| line.trim_start().starts_with(open))
    };
    error.cause == Cause::Template || (error.cause == Cause::Syntax && document.lines().any(is_action))
}

/// Why a file found in a folder is none of lbfix's business.
pub fn parsed(file: &ClassifiedFile, role: Option<FileRole>) -> Option<WhyLeftAlone> {
    let mut contents = file.documents.iter().map(|document| &document.content);
    let values = contents.clone().map(Classified::shell);
    let is_object =
        |content: &Classified| matches!(content, Classified::Object(..)) || content.shell().is_kubernetes_object();
    let is_ytt = || {
        file.text
            .lines()
            .any(|line| line.starts_with("#@") || line.contains(" #@ "))
    };
    match file.origin {
        Origin::Named => None,
        Origin::Nearby => Some(WhyLeftAlone::NoManifests),
        _ if values.clone().any(is_encrypted) => Some(WhyLeftAlone::Encrypted),
        _ if file.text.contains("#@") && is_ytt() => Some(WhyLeftAlone::Template),
        _ if role == Some(FileRole::Data) => Some(WhyLeftAlone::GeneratorData),
        // Its functionConfig would otherwise steer the whole run.
        _ if values.clone().any(|value| value["kind"] == "ResourceList") => Some(WhyLeftAlone::FunctionInput),
        _ if super::KustomizationFile::is_named_so(&file.name) => Some(WhyLeftAlone::NoManifests),
        _ => (!contents.any(is_object)).then_some(WhyLeftAlone::NoManifests),
    }
}

/// kubectl cuts a stream at a `---` that follows a line feed, or between JSON values if it has nothing else.
pub fn unseparated(file: &ClassifiedFile) -> Option<Finding> {
    let mut pieces = file.documents.iter().map(|document| &document.piece);
    let has_marker = |piece: &Piece| file.text[piece.start..].starts_with("---");
    let marker = pieces.clone().find(|piece| has_marker(piece))?;
    let (line, message, help) = if file.encoding.has_no_line_feeds() {
        let message = "its lines end in carriage returns alone, so kubectl does not see its `---` as a separator";
        (marker.line - 1, message, "save the file with line feeds")
    } else {
        let second = pieces.find(|piece| piece.in_json_sequence && piece.start > 0 && !has_marker(piece))?;
        let message =
            "in a stream with `---` lines, kubectl cannot read JSON objects that follow each other without one";
        (second.line, message, "put a `---` line before each object")
    };
    let location = Location {
        file: file.name.clone(),
        line: line.max(1),
        ..Location::default()
    };
    Some(
        Finding::new(code::UNSEPARATED_DOCUMENTS, message)
            .help(help)
            .located(location),
    )
}
