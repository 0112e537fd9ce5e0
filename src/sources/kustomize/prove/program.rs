//! Has the real kustomize build a copy of the sources, with the planned edits in it.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::Path;

use serde_json::Value;

use super::copy::{self, CopyLayout, DEPLOYERS};
use super::{compare, deployer};
use crate::deployers::stand_in::HASH;
use crate::engine::History;
use crate::model::file_names::normalised;
use crate::model::{Fields, Finding, code};
use crate::output::{self, Results};
use crate::outside::{Renderer, is_at_limit};
use crate::sources::complaint;
use crate::sources::kustomize::build::Build;
use crate::sources::kustomize::document::{DocumentHome, DocumentId, Edited, SourceDocuments};
use crate::sources::kustomize::tree::Kustomization;
use crate::sources::kustomize::{TreeRun, write_back};

pub const COMPARE_YOURSELF: &str = "build it yourself before and after, and compare";

/// One state of the sources, as text.
pub struct SourceTexts<'a> {
    run: &'a TreeRun<'a>,
    documents: &'a SourceDocuments<'a>,
    pub(super) folded: BTreeMap<DocumentId, Edited>,
    edits: Vec<output::Edits>,
    /// The position of each file by its normalised name.
    files: HashMap<String, usize>,
}

/// The files of one build.
pub struct BuildCopy {
    pub(super) files: Vec<(String, Vec<u8>)>,
    layout: CopyLayout,
}

impl<'a> SourceTexts<'a> {
    pub fn of(
        run: &'a TreeRun<'a>,
        documents: &'a SourceDocuments<'a>,
        histories: &[History],
    ) -> Result<Self, Finding> {
        let folded = write_back::folded(run, documents, histories)?;
        let mut histories = histories.to_vec();
        write_back::all(run, documents, &folded, &mut histories, true);
        let written = output::write(run.files, &Results::new(&histories), &mut Vec::new(), &|_| Vec::new())?;
        let names = run.files.iter().map(|file| normalised(&file.name));
        Ok(Self {
            run,
            documents,
            folded,
            edits: written.edits,
            files: names.zip(0..).collect(),
        })
    }

    /// Whether the edits reach what this build reads.
    pub(super) fn touch(&self, node: &Kustomization) -> bool {
        let base = node.deployer.as_ref().and_then(|edits| edits.base);
        let own = base.map(|base| self.run.tree.nodes[base].document);
        let mut documents = node.deployer.iter().flat_map(|edits| &edits.holders).chain(&own);
        let is_edited = |name: &String| self.files.get(name).is_some_and(|&file| !self.edits[file].is_empty());
        documents.any(|document| self.folded.contains_key(document))
            || CopyLayout::of(node, self.run, self.documents)
                .files
                .values()
                .any(is_edited)
    }

    /// The bytes of each file that differs from what was read, or is new.
    pub fn changed_files(&self) -> BTreeMap<String, Vec<u8>> {
        let edited = self
            .run
            .files
            .iter()
            .zip(&self.edits)
            .filter(|(_, edits)| !edits.is_empty());
        let edited = edited.map(|(file, edits)| {
            (
                file.name.clone(),
                file.encoding.encode_parts(edits.parts(&file.text)).concat(),
            )
        });
        let new = self.documents.new_files.iter();
        edited
            .chain(new.map(|(name, file)| (name.clone(), write_back::text_of(self.run, file).into_bytes())))
            .collect()
    }

    pub fn copy(&self, node: &Kustomization) -> BuildCopy {
        let (run, layout) = (self.run, CopyLayout::of(node, self.run, self.documents));
        let contents = |name: &String| match (self.files.get(name), self.documents.new_files.get(name)) {
            _ if name == DEPLOYERS => self.of_deployer(node).map(|value| value.to_string().into_bytes()),
            (_, Some(new)) => Some(write_back::text_of(run, new).into_bytes()),
            (Some(&file), None) => {
                let parts = self.edits[file].parts(&run.files[file].text);
                Some(run.files[file].encoding.encode_parts(parts).concat())
            }
            (None, None) => run.outside.read(Path::new(name)).ok(),
        };
        let files = layout
            .files
            .iter()
            .filter_map(|(path, name)| Some((path.clone(), contents(name)?)));
        BuildCopy {
            files: files.collect(),
            layout,
        }
    }

    fn of_deployer(&self, node: &Kustomization) -> Option<Value> {
        let edits = node.deployer.as_ref()?;
        let (own, new_files) = match edits.base.map(|base| self.run.tree.nodes[base].document) {
            Some(document) => {
                let edited = self.folded.get(&document).map(|edited| &edited.value);
                (
                    (**edited.unwrap_or(&self.run.tree.documents[document.0].value)).clone(),
                    Vec::new(),
                )
            }
            None => (Value::Null, copy::new_files(node, self.documents)),
        };
        Some(deployer::edited(own, (node, edits), new_files, self.documents))
    }
}

impl BuildCopy {
    /// The inner error is kustomize's complaint. `model` is what lbfix takes the build to be.
    pub fn build(
        &self,
        run: &TreeRun,
        renderer: &dyn Renderer,
        model: &Build,
    ) -> Result<Result<Vec<Value>, String>, Finding> {
        let output = match renderer.kustomize(&self.files, &self.layout.folder) {
            Ok(output) => output.map_err(|words| complaint::of_kustomize(&words, self.layout.files.values())),
            Err(error) if is_at_limit(&error) => Err(error.to_string()),
            Err(error) => {
                let finding = Finding::new(code::IO_ERROR, format!("cannot run kustomize: {error}"));
                return Err(finding.help("mend that, or run without --render"));
            }
        };
        let items = model.original_items();
        let generated =
            items.filter(|item| matches!(run.tree.documents[item.source.0].home, DocumentHome::Generated(_)));
        let names = generated.map(|item| item.value["metadata"]["name"].text().trim_end_matches(HASH));
        Ok(output.and_then(|output| compare::objects(output, &names.collect::<HashSet<&str>>())))
    }
}

pub fn unproven(run: &TreeRun, node: &Kustomization, reason: &str, help: &str) -> Finding {
    let message = format!("the new build of {} is not proven: {reason}", node.name);
    Finding::new(code::KUSTOMIZE_UNPROVEN, message)
        .help(help)
        .in_file(run.file_of(node.document))
}
