//! The files of one chart and of its subcharts, as Helm would load them.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::sync::OnceLock;

use serde_json::Value;

use super::template::{ROOT, Template};
use crate::model::file_names::{file_name, joined};
use crate::model::{Finding, Location};
use crate::secrets::credentials;
use crate::yaml::encoding::Encoding;
use crate::yaml::split::split;
use crate::yaml::text::{LineIndex, next_line};
use crate::yaml::{self, Locator, Parsed};

pub const METADATA: &str = "Chart.yaml";
pub const VALUES: &str = "values.yaml";
/// Where a chart of the first format lists its subcharts.
pub const REQUIREMENTS: &str = "requirements.yaml";

/// A place in one of a chart's files.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Spot {
    pub file: usize,
    pub at: usize,
}

pub enum Content {
    Template(Template),
    /// Chart.yaml, requirements.yaml or values.yaml.
    Data(String, Parsed),
    /// Only Helm reads it.
    Opaque,
}

impl Content {
    fn text(&self) -> &str {
        match self {
            Self::Template(template) => &template.text,
            Self::Data(text, _) => text,
            Self::Opaque => "",
        }
    }
}

pub struct ChartFile {
    /// Below the chart's folder.
    pub path: String,
    /// As reports name it. That of the file itself, if a link leads to it.
    pub name: String,
    /// The folder of its subchart; empty for the chart itself.
    pub owner: String,
    pub bytes: Vec<u8>,
    pub encoding: Encoding,
    pub content: Content,
    /// Why it may not be edited.
    pub lock: Option<&'static str>,
    pub is_excluded: bool,
    pub lines: LineIndex,
    secret_parts: Vec<usize>,
    credentials: Vec<Range<usize>>,
}

impl ChartFile {
    pub fn new(path: String, name: String, owner: String, bytes: Vec<u8>) -> Self {
        let (content, encoding) = content_of(path_in(&owner, &path), &bytes);
        let secret_parts = if let Content::Template(template) = &content {
            secret_parts(template)
        } else {
            Vec::new()
        };
        let (lines, credentials) = (LineIndex::new(content.text()), credentials::in_source(content.text()));
        let (lock, is_excluded) = (None, false);
        Self {
            path,
            name,
            owner,
            bytes,
            encoding,
            content,
            lock,
            is_excluded,
            lines,
            secret_parts,
            credentials,
        }
    }

    pub fn text(&self) -> &str {
        self.content.text()
    }

    pub fn may_spell_secret(&self, at: usize) -> bool {
        self.template().is_none_or(|own| {
            self.secret_parts
                .binary_search(&own.outline.document_at(at).start)
                .is_ok()
        })
    }

    pub fn template(&self) -> Option<&Template> {
        if let Content::Template(template) = &self.content {
            Some(template)
        } else {
            None
        }
    }

    pub fn data(&self) -> Option<&Parsed> {
        if let Content::Data(_, parsed) = &self.content {
            Some(parsed)
        } else {
            None
        }
    }

    /// Whether it is a template, and holds more than helpers.
    pub fn is_rendered(&self) -> bool {
        self.template().is_some() && !file_name(&self.path).starts_with('_')
    }

    /// Whether Helm takes its output for manifests.
    pub fn is_manifest(&self) -> bool {
        self.is_rendered() && !self.path.ends_with("NOTES.txt")
    }
}

pub struct Chart {
    pub folder: String,
    pub files: Vec<ChartFile>,
    /// The file and branch of each `define` of a name. Subcharts often repeat one.
    defines: HashMap<String, Vec<(usize, usize)>>,
    numbers: HashMap<String, usize>,
    /// Set by the first render that is stopped at a limit, so that no other is waited for.
    pub past_a_limit: OnceLock<Finding>,
}

impl Chart {
    pub fn new(folder: &str, files: Vec<ChartFile>) -> Self {
        let mut defines = HashMap::<_, Vec<_>>::new();
        for (number, file) in files.iter().enumerate() {
            for (name, branch) in file.template().into_iter().flat_map(Template::defines) {
                defines.entry(name.to_owned()).or_default().push((number, branch));
            }
        }
        let numbers = files
            .iter()
            .enumerate()
            .map(|(number, file)| (file.path.clone(), number))
            .collect();
        Self {
            folder: folder.to_owned(),
            files,
            defines,
            numbers,
            past_a_limit: OnceLock::new(),
        }
    }

    pub fn number_of(&self, path: &str) -> Option<usize> {
        self.numbers.get(path).copied()
    }

    pub fn template(&self, file: usize) -> Option<&Template> {
        self.files.get(file)?.template()
    }

    pub fn templates(&self) -> impl Iterator<Item = (usize, &Template)> {
        self.files
            .iter()
            .enumerate()
            .filter_map(|(number, file)| Some((number, file.template()?)))
    }

    pub fn defines(&self, name: &str) -> &[(usize, usize)] {
        self.defines.get(name).map_or(&[], Vec::as_slice)
    }

    /// The Chart.yaml of the chart, or of the subchart in this folder.
    pub fn metadata(&self, owner: &str) -> &Value {
        self.data(owner, METADATA)
    }

    pub fn data(&self, owner: &str, name: &str) -> &Value {
        let file = self
            .number_of(&joined(owner, name))
            .and_then(|file| self.files[file].data());
        file.map_or(&Value::Null, |parsed| &parsed.value)
    }

    /// Whether it lies in a helper or in values, which several objects may read.
    pub fn is_shared(&self, spot: Spot) -> bool {
        self.template(spot.file)
            .is_none_or(|own| own.define_of(own.branch_at(spot.at)) != ROOT)
    }

    /// For a finding about the chart as a whole.
    pub fn metadata_name(&self) -> String {
        joined(&self.folder, METADATA)
    }

    /// The line is shown unless it may hold a secret, as any line of values may.
    pub fn locate(&self, file: usize, span: Range<usize>) -> Location {
        let file = &self.files[file];
        let (number, start) = file.lines.line(span.start);
        let line = &file.text()[start..next_line(file.text(), start)];
        let has_credential = file
            .credentials
            .iter()
            .any(|range| (start..start + line.len()).contains(&range.start));
        let is_shown = !file.may_spell_secret(span.start) && !has_credential;
        Locator::new(&file.name, line, number + 1)
            .locate(span.start - start..span.end - start, is_shown.then_some(0..line.len()))
    }

    /// A library chart renders nothing.
    pub fn is_library(&self) -> bool {
        self.metadata("")["type"] == "library"
    }

    /// From a spot to the end of its line.
    pub fn locate_spot(&self, spot: Spot) -> Location {
        self.locate(spot.file, spot.at..usize::MAX)
    }
}

/// Where each part of a template starts that may hold a Secret's values.
fn secret_parts(template: &Template) -> Vec<usize> {
    let has_values = |text: &str| text.lines().any(|line| line.trim_start().starts_with("data:"));
    let spells_secret = |text: &str| text.contains("stringData") || (text.contains("Secret") && has_values(text));
    template
        .outline
        .documents()
        .filter(|part| spells_secret(&template.text[part.clone()]))
        .map(|part| part.start)
        .collect()
}

/// The innermost subchart folder that holds a file.
pub fn owner_of<'p>(path: &'p str, paths: &HashSet<&str>) -> &'p str {
    let mut owner = "";
    let mut rest = path;
    while let Some((_, inner)) = rest.strip_prefix("charts/").and_then(|rest| rest.split_once('/')) {
        let folder = &path[..path.len() - inner.len() - 1];
        if !paths.contains(joined(folder, METADATA).as_str()) {
            break;
        }
        (owner, rest) = (folder, inner);
    }
    owner
}

/// A file's path as the chart that owns it knows it.
pub fn path_in<'p>(owner: &str, path: &'p str) -> &'p str {
    path[owner.len()..].trim_start_matches('/')
}

/// `path` is below the file's own chart. Helm skips hidden files among the templates.
pub fn is_template(path: &str) -> bool {
    path.starts_with("templates/") && !file_name(path).starts_with('.')
}

pub fn is_data(path: &str) -> bool {
    [METADATA, REQUIREMENTS, VALUES].contains(&path)
}

fn content_of(path: &str, bytes: &[u8]) -> (Content, Encoding) {
    let decoded = (is_template(path) || is_data(path)).then(|| yaml::encoding::decode(bytes.to_vec()));
    let Some(Ok((text, encoding))) = decoded else {
        return (Content::Opaque, Encoding::default());
    };
    let content = if is_template(path) {
        Template::new(text).map(Content::Template)
    } else {
        yaml::parse_with_spans(&first_document(&text))
            .ok()
            .map(|parsed| Content::Data(text, parsed))
    };
    (content.unwrap_or(Content::Opaque), encoding)
}

/// A file up to the end of its first document that holds something. A comment of the same length stands for what
/// comes before that, such as a `---`, so that every offset holds in the file too.
pub fn first_document(text: &str) -> String {
    let mut bodies = split(text).into_iter().map(|piece| piece.body);
    let holds_something = |body: &Range<usize>| yaml::read(&text[body.clone()]).is_ok_and(|value| !value.is_null());
    let Some(body) = bodies.find(holds_something) else {
        return text.to_owned();
    };
    let before = text[..body.start]
        .bytes()
        .map(|byte| if b"\r\n".contains(&byte) { char::from(byte) } else { '#' });
    before.collect::<String>() + &text[body]
}
