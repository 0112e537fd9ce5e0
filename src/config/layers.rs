//! Lays the flags over the config file over the host's `functionConfig`, remembering who said what.

use std::path::PathBuf;

use serde_json::{Map, Value};

use super::{Settings, schema, set};
use crate::input::Exclude;
use crate::model::{BaseFolder, Fields, Finding, Path, SharedText, code};
use crate::overlay::options;
use crate::patch::source::SourceFile;
use crate::report::Format;
use crate::wording::did_you_mean;
use crate::yaml::{self, Locator};

const API_VERSION: &str = "lbfix.dev/v1";

/// A config that came inside a ResourceList, with the text of that list.
pub struct FunctionConfig<'a> {
    pub value: &'a Value,
    pub file: &'a str,
    pub text: SharedText,
    pub line: usize,
}

enum SetBy {
    Flag(String),
    /// A document, and where in it the setting stands.
    Document {
        document: usize,
        path: Path,
    },
}

struct ConfigText {
    file: String,
    body: SharedText,
    line: usize,
}

#[derive(Default)]
pub struct Layers {
    pub(super) spec: Value,
    /// Who set each part of the spec; later ones win.
    set_by: Vec<(Path, SetBy)>,
    texts: Vec<ConfigText>,
    config_folder: Option<PathBuf>,
    is_config_found: bool,
    /// What the config's `exclude` and `clusters` count from.
    pub(super) base_folder: BaseFolder,
    pub(super) findings: Vec<Finding>,
}

impl Layers {
    /// On an error, what was gathered so far still says where the report goes.
    /// `file` is the config that the settings name.
    pub fn gather(
        settings: &Settings,
        host: Option<FunctionConfig>,
        file: Option<&Result<SourceFile, Finding>>,
    ) -> (Self, Result<(), Finding>) {
        let mut layers = Self {
            spec: Value::Object(Map::new()),
            ..Self::default()
        };
        let mut from_host = Ok(());
        if let Some(host) = host.filter(|host| !host.value.is_null()) {
            let text = ConfigText {
                file: host.file.to_owned(),
                body: host.text,
                line: host.line,
            };
            from_host = layers.add_object(host.value, text, &"functionConfig".into());
        }
        let mut from_file = Ok(());
        if let (Some(path), Some(file)) = (&settings.config, file) {
            layers.config_folder = settings.config_folder.clone().or(path.parent().map(PathBuf::from));
            from_file = match file {
                Ok(source) => layers.add_file(source),
                Err(finding) => Err(finding.clone()),
            };
            if settings.is_config_found {
                layers.confine_to_its_folder(path, settings);
                from_file = from_file.and(layers.refuse_unasked_check(settings));
            }
        }
        let from_flags = layers.add_flags(settings);
        (layers, from_host.and(from_file).and(from_flags))
    }

    /// Anyone who can open a pull request can write a config that is found, so that chooses no file to write.
    fn confine_to_its_folder(&mut self, config: &std::path::Path, settings: &Settings) {
        self.is_config_found = true;
        self.base_folder = BaseFolder::at(config.parent().unwrap_or(config));
        let report = Path::from("report");
        let names_one = report.remove(&mut self.spec).is_some();
        if names_one || settings.report.is_some() {
            Path::from("reportFormat").remove(&mut self.spec);
        }
        if names_one {
            let message = "a config that was found can write no file, so its `report` has no effect";
            let mut finding =
                Finding::new(code::REPORT_NOT_WRITTEN, message).help("give --report, or name the config with -c");
            finding.field = report;
            self.findings
                .extend(settings.report.is_none().then(|| self.locate(finding)));
        }
    }

    /// A check prints no manifests, and whoever pipes them on has not asked for that.
    fn refuse_unasked_check(&self, settings: &Settings) -> Result<(), Finding> {
        if !self.is_check() || settings.check || !settings.repairs() {
            return Ok(());
        }
        let finding = options::bad("check", "cannot turn a run into a check in a config that was found");
        Err(self.locate(finding.help("remove it, and give --check")))
    }

    pub fn exclude(&self) -> Result<Exclude, Finding> {
        let patterns: Vec<&str> = self.spec["exclude"].texts().collect();
        let list = Path::from("exclude");
        let own = (0..patterns.len())
            .take_while(|&index| !self.is_from_a_flag(&list.index(index)))
            .count();
        let refusal = |index: usize, problem: String| {
            options::bad(list.index(index), problem).help("write a pattern such as `vendor/` or `**/*.test.yaml`")
        };
        Exclude::default()
            .with(&patterns[..own], &self.base_folder)
            .map_err(|(index, problem)| refusal(index, problem))?
            .with(&patterns[own..], &BaseFolder::default())
            .map_err(|(index, problem)| refusal(own + index, problem))
    }

    pub fn is_check(&self) -> bool {
        self.spec["check"] == true
    }

    pub fn report_file(&self, settings: &Settings) -> Option<PathBuf> {
        // A listing or a trace goes to stdout, and has no report file.
        self.spec["report"]
            .as_str()
            .filter(|_| settings.repairs())
            .map(PathBuf::from)
    }

    pub fn report_format(&self, settings: &Settings) -> Format {
        let file = self.report_file(settings);
        let stated = serde_json::from_value(self.spec["reportFormat"].clone()).ok();
        stated.or(file.map(|file| Format::of_file(&file))).unwrap_or_default()
    }

    /// Where a `file` option is looked for. One given as a flag is the working folder's first.
    pub(super) fn folders_for(&self, option: &Path) -> Vec<PathBuf> {
        let mut folders: Vec<PathBuf> = self.config_folder.iter().cloned().chain([PathBuf::new()]).collect();
        if self.is_from_a_flag(option) {
            folders.reverse();
        } else if self.is_config_found {
            folders.pop();
        }
        folders
    }

    /// Whether a `file` option may name a file outside it.
    pub(super) fn may_leave_repository(&self, option: &Path) -> bool {
        let is_named = |(set, by): &(Path, SetBy)| set == option && matches!(by, SetBy::Flag(_));
        !self.is_config_found || self.set_by.iter().any(is_named)
    }

    fn is_from_a_flag(&self, option: &Path) -> bool {
        matches!(self.last_setter(option), Some((_, SetBy::Flag(_))))
    }

    fn add_file(&mut self, source: &SourceFile) -> Result<(), Finding> {
        let mut documents = source.documents()?;
        documents.retain(|(_, parsed)| !parsed.value.is_null());
        let [(piece, parsed)] = &documents[..] else {
            let message = format!(
                "a config is one LbFix object, but this file holds {} documents",
                documents.len()
            );
            let help = "start from the plugin.yaml that comes with lbfix";
            return Err(Finding::new(code::BAD_CONFIG, message).help(help).in_file(&source.name));
        };
        let text = ConfigText {
            file: source.name.clone(),
            body: source.text[piece.body.clone()].to_owned().into(),
            line: piece.line,
        };
        if let Some(twice) = parsed
            .remarks
            .iter()
            .find(|remark| remark.oddity == yaml::Oddity::DuplicateKey)
        {
            let finding = options::bad(&twice.path, "is written twice").help("to give several entries, make a list");
            return Err(text.locate(finding, &twice.path));
        }
        self.add_object(&parsed.value, text, &Path::default())
    }

    fn add_object(&mut self, object: &Value, text: ConfigText, base: &Path) -> Result<(), Finding> {
        if let Err(finding) = check_header(object) {
            let path = base.join(&finding.field.0);
            return Err(text.locate(finding, &path));
        }
        let document = self.texts.len();
        self.texts.push(text);
        for (key, value) in object["spec"].fields().filter(|(_, value)| !value.is_null()) {
            let parts: Vec<(Path, &Value)> = match value.as_object().filter(|_| key == "overlays") {
                Some(overlays) => overlays
                    .iter()
                    .map(|(name, entry)| (Path::from("overlays").key(name), entry))
                    .collect(),
                None => vec![(Path::default().key(key), value)],
            };
            for (path, value) in parts {
                path.put(&mut self.spec, value.clone());
                self.set_by.push((
                    path.clone(),
                    SetBy::Document {
                        document,
                        path: base.at("spec").join(&path.0),
                    },
                ));
            }
        }
        for (key, value) in object["data"].fields() {
            let stated = base.at("data").key(key);
            let path = set::assign(&mut self.spec, key, &value.printed(), true);
            let path = path.map_err(|finding| self.texts[document].locate(finding, &stated))?;
            self.set_by.push((path, SetBy::Document { document, path: stated }));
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
                self.set_by.push((key.into(), SetBy::Flag(flag.to_owned())));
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
            let path = set::assign(&mut self.spec, key, value, false).map_err(|finding| with_prefix(finding, &flag))?;
            self.set_by.push((path, SetBy::Flag(flag)));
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
                self.set_by
                    .push((Path::from(key).index(list.len()), SetBy::Flag(format!("--{key}"))));
                list.push(name.as_str().into());
                Path::from(key).put(&mut self.spec, list.clone().into());
            }
        }
    }

    /// The last to set the field or a map that holds it, or else the last to set something inside it.
    fn last_setter(&self, path: &Path) -> Option<&(Path, SetBy)> {
        let of_whole = self.set_by.iter().rfind(|(set, _)| path.starts_with(set));
        of_whole.or_else(|| self.set_by.iter().rfind(|(set, _)| set.starts_with(path)))
    }

    /// Points a finding about the spec at the line or flag that is responsible.
    pub(super) fn locate(&self, finding: Finding) -> Finding {
        match self.last_setter(&finding.field).filter(|_| finding.location.is_none()) {
            Some((set, SetBy::Flag(flag))) if finding.field.starts_with(set) => with_prefix(finding, flag),
            Some((_, SetBy::Flag(_))) | None => match finding.overlay {
                Some(overlay) => with_prefix(finding, overlay),
                None => finding,
            },
            Some((set, SetBy::Document { document, path })) => {
                let path = path.join(finding.field.0.get(set.0.len()..).unwrap_or_default());
                self.texts[*document].locate(finding, &path)
            }
        }
    }
}

fn with_prefix(mut finding: Finding, prefix: &str) -> Finding {
    finding.message = format!("{prefix}: {}", finding.message);
    finding
}

impl ConfigText {
    fn locate(&self, finding: Finding, path: &Path) -> Finding {
        finding.located(Locator::new(&self.file, &self.body, self.line).locate_field(path))
    }
}

/// kpt's `-- LbFix key=value` sends kind LbFix under `v1`, with `data`.
fn check_header(object: &Value) -> Result<(), Finding> {
    let kind = object["kind"].text();
    let api_version = object["apiVersion"].text();
    if !matches!(kind, "LbFix" | "ConfigMap") {
        let help = format!("start the config with `apiVersion: {API_VERSION}` and `kind: LbFix`");
        return Err(options::bad("kind", "must be LbFix or ConfigMap").help(help));
    }
    if kind == "LbFix" && api_version != API_VERSION && (api_version != "v1" || object.get("spec").is_some()) {
        let help = format!("write {API_VERSION}, or upgrade lbfix if the config was written for a later one");
        return Err(options::bad(
            "apiVersion",
            format!("{api_version:?} is not one that this lbfix reads"),
        )
        .help(help));
    }
    // `argsOneLiner` is kustomize's, for a legacy plugin.
    let known = ["apiVersion", "kind", "metadata", "spec", "data", "argsOneLiner"];
    if let Some((key, _)) = object.fields().find(|(key, _)| !known.contains(&key.as_str())) {
        let is_spec_key = schema::spec()["properties"].get(key).is_some();
        let help = if is_spec_key {
            "move it under `spec`".to_owned()
        } else {
            did_you_mean(key, known)
        };
        return Err(options::unknown(Path::default().key(key), format!("unknown key `{key}`")).help(help));
    }
    for key in ["spec", "data"] {
        if !object[key].is_object() && !object[key].is_null() {
            return Err(options::bad(key, "must be a map").help("see `lbfix --schema`"));
        }
    }
    Ok(())
}
