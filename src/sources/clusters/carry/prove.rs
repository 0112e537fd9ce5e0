//! Has the real kustomize build each part that changes, before and after.

use std::collections::HashMap;

use rayon::prelude::*;
use serde_json::Value;

use super::verify::{documents_of, is_as_wanted};
use super::{Carrier, Failures, SourcesDraft};
use crate::model::{Finding, ObjectName, same};
use crate::outside::Renderer;
use crate::sources::clusters::objects::PartBuild;
use crate::sources::kustomize::document::DocumentId;
use crate::sources::kustomize::prove::{COMPARE_YOURSELF, SourceTexts, unproven};
use crate::sources::kustomize::tree::KustomizationKind;

enum PartVerdict {
    Proven,
    Unproven(Finding),
    /// With the documents that change in it.
    Disproved(Vec<DocumentId>, String),
}

impl Carrier<'_, '_> {
    /// Returns the findings about the builds that cannot be proven.
    pub(super) fn prove(
        &self,
        draft: &SourcesDraft,
        builds: &[PartBuild],
        failures: &mut Failures,
    ) -> Result<Vec<Finding>, Finding> {
        let Some(renderer) = self.run.renderer else {
            return Ok(Vec::new());
        };
        let texts = [
            SourceTexts::of(self.run, self.before, self.histories)?,
            SourceTexts::of(self.run, &draft.documents, self.histories)?,
        ];
        let judge = |(part, new): (usize, &PartBuild)| self.judge(part, new, &texts, renderer);
        let verdicts: Vec<_> = builds.par_iter().enumerate().map(judge).collect();
        let mut findings = Vec::new();
        for (new, verdict) in builds.iter().zip(verdicts) {
            match verdict? {
                PartVerdict::Proven => {}
                PartVerdict::Unproven(finding) => findings.push(finding),
                PartVerdict::Disproved(changed, why) => failures.blame_part(new, changed, &why),
            }
        }
        Ok(findings)
    }

    fn judge(
        &self,
        part: usize,
        new: &PartBuild,
        texts: &[SourceTexts; 2],
        renderer: &dyn Renderer,
    ) -> Result<PartVerdict, Finding> {
        let (run, old) = (self.run, &self.builds[part].build);
        let (added, kept): (Vec<_>, Vec<_>) = new.build.items.iter().partition(|item| item.number.is_some());
        let changed: Vec<_> = old
            .items
            .iter()
            .zip(kept)
            .filter(|(old, new)| old.value != new.value)
            .collect();
        let node = self.clusters.parts[part]
            .folder()
            .map(|folder| &run.tree.nodes[folder.node]);
        let is_built = |role| role != KustomizationKind::Manifests;
        let Some(node) = node.filter(|node| is_built(node.role) && !(added.is_empty() && changed.is_empty())) else {
            return Ok(PartVerdict::Proven);
        };
        if let Some(obstacle) = &node.obstacle {
            return Ok(PartVerdict::Unproven(unproven(run, node, obstacle, COMPARE_YOURSELF)));
        }
        let before = match texts[0].copy(node).build(run, renderer, old)? {
            Ok(objects) => objects,
            Err(complaint) => {
                let reason = format!("kustomize fails on it as it is: {complaint}");
                return Ok(PartVerdict::Unproven(unproven(run, node, &reason, COMPARE_YOURSELF)));
            }
        };
        let disproved = |why: String| {
            PartVerdict::Disproved(changed.iter().flat_map(|(item, _)| documents_of(item)).collect(), why)
        };
        let after = match texts[1].copy(node).build(run, renderer, old)? {
            Ok(objects) => objects,
            Err(complaint) => {
                return Ok(disproved(format!(
                    "kustomize would fail to build {}: {complaint}",
                    node.name
                )));
            }
        };
        // Each object as kustomize built it before, or as the model has it now.
        let mut due: HashMap<ObjectName, (&Value, bool)> = before
            .iter()
            .map(|object| (ObjectName::of(object), (object, false)))
            .collect();
        changed
            .iter()
            .for_each(|(old, _)| _ = due.remove(&ObjectName::of(&old.value)));
        let new_items = added
            .into_iter()
            .chain(changed.iter().map(|(_, new)| *new))
            .filter(|item| !item.value.is_null());
        due.extend(new_items.map(|item| (ObjectName::of(&item.value), (&*item.value, true))));
        let is_due = |object: &Value| match due.get(&ObjectName::of(object)) {
            Some((wanted, true)) => is_as_wanted(object, wanted),
            Some((wanted, false)) => same(object, wanted),
            None => false,
        };
        Ok(match after.len() == due.len() && after.iter().all(is_due) {
            true => PartVerdict::Proven,
            false => disproved(format!(
                "kustomize would build {} otherwise than lbfix means",
                node.name
            )),
        })
    }
}
