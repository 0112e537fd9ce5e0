//! A Helm release, whoever installs it.

use serde_json::Value;

use super::{DeployerReach, values};
use crate::k8s::kinds;
use crate::k8s::view::Secret;
use crate::model::file_names::{file_name, joined};
use crate::model::{Fields, Path, Problem, Severity};

/// Stands for a single value that cannot be read, so that a render shows where it goes.
pub const UNREAD: &str = "$(unread)";

#[derive(Clone, Default)]
pub struct Release {
    pub name: String,
    pub namespace: String,
    /// Where its object or file declares it. The fields of its layers and problems are in the same document.
    pub field: Path,
    pub chart: ChartReference,
    /// All the layers, merged.
    pub values: Value,
    layers: Vec<ValuesLayer>,
    /// The values that it has and that cannot be read. With a severity, the deployer cannot read them either.
    pub unread: Vec<Problem>,
    /// Each is a kustomization over what the chart renders, with its field.
    pub post_renderers: Vec<(Path, Value)>,
    /// The labels and annotations that Flux gives every object.
    pub common_metadata: Value,
    /// Flux has Helm create its namespace.
    pub creates_namespace: bool,
}

#[derive(Clone, Default)]
pub struct ChartReference {
    pub name: String,
    /// A version or a range.
    pub version: Option<String>,
    /// The URL of its Helm repository, or of its folder in a registry.
    pub repository: Option<String>,
    /// Its folder, if it is a chart of this repository.
    pub folder: Option<String>,
    /// The field that gives the version, in the object of this number or in the release's own. None if the chart comes
    /// from a path, or the input does not show from where.
    pub version_field: Option<(Option<usize>, Path)>,
    /// If its deployer takes a chart of this repository anew only when the version changes: the field that names it.
    pub follows_version: Option<Path>,
}

#[derive(Clone)]
struct ValuesLayer {
    /// The field that holds or names them.
    field: Path,
    home: ValuesHome,
    /// Where the release's values start in them, as those of a subchart do under its name.
    start: Path,
    values: Value,
}

impl ValuesLayer {
    /// How many steps of a path it has.
    fn depth_of(&self, path: &Path) -> usize {
        path.steps_in(self.start.get(&self.values))
    }
}

/// Where some values are written.
#[derive(Clone, PartialEq)]
pub enum ValuesHome {
    /// As a map, at their field.
    InPlace,
    /// As text, at their field.
    Text,
    /// As a parameter, at their field.
    Parameter,
    File(String),
    /// At this field of the object of this number.
    Object(usize, Path),
}

/// Where one value is written.
pub struct ValuePlace<'r> {
    /// The closest field of the release's own document.
    pub field: Path,
    pub home: &'r ValuesHome,
    /// Its path in that home.
    pub inner: Path,
}

impl ChartReference {
    /// By its name, its path in a Git repository, or its URL in a registry.
    pub fn called(reference: &str) -> Self {
        let reference = reference.trim_end_matches('/');
        let registry = reference.rsplit_once('/').filter(|_| reference.starts_with("oci://"));
        Self {
            name: file_name(reference).to_owned(),
            repository: registry.map(|(folder, _)| folder.to_owned()),
            ..Self::default()
        }
    }

    /// A version that YAML has read as a number counts too.
    pub fn pinned(self, version: &Value, field: (Option<usize>, Path)) -> Self {
        Self {
            version: Some(version.printed()).filter(|text| !version.is_null() && !text.is_empty()),
            version_field: Some(field),
            ..self
        }
    }
}

impl Release {
    pub fn new(name: &str, namespace: &str, field: Path, chart: ChartReference) -> Self {
        Self {
            name: name.to_owned(),
            namespace: namespace.to_owned(),
            field,
            chart,
            ..Self::default()
        }
    }

    /// Makes it a release of the chart in this folder, if there is one, whose defaults then come first.
    pub fn take_chart_in(&mut self, folder: &str, reach: &dyn DeployerReach) -> bool {
        let Some(metadata) = reach.text(&joined(folder, "Chart.yaml")) else {
            return false;
        };
        if let Some(name) = values::read(&metadata).unwrap_or_default()["name"].as_str() {
            name.clone_into(&mut self.chart.name);
        }
        self.chart.folder = Some(folder.to_owned());
        let defaults = joined(folder, "values.yaml");
        self.add_file(self.field.clone(), &defaults, true, reach);
        true
    }

    pub fn add(&mut self, field: Path, home: ValuesHome, given: Value) {
        if given.get("sops").is_some() {
            let problem = Problem::new("some of its values are encrypted with SOPS");
            self.unread.push(problem.at(&field).help("decrypt them for the run"));
        }
        match given {
            Value::Null => {}
            Value::Object(_) => {
                values::merge(&mut self.values, &given);
                self.layers.push(ValuesLayer {
                    field,
                    home,
                    start: Path::default(),
                    values: given,
                });
            }
            _ => self.note_broken(field, "its values are no map".to_owned()),
        }
    }

    /// `title` is what messages call the text.
    pub fn add_text(&mut self, field: Path, home: ValuesHome, title: &str, text: &str) {
        match values::read(text) {
            Ok(given) => self.add(field, home, given),
            Err(problem) => self.note_broken(field, format!("{title} {problem}")),
        }
    }

    pub fn add_file(&mut self, field: Path, name: &str, is_optional: bool, reach: &dyn DeployerReach) {
        match reach.text(name) {
            Some(text) => self.add_text(field, ValuesHome::File(name.to_owned()), name, &text),
            None if is_optional => {}
            None => self.note_missing(field, name),
        }
    }

    /// The text of a key of a ConfigMap or a Secret, and its home. None if it cannot be read.
    pub fn text_in(holder: &Holder, reach: &dyn DeployerReach) -> Option<(String, ValuesHome)> {
        let kind = if holder.kind == "Secret" {
            kinds::SECRET
        } else {
            kinds::CONFIG_MAP
        };
        let (number, object) = reach.object(kind, holder.namespace, holder.name)?;
        let place = |map: &'static str| ValuesHome::Object(number, Path::from(map).key(holder.key));
        if let Some(text) = object["stringData"][holder.key].as_str() {
            return Some((text.to_owned(), place("stringData")));
        }
        let text = match kind == kinds::SECRET {
            true => Secret::new(&object).text_of(holder.key)?,
            false => object["data"][holder.key].as_str()?.to_owned(),
        };
        Some((text, place("data")))
    }

    /// As `--set` does.
    pub fn set(&mut self, field: Path, name: &str, value: Value) {
        let Some(path) = values::path_of_parameter(name) else {
            return self.note_broken(field, "Helm cannot read the name of a parameter".to_owned());
        };
        let mut alone = Value::Null;
        path.put(&mut alone, value.clone());
        path.put(&mut self.values, value);
        self.layers.push(ValuesLayer {
            field,
            home: ValuesHome::Parameter,
            start: Path::default(),
            values: alone,
        });
    }

    pub fn note_missing(&mut self, field: Path, title: &str) {
        let problem = Problem::new(format!("its values in {title} are not in the input, or cannot be read"));
        self.unread
            .push(problem.at(field).help("add them to the paths, decrypted"));
    }

    fn note_broken(&mut self, field: Path, message: String) {
        let problem = Problem::new(message)
            .at(field)
            .help("correct them; no release is installed with them");
        self.unread.push(problem.with_severity(Severity::Warning));
    }

    /// Where a value is written: in the last of the layers that have most of its path.
    pub fn place_of(&self, path: &Path) -> Option<ValuePlace<'_>> {
        let layer = self.layers.iter().max_by_key(|layer| layer.depth_of(path))?;
        let inner = layer.start.join(&path.0);
        Some(ValuePlace {
            field: match layer.home {
                ValuesHome::InPlace => layer.field.join(&inner.0),
                _ => layer.field.clone(),
            },
            home: &layer.home,
            inner,
        })
    }

    /// The field and the home of the map of values in which more can be written beside this one.
    pub fn map_with(&self, path: &Path) -> Option<(&Path, &ValuesHome)> {
        let maps = self.layers.iter().filter(|layer| layer.home != ValuesHome::Parameter);
        let layer = maps.max_by_key(|layer| layer.depth_of(path))?;
        Some((&layer.field, &layer.home))
    }

    pub fn homes(&self) -> impl Iterator<Item = &ValuesHome> {
        self.layers.iter().map(|layer| &layer.home)
    }

    /// The names of the files that it has values from.
    pub fn files(&self) -> impl Iterator<Item = &str> {
        self.homes().filter_map(|home| {
            if let ValuesHome::File(name) = home {
                Some(name.as_str())
            } else {
                None
            }
        })
    }

    /// The first field that gives it something beyond its values: more that are not read, or a post-renderer.
    pub fn field_beyond_values(&self) -> Option<&Path> {
        let unread = self.unread.first().map(|problem| &problem.field);
        unread.or(self.post_renderers.first().map(|(field, _)| field))
    }

    /// The closest field of its own document.
    pub fn field_of(&self, path: &Path) -> Path {
        self.place_of(path).map_or(self.field.clone(), |place| place.field)
    }

    /// What a subchart is given: the values under its key, and the global ones.
    pub fn of_subchart(&self, key: &str, chart: ChartReference, reach: &dyn DeployerReach) -> Self {
        let mut inner = Self::new(&self.name, &self.namespace, self.field.clone(), chart);
        if let Some(folder) = inner.chart.folder.take() {
            inner.take_chart_in(&folder, reach);
        }
        inner.unread.clone_from(&self.unread);
        inner.post_renderers.clone_from(&self.post_renderers);
        if self.values[key].is_object() {
            values::merge(&mut inner.values, &self.values[key]);
        }
        let below = |layer: &ValuesLayer| ValuesLayer {
            start: layer.start.key(key),
            ..layer.clone()
        };
        inner.layers.extend(self.layers.iter().map(below));
        inner
    }
}

/// A key of a ConfigMap or a Secret.
pub struct Holder<'a> {
    pub kind: &'a str,
    pub namespace: &'a str,
    pub name: &'a str,
    pub key: &'a str,
}

impl Holder<'_> {
    pub fn title(&self) -> String {
        format!("{} of the {} {}", self.key, self.kind, self.name)
    }
}
