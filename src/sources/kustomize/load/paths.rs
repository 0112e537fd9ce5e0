//! Follows a path that a kustomization writes to a file or a folder, or notes why it cannot.

use std::sync::Arc;

use serde_json::Value;

use super::TreeLoader;
use crate::input::kustomization::FILE_NAMES;
use crate::input::{Document, Origin, Slot, is_encrypted, is_list};
use crate::model::file_names::{is_inside, joined, normalised};
use crate::model::{Fields, Finding, code};
use crate::secrets::fields::is_ciphertext;
use crate::sources::kustomize::document::{At, DocumentId};
use crate::sources::kustomize::tree::{self, BuildInput, BuildStep, Kustomization};

const MISSING: &str = "is not there";
const OUTSIDE: &str = "leads out of the repository";

/// What a path leads to: a file, or the kustomization in a folder.
pub enum PathTarget {
    File(usize),
    Folder(usize),
}

/// Why part of a build is out of sight.
#[derive(Clone, Copy)]
pub enum Gap {
    Remote,
    Chart,
    Plugin,
    /// A key, or the form of its value.
    Unknown,
    Cycle,
    Encrypted,
    Unreadable(&'static str),
}

/// As kustomize tells a URL or a Git repository from a path.
pub fn is_remote(path: &str) -> bool {
    let path = path.to_lowercase();
    let is_scp_style = path
        .split_once('@')
        .is_some_and(|(user, rest)| !user.contains('/') && rest.contains([':', '/']));
    path.contains("://")
        || is_scp_style
        || ["git::", "github.com/", "github.com:"]
            .iter()
            .any(|lead| path.starts_with(lead))
}

impl TreeLoader<'_> {
    fn name_of(&self, folder: &str, written: &str) -> Option<String> {
        let is_local = !is_remote(written) && !written.starts_with('/');
        self.outside
            .name_of(&joined(folder, written))
            .filter(|_| is_local)
            .map(|name| normalised(&name))
    }

    pub(super) fn is_there(&self, folder: &str, written: &str) -> bool {
        self.name_of(folder, written).is_some() || !self.places_in(folder, written).is_empty()
    }

    /// Notes a file that only the real kustomize reads, and returns its name.
    pub(super) fn need(&mut self, node: &mut Kustomization, at: &At, written: &str) -> Option<String> {
        let name = self.name_of(&node.folder, written).ok_or(MISSING).and_then(|name| {
            if self.outside.leads_out(&joined(&node.folder, written)) {
                Err(OUTSIDE)
            } else {
                Ok(name)
            }
        });
        match &name {
            Ok(name) => node.needs.push(BuildInput::File {
                written: written.to_owned(),
                name: name.clone(),
            }),
            Err(problem) => self.gap(node, at, written, Gap::Unreadable(problem)),
        }
        name.ok()
    }

    /// What lies outside the repository still withholds fixes, but no program is handed it.
    pub(super) fn keep_out_of_copies(&self, node: &mut Kustomization, path: &str) {
        if self.outside.leads_out(path) {
            node.obstacle
                .get_or_insert_with(|| format!("{} {OUTSIDE}", normalised(path)));
        }
    }

    fn try_file(&mut self, node: &mut Kustomization, written: &str) -> Result<usize, &'static str> {
        let name = self.name_of(&node.folder, written).ok_or(MISSING)?;
        // A walk passes over other suffixes, so that it has missed the file says nothing of what the user meant.
        let is_walked = [".yaml", ".yml", ".json"].iter().any(|suffix| name.ends_with(suffix));
        let is_given = node.is_input && !is_walked && is_inside(&name, &node.folder) && !self.exclude.has(&name);
        let origin = if is_given { Origin::Found } else { Origin::Nearby };
        let file = self.loaded.open(&name, origin, &|path| self.outside.read(path))?;
        self.keep_out_of_copies(node, &joined(&node.folder, written));
        node.needs.push(BuildInput::File {
            written: written.to_owned(),
            name,
        });
        Ok(file)
    }

    /// The documents of a file that changes objects: a patch, replacements or a configuration.
    pub(super) fn file(&mut self, node: &mut Kustomization, at: &At, written: &str) -> Vec<DocumentId> {
        let target = at.path.get(&self.value(at.document))["target"].clone();
        match self.try_file(node, written) {
            Ok(file) => {
                for header in self.encrypted_in(file) {
                    self.gap(node, at, written, Gap::Encrypted);
                    let picks = if target.is_object() { target.clone() } else { header };
                    node.steps.push(BuildStep::Unknown(at.clone(), Arc::new(picks)));
                }
                self.documents_of(file)
            }
            Err(problem) => {
                self.gap(node, at, written, Gap::Unreadable(problem));
                // Without a local file nothing builds, so there is no result to keep.
                let step = BuildStep::Unknown(at.clone(), Arc::new(target));
                node.steps
                    .extend((is_remote(written) || problem != MISSING).then_some(step));
                Vec::new()
            }
        }
    }

    /// The kind and name of each document that SOPS has encrypted, as far as they can be read.
    pub(super) fn encrypted_in(&self, file: usize) -> Vec<Value> {
        let header = |document: &Document| {
            let Slot::Other(value) = &document.slot else {
                return None;
            };
            let kind = Some(&value["kind"]).filter(|_| !is_list(value)).unwrap_or(&Value::Null);
            let fields = [("kind", kind), ("name", &value["metadata"]["name"])].into_iter();
            let readable = fields.filter(|(_, field)| field.is_string() && !is_ciphertext(field.text()));
            is_encrypted(value).then(|| readable.map(|(key, field)| (key, field.clone())).collect())
        };
        self.loaded.files[file].documents.iter().filter_map(header).collect()
    }

    /// The places of the kustomization files in a folder.
    fn places_in(&self, from: &str, written: &str) -> Vec<String> {
        let files = FILE_NAMES
            .iter()
            .map(|file| joined(written, file))
            .filter(|file| self.name_of(from, file).is_some());
        files
            .map(|file| normalised(&self.outside.place_of(&joined(from, &file))))
            .collect()
    }

    pub(super) fn kustomization_in(&mut self, from: &str, written: &str) -> Option<usize> {
        self.places_in(from, written)
            .iter()
            .find_map(|place| self.kustomization(place))
    }

    pub(super) fn file_or_folder(&mut self, node: &mut Kustomization, at: &At, written: &str) -> Option<PathTarget> {
        let problem = match self.try_file(node, written) {
            Ok(file) => return Some(PathTarget::File(file)),
            Err(problem) => problem,
        };
        if let Some(inner) = self.kustomization_in(&node.folder, written) {
            self.keep_out_of_copies(node, &joined(&node.folder, written));
            return self.link(node, written, inner).then_some(PathTarget::Folder(inner));
        }
        let gap = match self.places_in(&node.folder, written).first() {
            Some(place) if self.open.contains(place) => Gap::Cycle,
            Some(_) => Gap::Unreadable("has a kustomization that lbfix cannot read"),
            None => Gap::Unreadable(problem),
        };
        self.gap(node, at, written, gap);
        None
    }

    fn link(&mut self, node: &mut Kustomization, written: &str, inner: usize) -> bool {
        node.needs.push(BuildInput::Folder {
            written: written.to_owned(),
            node: inner,
        });
        node.size += self.tree.nodes[inner].size;
        self.take_after(node, inner);
        self.is_within_limits(node)
    }

    /// What holds for a build holds for one that is made from it.
    pub(super) fn take_after(&mut self, node: &mut Kustomization, inner: usize) {
        let included = &mut self.tree.nodes[inner];
        included.is_included = true;
        node.builds_inputs |= included.builds_inputs;
        node.is_partial |= included.is_partial;
        node.has_targets |= included.has_targets;
        node.charts.extend(included.charts.iter().cloned());
        node.obstacle = node.obstacle.take().or(included.obstacle.clone());
        node.height = node.height.max(included.height + 1);
    }

    pub(super) fn gap(&mut self, node: &mut Kustomization, at: &At, written: &str, gap: Gap) {
        const PIPE: &str = "to check the whole, pipe what kustomize builds to lbfix";
        let counts = &mut *self.unexamined;
        // The walk has counted an encrypted file.
        let mut uncounted = 0;
        let (count, problem, help) = match if is_remote(written) { Gap::Remote } else { gap } {
            Gap::Unknown => {
                let problem = format!("lbfix does not know `{written}`, or not in this form");
                (
                    &mut counts.unreadable_files,
                    problem,
                    "check its spelling and its indentation, which kustomize 5.8 does not take",
                )
            }
            Gap::Cycle => {
                let problem = format!(
                    "{written} includes {} in turn, and kustomize refuses a cycle",
                    node.name
                );
                (
                    &mut counts.unreadable_files,
                    problem,
                    "move what they share into a base that both include",
                )
            }
            Gap::Encrypted => (
                &mut uncounted,
                format!("{written} is encrypted with SOPS"),
                "to fix what it touches, decrypt it for the run",
            ),
            Gap::Remote => (
                &mut counts.remote_bases,
                "it names a remote part, and lbfix fetches nothing".to_owned(),
                PIPE,
            ),
            Gap::Chart => (&mut counts.charts, "it inflates a Helm chart".to_owned(), PIPE),
            Gap::Plugin => (
                &mut counts.plugins,
                format!("it needs the plugin {written}, and lbfix runs none"),
                PIPE,
            ),
            Gap::Unreadable(problem) => (
                &mut counts.unreadable_files,
                format!("{written} {problem}"),
                "if a script makes it, run that first",
            ),
        };
        node.is_partial = true;
        if node.is_input {
            *count += 1;
            let message = format!("part of a build is not examined: {problem}");
            let finding = Finding::new(code::KUSTOMIZE_NOT_FOLLOWED, message).help(help);
            // Any part of a URL's user or query may be a token, so its line is not shown.
            self.tree
                .findings
                .push(match is_remote(written) && written.contains(['@', '?']) {
                    true => finding.in_file(tree::file_of(&self.tree.documents, &self.loaded.files, at.document)),
                    false => finding.written_at(tree::written_at(&self.tree.documents, at)),
                });
        }
        node.obstacle.get_or_insert(problem);
    }
}
