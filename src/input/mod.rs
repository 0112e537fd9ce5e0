//! From bytes to objects, remembering where each one came from.

mod body_text;
mod classify;
mod exclude;
mod file;
pub mod kustomization;
pub mod kustomize_keys;
mod loose;
mod open;
mod read;
mod recognise;
mod screen;
pub mod skip_comment;
mod unpack;

use std::collections::{BTreeMap, HashMap};
use std::io;

use serde_json::Value;

use crate::engine::{Arrival, Place};
use crate::k8s::inspection::Inspection;
use crate::model::file_names::{is_label, normalised};
use crate::model::{Finding, Id, Purpose, Unexamined, code};
use crate::wording::{listed_up_to, plural};
use crate::yaml::AliasBudget;
use classify::Classified;
pub use classify::{is_encrypted, is_list, purpose_by_itself};
pub use exclude::Exclude;
pub use file::{Document, File, ListDocument, Slot};
pub use kustomization::KustomizationFile;
use open::Spare;
use read::{ClassifiedFile, read_all};
pub use recognise::is_manifest;
use screen::WhyLeftAlone;

/// The most bytes that one run reads.
pub const INPUT_LIMIT: usize = 512 << 20;

/// How an input came to be part of the run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Origin {
    /// Named by the user, or standard input: it must be readable.
    Named,
    /// Found in a folder: left alone unless it holds manifests.
    Found,
    /// Found in the `templates` folder of a Helm chart: left alone, unless a renderer runs the chart.
    ChartTemplate,
    /// A kustomization near the inputs: read to learn what is built from them, and never changed.
    Nearby,
}

/// One file or stream.
#[derive(Debug)]
pub struct Input {
    name: String,
    contents: io::Result<Vec<u8>>,
    origin: Origin,
}

impl Input {
    /// `name` is a path with `/` between folders, or a label such as `<stdin>`. A read error fails the run.
    pub fn new(name: impl Into<String>, contents: io::Result<Vec<u8>>, origin: Origin) -> Self {
        Self {
            name: name.into(),
            contents,
            origin,
        }
    }

    pub(crate) fn name(&self) -> &str {
        &self.name
    }

    pub(crate) fn origin(&self) -> Origin {
        self.origin
    }

    /// A copy, with these bytes if there are any.
    pub(crate) fn with_bytes(&self, bytes: Option<&[u8]>) -> Self {
        let contents = match (bytes, &self.contents) {
            (Some(bytes), _) => Ok(bytes.to_vec()),
            (None, Ok(own)) => Ok(own.clone()),
            (None, Err(error)) => Err(error.kind().into()),
        };
        Self::new(&self.name, contents, self.origin)
    }

    pub(crate) fn len(&self) -> usize {
        self.contents.as_ref().map_or(0, Vec::len)
    }
}

/// Everything read, before any overlay has run.
#[derive(Default)]
pub struct Loaded {
    pub files: Vec<File>,
    /// An object's position is its id.
    pub objects: Vec<Arrival>,
    pub places: Vec<Place>,
    pub kustomizations: Vec<KustomizationFile>,
    pub findings: Vec<Finding>,
    /// Not yet read: whether they matter depends on the config.
    loose: Vec<Input>,
    place_numbers: HashMap<String, usize>,
    /// These two are by normalised name.
    file_numbers: HashMap<String, usize>,
    spare: HashMap<String, Spare>,
    left_alone: BTreeMap<String, WhyLeftAlone>,
    /// For the files that are read because a kustomization names them.
    pub late_budget: AliasBudget,
}

/// Fails with one finding for each file that cannot be read, and one for each that breaks a limit. `is_foreign` says
/// which of the files that a walk found lie outside the repository, and must not be written.
pub fn load(
    inputs: Vec<Input>,
    exclude: &Exclude,
    is_foreign: &dyn Fn(&str) -> bool,
    inspection: &Inspection,
) -> Result<Loaded, Vec<Finding>> {
    let mut loaded = Loaded::default();
    let mut manifests = Vec::with_capacity(inputs.len());
    for mut input in inputs {
        let is_excluded =
            input.origin != Origin::Nearby && !is_label(&input.name) && exclude.has(&normalised(&input.name));
        if is_excluded || (input.origin == Origin::Found && is_foreign(&input.name)) {
            loaded.left_alone.insert(
                input.name.clone(),
                if is_excluded {
                    WhyLeftAlone::Excluded
                } else {
                    WhyLeftAlone::LinkOut
                },
            );
            // Its build must not break, though it is not to be changed.
            if !KustomizationFile::is_named_so(&input.name) || input.contents.is_err() {
                continue;
            }
            input.origin = Origin::Nearby;
        }
        if input.is_loose() {
            loaded.loose.push(input);
        } else {
            manifests.push(input);
        }
    }
    let (parsed, others) = read_all(manifests, inspection)?;
    for (spare, reason) in others {
        loaded.leave_alone(spare, reason);
    }
    for file in parsed.iter().filter(|file| KustomizationFile::is_named_so(&file.name)) {
        let value = file.documents.iter().find_map(|document| match &document.content {
            Classified::Object(body, _) => Some(body.peek().into_owned()),
            other => Some(other.shell().clone()).filter(Value::is_object),
        });
        let name = file.name.clone();
        let origin = file.origin;
        if let Some(mut value) = value {
            kustomize_keys::respell(&mut value, "Kustomization");
            loaded.kustomizations.push(KustomizationFile { name, origin, value });
        }
    }
    let roles = kustomization::file_roles(&loaded.kustomizations);
    for file in parsed {
        let role = roles.get(&normalised(&file.name)).copied();
        match screen::parsed(&file, role) {
            Some(reason) => {
                let ClassifiedFile {
                    name,
                    text,
                    encoding,
                    origin,
                    ..
                } = file;
                loaded.leave_alone(
                    Spare {
                        name,
                        text: Some((text, encoding)),
                        origin,
                    },
                    reason,
                );
            }
            None => {
                loaded.findings.extend(screen::unseparated(&file));
                loaded.unpack(file, role == Some(kustomization::FileRole::Patch));
            }
        }
    }
    Ok(loaded)
}

pub fn unreadable(name: &str, error: &io::Error) -> Finding {
    Finding::new(code::IO_ERROR, format!("cannot read {name}: {error}"))
        .help("check the path and its permissions")
        .in_file(name)
}

impl Loaded {
    /// The first KRM `ResourceList`, with its items taken out.
    pub fn resource_list(&self) -> Option<(&File, &Document, &Value)> {
        let mut documents = self
            .files
            .iter()
            .flat_map(|file| file.documents.iter().map(move |doc| (file, doc)));
        documents.find_map(|(file, document)| Some((file, document, document.slot.resource_list()?)))
    }

    /// Shields the items that a host read from excluded files. They must still go back to it.
    pub fn exclude_items(&mut self, exclude: &Exclude) {
        for object in &mut self.objects {
            if object.body.header.package_path().is_some_and(|path| exclude.has(path)) {
                object.purpose = Purpose::Evidence;
            }
        }
    }

    /// kustomize hands a generator its config as the only item, and a legacy one nothing at all.
    pub fn run_as_generator(&self, is_legacy_plugin: bool) -> Option<Finding> {
        let is_generator = match &self.objects[..] {
            [only] => self.resource_list().is_some_and(|(.., list)| {
                let (config, item) = (&list["functionConfig"], &only.body.header);
                config["apiVersion"] == item.api_version() && config["kind"] == item.kind()
            }),
            objects => objects.is_empty() && is_legacy_plugin,
        };
        let message = "lbfix was handed no manifests, so whatever is built stays as it is";
        let help = "in the kustomization, list lbfix under `transformers:`, and not under `generators:`";
        is_generator.then(|| Finding::new(code::NO_MANIFESTS, message).help(help))
    }

    /// `kubectl apply` would take a patch for the whole object. Only a run that names nothing but patches prints them.
    pub fn keep_instructions_off_stdout(&mut self) {
        let objects = &self.objects;
        let is_instruction = |id: Id| matches!(objects[id.0].purpose, Purpose::Fragment | Purpose::Instruction);
        let instructs = |file: &File| {
            let has = |is_wanted: bool| {
                file.documents
                    .iter()
                    .any(|document| document.slot.has_object(&|id| is_instruction(id) == is_wanted))
            };
            has(true) && !has(false)
        };
        let mut printed = self.files.iter().filter(|file| file.joins_stream);
        if printed.all(|file| file.origin == Origin::Named && instructs(file)) {
            return;
        }
        let mut withheld = Vec::new();
        for file in self
            .files
            .iter_mut()
            .filter(|file| file.joins_stream && instructs(file))
        {
            file.joins_stream = false;
            self.left_alone.insert(file.name.clone(), WhyLeftAlone::Instructions);
            withheld.extend(file.documents.iter().flat_map(|document| document.slot.ids()));
        }
        withheld
            .into_iter()
            .for_each(|id| self.objects[id.0].purpose = Purpose::Instruction);
    }

    /// The note on the files that were left alone. Those that may hide objects are counted in `unexamined`.
    pub fn summarise(&mut self, unexamined: &mut Unexamined, has_charts: bool) -> Option<Finding> {
        const NAMED: usize = 3;
        self.spare = HashMap::new();
        let mut groups = BTreeMap::<WhyLeftAlone, Vec<&str>>::new();
        for (name, reason) in &self.left_alone {
            groups.entry(*reason).or_default().push(name);
        }
        let count = |reason| groups.get(&reason).map_or(0, Vec::len);
        unexamined.templates += count(WhyLeftAlone::Template);
        unexamined.encrypted_files += count(WhyLeftAlone::Encrypted);
        unexamined.unreadable_files += count(WhyLeftAlone::BrokenKustomization);
        unexamined.excluded_files += count(WhyLeftAlone::Excluded) + count(WhyLeftAlone::LinkOut);
        let help = if count(WhyLeftAlone::Template) > 0 && has_charts {
            "to check a Helm chart, add --render; render any other template, and pipe the result to lbfix"
        } else if count(WhyLeftAlone::Template) + count(WhyLeftAlone::Encrypted) > 0 {
            "to check a template or an encrypted file, render or decrypt it and pipe the result to lbfix"
        } else {
            ""
        };
        let describe = |(reason, names): (&WhyLeftAlone, &Vec<&str>)| {
            format!("{} ({})", reason.description(), listed_up_to(NAMED, names.iter()))
        };
        let described: Vec<String> = groups.iter().map(describe).collect();
        let message = format!(
            "left {} alone: {}",
            plural(self.left_alone.len(), "file"),
            described.join("; ")
        );
        let first = groups.values().flatten().next()?;
        Some(Finding::new(code::FILES_LEFT_ALONE, message).help(help).in_file(first))
    }

    fn leave_alone(&mut self, spare: Spare, reason: WhyLeftAlone) {
        if spare.origin != Origin::Nearby {
            self.left_alone.insert(spare.name.clone(), reason);
        }
        self.spare.insert(normalised(&spare.name), spare);
    }

    fn add_object(&mut self, object: Arrival) -> Id {
        self.objects.push(object);
        Id(self.objects.len() - 1)
    }

    fn add_file(&mut self, file: File) -> usize {
        self.note_skip_comments(&file.text, &file.documents);
        self.file_numbers.insert(normalised(&file.name), self.files.len());
        self.files.push(file);
        self.files.len() - 1
    }

    fn place(&mut self, path: &str) -> usize {
        if let Some(&number) = self.place_numbers.get(path) {
            return number;
        }
        let mut folders: Vec<String> = normalised(path).split('/').map(str::to_owned).collect();
        folders.pop();
        self.place_numbers.insert(path.to_owned(), self.places.len());
        self.places.push(Place { folders });
        self.places.len() - 1
    }
}
