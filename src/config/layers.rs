//! Lays the flags over the config file over the host's `functionConfig`, remembering who said what.

use std::path::PathBuf;

use serde_json::{Map, Value};

use super::{Settings, schema, set};
use crate::input::Exclude;
use crate::model::{Fields, Finding, Path, SharedText, code, did_you_mean};
use crate::overlay::options;
use crate::patch::source::Source;
use crate::report::Format;
use crate::yaml::{self, Locator};

const API_VERSION: &str = "lbfix.dev/v1";

/// A config that came inside a ResourceList, with the text of that list.
pub struct FunctionConfig<'a> {
    pub value: &'a Value,
    pub file: &'a str,
    pub text: SharedText,
    pub line: usize,
}

enum Author {
    Flag(String),
    /// A document, and where in it the setting stands.
    Text {
        document: usize,
        path: Path,
    },
}

struct Text {
    file: String,
    body: SharedText,
    line: usize,
}

#[derive(Default)]
pub struct Layers {
    pub(super) spec: Value,
    /// Who set each part of the spec; later ones win.
    authors: Vec<(Path, Author)>,
    texts: Vec<Text>,
    config_folder: Option<PathBuf>,
}

impl Layers {
    /// On an error, what was gathered so far still says where the report goes.
    /// `file` is the config that the settings name.
    pub fn gather(
        settings: &Settings,
        host: Option<FunctionConfig>,
        file: Option<&Result<Source, Finding>>,
    ) -> (Self, Result<(), Finding>) {
        let mut layers = Self { spec: Value::Object(Map::new()), ..Self::default() };
        let from_host = host.filter(|host| !host.value.is_null()).map_or(Ok(()), |host| {
            let text = Text { file: host.file.to_owned(), body: host.text, line: host.line };
            layers.add_object(host.value, text, &"functionConfig".into())
        });
        let from_file = settings.config.as_ref().zip(file).map_or(Ok(()), |(path, file)| {
            layers.config_folder = settings.config_folder.clone().or(path.parent().map(PathBuf::from));
            layers.add_file(file.as_ref().map_err(Finding::clone)?)
        });
        let from_flags = layers.add_flags(settings);
        (layers, from_host.and(from_file).and(from_flags))
    }

    /// What to exclude before the config can be checked. A bad pattern is reported with the other faults.
    pub fn exclude(&self) -> Exclude {
        Exclude::new(self.spec["exclude"].texts()).unwrap_or_default()
    }

    pub fn report_file(&self) -> Option<PathBuf> {
        self.spec["report"].as_str().map(PathBuf::from)
    }

    pub fn report_format(&self) -> Format {
        serde_json::from_value(self.spec["reportFormat"].clone()).unwrap_or_default()
    }

    /// Where a `file` option is looked for. One given as a flag is the working folder's first.
    pub(super) fn folders_for(&self, option: &Path) -> Vec<PathBuf> {
        let mut folders: Vec<PathBuf> = self.config_folder.iter().cloned().chain([PathBuf::new()]).collect();
        if matches!(self.author(option), Some((_, Author::Flag(_)))) {
            folders.reverse();
        }
        folders
    }

    fn add_file(&mut self, source: &Source) -> Result<(), Finding> {
        let mut documents = source.documents()?;
        documents.retain(|(_, parsed)| !parsed.value.is_null());
        let [(piece, parsed)] = &documents[..] else {
            let message = format!("a config is one LbFix object, but this file holds {} documents", documents.len());
            let help = "start from the plugin.yaml that comes with lbfix";
            return Err(Finding::new(code::BAD_CONFIG, message).help(help).in_file(&source.name));
        };
        let text = Text {
            file: source.name.clone(),
            body: source.text[piece.body.clone()].to_owned().into(),
            line: piece.line,
        };
        if let Some(twice) = parsed.remarks.iter().find(|remark| remark.oddity == yaml::Oddity::DuplicateKey) {
            let finding = options::bad(&twice.path, "is written twice").help("to give several entries, make a list");
            return Err(text.locate(finding, &twice.path));
        }
        self.add_object(&parsed.value, text, &Path::default())
    }

    fn add_object(&mut self, object: &Value, text: Text, base: &Path) -> Result<(), Finding> {
        if let Err(finding) = check_header(object) {
            let path = base.join(&finding.field.0);
            return Err(text.locate(finding, &path));
        }
        let document = self.texts.len();
        self.texts.push(text);
        for (key, value) in object["spec"].fields().filter(|(_, value)| !value.is_null()) {
            let parts: Vec<(Path, &Value)> = match value.as_object().filter(|_| key == "overlays") {
                Some(overlays) => {
                    overlays.iter().map(|(name, entry)| (Path::from("overlays").key(name), entry)).collect()
                }
                None => vec![(Path::default().key(key), value)],
            };
            for (path, value) in parts {
                path.put(&mut self.spec, value.clone());
                self.authors.push((path.clone(), Author::Text { document, path: base.at("spec").join(&path.0) }));
            }
        }
        for (key, value) in object["data"].fields() {
            let stated = base.at("data").key(key);
            let path = set::assign(&mut self.spec, key, &value.printed(), true);
            let path = path.map_err(|finding| self.texts[document].locate(finding, &stated))?;
            self.authors.push((path, Author::Text { document, path: stated }));
        }
        Ok(())
    }

    fn add_flags(&mut self, settings: &Settings) -> Result<(), Finding> {
        let scalars = [
            ("kubeVersion", "--kube-version", &settings.kube_version),
            ("namespace", "--namespace", &settings.namespace),
            ("failOn", "--fail-on", &settings.fail_on),
            ("report", "--report", &settings.report),
            ("reportFormat", "--report-format", &settings.report_format),
        ];
        for (key, flag, value) in scalars {
            if let Some(value) = value {
                Path::from(key).put(&mut self.spec, value.as_str().into());
                self.authors.push((key.into(), Author::Flag(flag.to_owned())));
            }
        }
        if settings.check {
            Path::from("check").put(&mut self.spec, true.into());
        }
        self.add_lists(settings);
        for assignment in &settings.set {
            let (key, value) = assignment.split_once('=').ok_or_else(|| {
                Finding::new(code::BAD_CONFIG, format!("--set {assignment} has no value"))
                    .help("write OVERLAY.KEY=VALUE")
            })?;
            let flag = format!("--set {key}");
            let path = set::assign(&mut self.spec, key, value, false).map_err(|finding| blame(finding, &flag))?;
            self.authors.push((path, Author::Flag(flag)));
        }
        Ok(())
    }

    /// `--only` replaces the config's choice; the other lists add to it, and win a conflict.
    fn add_lists(&mut self, settings: &Settings) {
        if let Some(Value::Array(skipped)) = self.spec.get_mut("skip") {
            skipped.retain(|name| !settings.enable.iter().chain(&settings.only).any(|named| name == named));
        }
        if !settings.only.is_empty() {
            for key in ["only", "enable"] {
                Path::from(key).remove(&mut self.spec);
            }
        }
        let lists = [
            ("enable", &settings.enable),
            ("only", &settings.only),
            ("skip", &settings.skip),
            ("exclude", &settings.exclude),
        ];
        for (key, names) in lists {
            let mut list = self.spec[key].items().to_vec();
            for name in names {
                self.authors.push((Path::from(key).index(list.len()), Author::Flag(format!("--{key}"))));
                list.push(name.as_str().into());
                Path::from(key).put(&mut self.spec, list.clone().into());
            }
        }
    }

    fn author(&self, path: &Path) -> Option<&(Path, Author)> {
        let mut authors = self.authors.iter().rev();
        authors
            .clone()
            .find(|(set, _)| path.starts_with(set))
            .or_else(|| authors.find(|(set, _)| set.starts_with(path)))
    }

    /// Points a finding about the spec at the line or flag that is responsible.
    pub(super) fn locate(&self, finding: Finding) -> Finding {
        match self.author(&finding.field).filter(|_| finding.location.is_none()) {
            Some((set, Author::Flag(flag))) if finding.field.starts_with(set) => blame(finding, flag),
            Some((_, Author::Flag(_))) | None => {
                let overlay = finding.overlay;
                overlay.into_iter().fold(finding, blame)
            }
            Some((set, Author::Text { document, path })) => {
                let path = path.join(finding.field.0.get(set.0.len()..).unwrap_or_default());
                self.texts[*document].locate(finding, &path)
            }
        }
    }
}

fn blame(mut finding: Finding, flag: &str) -> Finding {
    finding.message = format!("{flag}: {}", finding.message);
    finding
}

impl Text {
    fn locate(&self, finding: Finding, path: &Path) -> Finding {
        finding.located(Locator::new(&self.file, &self.body, self.line).locate_field(path))
    }
}

/// kpt's `-- LbFix key=value` sends kind LbFix under `v1`, with `data`.
fn check_header(object: &Value) -> Result<(), Finding> {
    let (kind, api_version) = (object["kind"].text(), object["apiVersion"].text());
    if !matches!(kind, "LbFix" | "ConfigMap") {
        let help = format!("start the config with `apiVersion: {API_VERSION}` and `kind: LbFix`");
        return Err(options::bad("kind", "must be LbFix or ConfigMap").help(help));
    }
    if kind == "LbFix" && api_version != API_VERSION && (api_version != "v1" || object.get("spec").is_some()) {
        let help = format!("write {API_VERSION}, or upgrade lbfix if the config was written for a later one");
        return Err(options::bad("apiVersion", format!("{api_version:?} is not one that this lbfix reads")).help(help));
    }
    // `argsOneLiner` is kustomize's, for a legacy plugin.
    let known = ["apiVersion", "kind", "metadata", "spec", "data", "argsOneLiner"];
    if let Some((key, _)) = object.fields().find(|(key, _)| !known.contains(&key.as_str())) {
        let is_spec_key = schema::spec()["properties"].get(key).is_some();
        let help = if is_spec_key { "move it under `spec`".to_owned() } else { did_you_mean(key, known) };
        return Err(options::unknown(Path::default().key(key), format!("unknown key `{key}`")).help(help));
    }
    let mistyped = ["spec", "data"].into_iter().find(|key| !object[key].is_object() && !object[key].is_null());
    mistyped.map_or(Ok(()), |key| Err(options::bad(key, "must be a map").help("see `lbfix --schema`")))
}
