//! The files of the repository, and which of them a deployer's path means.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use crate::input::Loaded;
use crate::model::SharedText;
use crate::model::file_names::{as_path, file_name, folder_of, folders_above, is_inside, is_label, joined, normalised};
use crate::outside::Files;
use crate::yaml;

/// What `flux bootstrap` calls the repository that it is run from.
const OWN_SOURCE: &str = "flux-system";

pub struct RepositoryFiles<'a> {
    outside: &'a dyn Files,
    /// By normalised name, each with its text if that has been read.
    inputs: BTreeMap<String, Option<SharedText>>,
    roots: Vec<String>,
    /// The sources that are known to be this repository.
    own_sources: HashSet<String>,
    /// Those that are known to be another.
    other_sources: HashSet<String>,
}

impl<'a> RepositoryFiles<'a> {
    pub fn new(loaded: &Loaded, outside: &'a dyn Files) -> Self {
        let names = loaded.input_names().filter(|(name, _)| !is_label(name));
        Self {
            outside,
            inputs: names.map(|(name, _)| (name.to_owned(), loaded.text_of(name))).collect(),
            roots: outside.roots().iter().map(|root| normalised(root)).collect(),
            other_sources: HashSet::new(),
            own_sources: HashSet::from([String::new(), OWN_SOURCE.to_owned()]),
        }
    }

    /// The names of all its files that may matter, inputs or not.
    pub fn all_files(&self) -> BTreeSet<String> {
        let below = |root: &String| {
            self.outside
                .files_below(root, false)
                .into_iter()
                .map(|path| joined(root, &path))
                .collect::<Vec<_>>()
        };
        let found = self.roots.iter().flat_map(below);
        let canonical = |name: String| {
            if self.inputs.contains_key(&name) {
                name
            } else {
                normalised(&self.outside.place_of(&name))
            }
        };
        found.map(canonical).chain(self.inputs.keys().cloned()).collect()
    }

    /// As a deployer finds them, in hidden folders too.
    pub fn files_below(&self, folder: &str) -> Vec<String> {
        let lead = joined(folder, "");
        let inputs = self
            .inputs
            .range(lead.clone()..)
            .map(|(name, _)| name)
            .take_while(|name| name.starts_with(&lead));
        let others = self
            .outside
            .files_below(folder, true)
            .into_iter()
            .map(|path| joined(folder, &path))
            // Most hidden files are the settings of some tool.
            .filter(|name| {
                !file_name(name).starts_with('.') || self.text(name).is_some_and(|text| text.contains("apiVersion"))
            });
        let names: BTreeSet<String> = inputs
            .filter(|name| is_inside(name, folder))
            .cloned()
            .chain(others)
            .collect();
        names.into_iter().collect()
    }

    /// None for a file that is missing, is no text or lies outside the repository.
    pub fn text(&self, name: &str) -> Option<String> {
        if let Some(text) = self.inputs.get(name).and_then(Option::as_ref) {
            return Some(text.to_string());
        }
        let real = self.outside.name_of(name).filter(|_| !self.outside.leads_out(name))?;
        Some(yaml::decode_file(name, self.outside.read(real.as_ref()).ok()?).ok()?.0)
    }

    /// Whether it is an input, or lies in a folder that was given.
    pub fn is_given(&self, name: &str) -> bool {
        let is_named = |folder: &str| self.outside.is_named(as_path(folder).as_ref());
        self.inputs.contains_key(name)
            || is_label(name)
            || (!self.roots.is_empty() && folders_above(name).any(is_named))
    }

    /// A source is this repository if one of its paths is here. The root is here whichever repository is meant, so that
    /// counts only for a source that is alone. `paths` are the deployers' files, sources and paths, and `urls` has those of
    /// Flux's sources by name.
    pub fn learn_sources(&mut self, paths: &[(String, String, String)], urls: &HashMap<String, HashSet<String>>) {
        if let Some(own) = urls.get(OWN_SOURCE) {
            let others = urls.iter().filter(|(_, theirs)| theirs.is_disjoint(own));
            self.other_sources = others.map(|(name, _)| name.clone()).collect();
        }
        let sources: HashSet<&String> = paths.iter().map(|(_, source, _)| source).collect();
        for (file, source, path) in paths.iter() {
            let path = folder_of(
                path.split("{{")
                    .next()
                    .filter(|head| head.len() < path.len())
                    .unwrap_or(&joined(path, "")),
            )
            .to_owned();
            let is_here = || {
                if is_root(&path) {
                    sources.len() == 1
                } else {
                    self.name_at(file, source, &path).is_some()
                }
            };
            if !self.own_sources.contains(source) && !self.other_sources.contains(source) && is_here() {
                self.own_sources.insert(source.clone());
            }
        }
    }

    pub fn is_own(&self, source: &str) -> bool {
        self.own_sources.contains(source)
    }

    /// The name of the folder or file at a path from the root, for a deployer in this file. An artifact may be made of a
    /// subfolder, and without Git the root is not known, so each folder above the file is tried, the outermost first.
    pub fn name_at(&self, file: &str, source: &str, path: &str) -> Option<String> {
        let path = normalised(path.trim_start_matches('/'));
        if !is_inside(&path, "") || (path.is_empty() && !self.is_own(source)) {
            return None;
        }
        let mut above: Vec<&str> = folders_above(file).collect();
        above.retain(|folder| {
            self.roots.is_empty() || self.roots.iter().any(|root| is_inside(folder, root)) || !folder.starts_with('/')
        });
        // Of several checkouts, the innermost that holds the file is its own.
        let own = self
            .roots
            .iter()
            .filter(|root| is_inside(file, root))
            .max()
            .or(self.roots.iter().find(|root| root.starts_with('/')));
        let checkouts = self
            .roots
            .iter()
            .filter(|root| Some(*root) != own && source != OWN_SOURCE);
        let name_in = |root: &str| {
            let name = normalised(&joined(root, &path));
            let folder = folder_of(&normalised(&self.outside.place_of(&joined(&name, "-")))).to_owned();
            match self.files_below(&folder).is_empty() {
                false => Some(folder),
                true => self.text(&name).map(|_| name),
            }
        };
        let here = own.map(String::as_str).into_iter().chain(above.into_iter().rev());
        let here = here.filter(|_| !self.other_sources.contains(source));
        here.chain(checkouts.map(String::as_str)).find_map(name_in)
    }
}

fn is_root(path: &str) -> bool {
    normalised(path.trim_start_matches('/')).is_empty()
}
