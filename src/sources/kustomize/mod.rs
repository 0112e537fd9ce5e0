//! Fixes a kustomize tree at its source, so that each build becomes what the pipe would make of it.
//!
//! Every kustomization is built in memory and piped through the overlays. The changes are carried back to the files
//! that they come from, and all is built again. An object that then differs from the pipe's result anywhere is
//! withheld everywhere, and the round is run again without it.

pub(super) mod build;
pub mod document;
mod explain;
pub(super) mod findings;
mod goals;
mod load;
mod pipe;
pub(super) mod prove;
mod refusal;
mod repair;
mod source_edits;
mod stale;
pub(super) mod tree;
mod verify;
pub(super) mod write_back;

use super::pipe::Piped;
use super::rounds::{self, Settled};
use crate::config::Config;
use crate::engine::{History, Inventory};
use crate::input::File;
use crate::model::{Finding, Id, Path, code};
use crate::outside::{Files, Renderer};
use build::Build;
use document::{At, DocumentId, SourceDocuments};
pub use load::{DeployedFolder, TreeLoader};
use prove::TreeProver;
use repair::TreeRepair;
use tree::Kustomization;
pub use tree::Tree;

#[derive(Clone, Copy)]
pub struct TreeRun<'a> {
    pub tree: &'a Tree,
    pub config: &'a Config,
    pub files: &'a [File],
    pub outside: &'a dyn Files,
    pub renderer: Option<&'a dyn Renderer>,
}

/// One kustomization: what it builds today, and what it should build.
struct BuildGoal<'a> {
    /// That of its node in the tree.
    number: usize,
    node: &'a Kustomization,
    old: Build,
    /// What the pipe makes of it.
    full: Piped,
    /// The same without the fixes that are withheld, if it has any.
    reduced: Option<Piped>,
}

impl BuildGoal<'_> {
    fn wanted(&self) -> &Piped {
        self.reduced.as_ref().unwrap_or(&self.full)
    }
}

impl<'a> TreeRun<'a> {
    pub(super) fn file_of(&self, document: DocumentId) -> &str {
        tree::file_of(&self.tree.documents, self.files, document)
    }

    pub(super) fn written_at(&self, at: &At) -> (Id, Path) {
        tree::written_at(&self.tree.documents, at)
    }

    /// Plans the edits of the sources, records the counts in `inventory`, and returns all findings. `plain` are those of
    /// the files that are in no tree.
    pub fn repair(
        &'a self,
        histories: &[History],
        inventory: &mut Inventory,
        plain: Option<Vec<Finding>>,
    ) -> Result<(SourceDocuments<'a>, Vec<Finding>), Finding> {
        if self.tree.is_empty() {
            self.tree.bases.clear();
            return Ok((SourceDocuments::new(&self.tree.documents), plain.unwrap_or_default()));
        }
        let mut repair = TreeRepair {
            run: self,
            goals: self.goals()?,
            prover: self.renderer.map(|renderer| TreeProver::new(self, renderer)),
            histories,
        };
        let Some(Settled {
            plan: documents,
            withheld,
        }) = rounds::settle(&mut repair, self.config)?
        else {
            let message = "the edits of a kustomize tree do not build as intended, so nothing was written";
            return Err(Finding::new(code::UNWRITABLE, message).help("report a bug"));
        };
        let TreeRepair { goals, prover, .. } = repair;

        for goal in goals.iter().filter(|goal| goal.node.is_input && !goal.node.is_included) {
            inventory.add(&goal.wanted().inventory);
        }
        let mut findings = findings::of_roots(self, &goals, plain);
        findings.extend(stale::all(self, &goals));
        findings.extend(self.tree.findings.iter().cloned());
        findings.extend(explain::all(&withheld, self, &goals));
        findings.extend(prover.into_iter().flat_map(TreeProver::into_findings));
        Ok((documents, findings))
    }

    /// Records the planned edits in `histories`.
    pub fn write_back(
        &self,
        documents: &SourceDocuments,
        histories: &mut Vec<History>,
    ) -> Result<Vec<Finding>, Finding> {
        let folded = write_back::folded(self, documents, histories)?;
        Ok(write_back::all(
            self,
            documents,
            &folded,
            histories,
            self.tree.edits_files,
        ))
    }
}
