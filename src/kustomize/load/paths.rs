//! Follows a path that a kustomization writes to a file or a folder, or notes why it cannot.

use super::Loader;
use crate::input::Origin;
use crate::input::kustomization::FILE_NAMES;
use crate::input::names::{is_inside, joined, normalised};
use crate::kustomize::sheet::{At, SheetId};
use crate::kustomize::tree::{self, BuildStep, Need, Node};
use crate::model::{Finding, code};

const MISSING: &str = "is not there";

/// What a path leads to: the documents of a file, or the kustomization in a folder.
pub enum Found {
    File(Vec<SheetId>),
    Folder(usize),
}

/// Why part of a build is out of sight.
#[derive(Clone, Copy)]
pub enum Gap {
    Remote,
    Chart,
    Plugin,
    Unreadable(&'static str),
}

/// As kustomize tells a URL or a Git repository from a path.
pub fn is_remote(path: &str) -> bool {
    let path = path.to_lowercase();
    let is_scp_style =
        path.split_once('@').is_some_and(|(user, rest)| !user.contains('/') && rest.contains([':', '/']));
    path.contains("://")
        || is_scp_style
        || ["git::", "github.com/", "github.com:"].iter().any(|lead| path.starts_with(lead))
}

impl Loader<'_> {
    fn name_of(&self, folder: &str, written: &str) -> Option<String> {
        let is_local = !is_remote(written) && !written.starts_with('/');
        self.outside.name_of(&joined(folder, written)).filter(|_| is_local).map(|name| normalised(&name))
    }

    /// Notes a file that only the real kustomize reads, and returns its name.
    pub(super) fn need(&mut self, node: &mut Node, at: &At, written: &str) -> Option<String> {
        let name = self.name_of(&node.folder, written);
        match &name {
            Some(name) => node.needs.push(Need::File { written: written.to_owned(), name: name.clone() }),
            None => self.gap(node, at, written, Gap::Unreadable(MISSING)),
        }
        name
    }

    fn try_file(&mut self, node: &mut Node, written: &str) -> Result<Vec<SheetId>, &'static str> {
        let name = self.name_of(&node.folder, written).ok_or(MISSING)?;
        // A walk passes over other suffixes, so that it has missed the file says nothing of what the user meant.
        let is_walked = [".yaml", ".yml", ".json"].iter().any(|suffix| name.ends_with(suffix));
        let is_given = node.is_input && !is_walked && is_inside(&name, &node.folder) && !self.exclude.has(&name);
        let origin = if is_given { Origin::Found } else { Origin::Nearby };
        let file = self.loaded.open(&name, origin, &|path| self.outside.read(path))?;
        node.needs.push(Need::File { written: written.to_owned(), name });
        Ok(self.sheets_of(file))
    }

    /// The documents of a file that changes objects: a patch, replacements or a configuration.
    pub(super) fn file(&mut self, node: &mut Node, at: &At, written: &str) -> Vec<SheetId> {
        self.try_file(node, written).unwrap_or_else(|problem| {
            self.gap(node, at, written, Gap::Unreadable(problem));
            // Without a local file nothing builds, so there is no result to keep.
            node.steps.extend((is_remote(written) || problem != MISSING).then(|| BuildStep::Unknown(at.clone())));
            Vec::new()
        })
    }

    pub(super) fn kustomization_in(&mut self, from: &str, written: &str) -> Option<usize> {
        let names: Vec<_> = FILE_NAMES.iter().filter_map(|file| self.name_of(from, &joined(written, file))).collect();
        names.iter().find_map(|name| self.kustomization(name))
    }

    pub(super) fn file_or_folder(&mut self, node: &mut Node, at: &At, written: &str) -> Option<Found> {
        let problem = match self.try_file(node, written) {
            Ok(sheets) => return Some(Found::File(sheets)),
            Err(problem) => problem,
        };
        let Some(inner) = self.kustomization_in(&node.folder, written) else {
            self.gap(node, at, written, Gap::Unreadable(problem));
            return None;
        };
        self.link(node, written, inner).then_some(Found::Folder(inner))
    }

    fn link(&mut self, node: &mut Node, written: &str, inner: usize) -> bool {
        let included = &mut self.tree.nodes[inner];
        included.is_included = true;
        node.needs.push(Need::Folder { written: written.to_owned(), node: inner });
        node.is_partial |= included.is_partial;
        node.obstacle = node.obstacle.take().or(included.obstacle.clone());
        node.size += included.size;
        node.height = node.height.max(included.height + 1);
        self.is_within_limits(node)
    }

    pub(super) fn gap(&mut self, node: &mut Node, at: &At, written: &str, gap: Gap) {
        const PIPE: &str = "to check the whole, pipe what kustomize builds to lbfix";
        let counts = &mut *self.unexamined;
        let (count, problem, help) = match if is_remote(written) { Gap::Remote } else { gap } {
            Gap::Remote => {
                (&mut counts.remote_bases, "it names a remote part, and lbfix fetches nothing".to_owned(), PIPE)
            }
            Gap::Chart => (&mut counts.charts, "it inflates a Helm chart".to_owned(), PIPE),
            Gap::Plugin => (&mut counts.plugins, format!("it needs the plugin {written}, and lbfix runs none"), PIPE),
            Gap::Unreadable(problem) => {
                (&mut counts.unreadable_files, format!("{written} {problem}"), "if a script makes it, run that first")
            }
        };
        node.is_partial = true;
        if node.is_input {
            *count += 1;
            let message = format!("part of a build is not examined: {problem}");
            let finding = Finding::new(code::KUSTOMIZE_NOT_FOLLOWED, message).help(help);
            // A URL may hold a token, so its line is not shown.
            self.tree.findings.push(match is_remote(written) && written.contains('@') {
                true => finding.in_file(tree::file_of(&self.tree.sheets, &self.loaded.files, at.sheet)),
                false => finding.written_at(tree::written_at(&self.tree.sheets, at)),
            });
        }
        node.obstacle.get_or_insert(problem);
    }
}
