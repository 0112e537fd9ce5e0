//! Reads the `.txtar` cases. testdata/cases/README.md describes the format.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};
use tempfile::TempDir;

use super::command::{self, Run};

const DIRECTIVES: [&str; 23] = [
    "args",
    "exit",
    "findings",
    "unchanged",
    "stderr",
    "hidden",
    "contains",
    "lacks",
    "comments",
    "once",
    "may-leave",
    "values",
    "unseen",
    "fixed",
    "pinned",
    "unselected",
    "cluster",
    "moves",
    "stays",
    "either",
    "paths",
    "writes",
    "has",
];

pub struct Case {
    /// The path below its folder of testdata, without the extension.
    pub name: String,
    pub files: BTreeMap<String, String>,
    directives: Vec<(String, String)>,
}

impl Case {
    /// Every case, or those whose name contains `$LBFIX_CASE`.
    pub fn all() -> Vec<Self> {
        let filter = std::env::var("LBFIX_CASE").unwrap_or_default();
        let mut cases = Self::every();
        cases.retain(|case| case.name.contains(&filter));
        assert!(!cases.is_empty(), "no case's name contains {filter:?}");
        cases
    }

    pub fn every() -> Vec<Self> {
        Self::under("testdata/cases")
    }

    /// The kustomize trees. testdata/trees/README.md describes them.
    pub fn trees() -> Vec<Self> {
        Self::under("testdata/trees")
    }

    /// testdata/charts/README.md describes them.
    pub fn charts() -> Vec<Self> {
        Self::under("testdata/charts")
    }

    /// testdata/clusters/README.md describes them.
    pub fn clusters() -> Vec<Self> {
        Self::under("testdata/clusters")
    }

    /// testdata/traces/README.md describes them.
    pub fn traces() -> Vec<Self> {
        Self::under("testdata/traces")
    }

    fn under(folder: &str) -> Vec<Self> {
        let root = super::repository().join(folder);
        let mut cases = Vec::new();
        collect(&root, &root, &mut cases);
        cases
    }

    pub fn parse(name: &str, text: &str) -> Self {
        let mut case = Self {
            name: name.into(),
            files: BTreeMap::new(),
            directives: Vec::new(),
        };
        let mut current = None;
        for line in text.split_inclusive('\n') {
            let marker = line.strip_prefix("-- ").and_then(|rest| rest.strip_suffix(" --\n"));
            if let Some(file) = marker.filter(|file| !file.contains(' ')) {
                assert!(
                    case.files.insert(file.into(), String::new()).is_none(),
                    "{name}: {file} is given twice"
                );
                current = Some(file);
            } else if let Some(file) = current {
                case.files.get_mut(file).unwrap().push_str(line);
            } else if !line.trim().is_empty() && !line.starts_with('#') {
                let (key, value) = line.split_once(':').unwrap_or((line, ""));
                assert!(DIRECTIVES.contains(&key), "{name}: unknown directive {key:?}");
                case.directives.push((key.into(), value.trim().into()));
            }
        }
        case
    }

    pub fn input(&self) -> &str {
        self.file("input.yaml")
            .unwrap_or_else(|| panic!("{}: no input.yaml", self.name))
    }

    pub fn file(&self, name: &str) -> Option<&str> {
        self.files.get(name).map(String::as_str)
    }

    pub fn values(&self, directive: &str) -> impl Iterator<Item = &str> {
        self.directives
            .iter()
            .filter(move |(key, _)| key == directive)
            .map(|(_, value)| value.as_str())
    }

    pub fn value(&self, directive: &str) -> Option<&str> {
        self.values(directive).next()
    }

    /// Those for a run on a chart's folder.
    pub fn chart_args(&self, is_pinned: bool) -> Vec<String> {
        let values = self.values("values").map(|file| format!("--values={file}"));
        let pins = self
            .values("pinned")
            .flat_map(str::split_whitespace)
            .filter(|_| is_pinned);
        let pins = pins.map(|pin| format!("--helm-arg=--set-json={pin}"));
        self.args()
            .into_iter()
            .chain(values)
            .chain(pins)
            .chain(["--render", "--fail-on", "never", "."].map(String::from))
            .collect()
    }

    pub fn args(&self) -> Vec<String> {
        shlex::split(self.value("args").unwrap_or_default()).unwrap_or_else(|| panic!("{}: bad quoting", self.name))
    }

    pub fn exit(&self) -> i32 {
        self.value("exit").map_or(0, |code| {
            code.parse().unwrap_or_else(|_| panic!("{}: bad exit", self.name))
        })
    }

    /// Each expected finding as the report heads it, such as `warning[traffic-class]`, sorted.
    pub fn findings(&self) -> Vec<&str> {
        let mut labels: Vec<&str> = self.values("findings").flat_map(str::split_whitespace).collect();
        labels.sort_unstable();
        labels
    }

    pub fn is_once(&self) -> bool {
        self.value("once") == Some("true")
    }

    /// Runs the binary in a folder that holds the case's files.
    pub fn run(&self, args: &[String], input: &str) -> Run {
        let folder = self.unpack();
        command::run(command::lbfix().args(args).current_dir(&folder), input)
    }

    pub fn unpack(&self) -> TempDir {
        let folder = tempfile::tempdir().unwrap();
        for (name, text) in &self.files {
            let (name, bytes) = match name.strip_suffix(".base64") {
                Some(name) => (name, BASE64_STANDARD.decode(text.trim()).unwrap()),
                None => (name.as_str(), text.clone().into_bytes()),
            };
            let path = folder.path().join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, bytes).unwrap();
        }
        folder
    }
}

fn collect(root: &Path, folder: &Path, cases: &mut Vec<Case>) {
    for path in super::entries(folder) {
        if path.is_dir() {
            collect(root, &path, cases);
        } else if path.extension().is_some_and(|extension| extension == "txtar") {
            let name = path.strip_prefix(root).unwrap().with_extension("");
            cases.push(Case::parse(&name.to_string_lossy(), &super::read(&path)));
        }
    }
}
