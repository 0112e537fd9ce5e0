//! What a running overlay sees and may do.

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;
use serde_json::Value;

use super::edit::{Addition, Draft, Finished};
use super::moves::SharedMoves;
use super::{Edit, History, Inventory, Moves, Revision, Stream, Task, tracking};
use crate::model::{
    Code, Fields, Finding, Id, Kind, OBJECTS_PER_TASK, Object, ObjectName, Path, Problem, Purpose, Version, code,
};

/// The settings of a run that overlays may ask about.
#[derive(Clone)]
pub struct RunSettings {
    pub kube_version: Version,
    pub running: BTreeSet<&'static str>,
    /// The running overlay that does each task.
    pub tasks: BTreeMap<Task, &'static str>,
    /// Overlays named by `--enable` or `--only`.
    pub enabled_by_name: BTreeSet<&'static str>,
    /// Overlays that have an entry in the config.
    pub configured: BTreeSet<&'static str>,
    pub skipped_codes: BTreeSet<&'static str>,
}

impl RunSettings {
    /// Drops the findings whose code the settings or their object skip.
    pub fn drop_skipped(&self, findings: &mut Vec<Finding>, histories: &[History]) {
        findings.retain(|finding| {
            let object = finding.id().and_then(|id| histories[id.0].original.as_ref());
            !self.skipped_codes.contains(finding.code.name)
                && !object.is_some_and(|object| object.skipped().any(|name| name == finding.code.name))
        });
    }
}

/// Takes the object before a fix with its moves, unless the fix adds it, and the result.
type Postcheck<'a> = &'a (dyn Fn(Option<(&Object, &Moves)>, Revision) -> Option<Problem> + Sync);

pub struct Context<'a> {
    pub stream: &'a mut Stream,
    pub findings: &'a mut Vec<Finding>,
    pub inventory: &'a mut Inventory,
    pub plan: &'a RunSettings,
    pub overlay: &'static str,
    /// Refuses to repair an object that the API server would refuse whatever the repair.
    pub precheck: fn(&Object) -> Result<(), Finding>,
    /// Refuses a fix whose result the API server would refuse.
    pub postcheck: Postcheck<'a>,
    /// Whether the schema finds nothing in a value.
    pub is_sound: fn(&Value) -> bool,
    /// Whether this overlay must leave an object as it is, and add nothing beside it. The caller says why.
    pub is_withheld: &'a (dyn Fn(Id) -> bool + Sync),
}

/// A fix that has succeeded on copies.
struct Proposal {
    drafts: Vec<Finished>,
    additions: Vec<Addition>,
    findings: Vec<Finding>,
}

impl Context<'_> {
    pub fn may_edit(&self, object: &Object) -> bool {
        object.purpose == Purpose::Manifest && !object.skips(self.overlay)
    }

    /// The objects of these kinds that this overlay may change unasked.
    pub fn editable(&self, kinds: &[Kind]) -> Vec<Object> {
        self.stream
            .of_kinds(kinds)
            .into_iter()
            .filter(|object| self.may_edit(object))
            .collect()
    }

    /// Those of them that pass a test, which runs in parallel.
    pub fn editable_if(&self, kind: Kind, is_wanted: impl Fn(&Object) -> bool + Sync + Send) -> Vec<Object> {
        self.editable(&[kind]).into_par_iter().filter(is_wanted).collect()
    }

    /// The same for a migration, which applies to every kind and to kustomize patches too.
    pub fn migratable(&self, wanted: impl Fn(&Object) -> bool + Sync) -> Vec<Object> {
        let is_open = |object: &Object| matches!(object.purpose, Purpose::Manifest | Purpose::Fragment);
        self.stream
            .matching(|object| wanted(object) && is_open(object) && !object.skips(self.overlay))
    }

    pub fn is_skipped(&self, code: Code, object: &Object) -> bool {
        self.plan.skipped_codes.contains(code.name) || object.skips(code.name)
    }

    pub fn report(&mut self, finding: Finding) {
        self.record(self.as_read(finding));
    }

    /// Gives the finding's field the name that it has in the input.
    fn as_read(&self, mut finding: Finding) -> Finding {
        if let Some(id) = finding.id() {
            finding.field = self.stream.history(id).moves.origin(&finding.field);
        }
        finding
    }

    fn record(&mut self, mut finding: Finding) {
        let object = finding.id().and_then(|id| self.stream.get(id));
        if !object.is_some_and(|object| object.skips(self.overlay)) {
            finding.overlay = Some(self.overlay);
            self.findings.push(finding);
        }
    }

    /// Runs one fix. If the body fails, nothing changes and its finding is reported. Returns whether it succeeded.
    pub fn fix(&mut self, why: &str, body: impl FnOnce(&mut Edit) -> Result<(), Finding>) -> bool {
        self.commit(why, self.propose(body))
    }

    /// Runs one fix for each object, in parallel. The fixes must not depend on each other.
    pub fn fix_each(
        &mut self,
        objects: &[Object],
        why: impl Fn(&Object) -> String,
        body: impl Fn(&Object, &mut Edit) -> Result<(), Finding> + Sync,
    ) {
        let shared_moves = SharedMoves::default();
        let propose = |object: &Object| {
            let mut proposal = self.propose(|edit| body(object, edit));
            for draft in proposal.iter_mut().flat_map(|proposal| &mut proposal.drafts) {
                draft.moves = shared_moves.like(&draft.moves);
            }
            proposal
        };
        let proposals: Vec<_> = objects.par_iter().with_max_len(OBJECTS_PER_TASK).map(propose).collect();
        for (object, proposal) in objects.iter().zip(proposals) {
            self.commit(&why(object), proposal);
        }
    }

    fn propose(&self, body: impl FnOnce(&mut Edit) -> Result<(), Finding>) -> Result<Proposal, Finding> {
        let mut edit = Edit::new(self.stream, self.is_sound);
        let outcome = body(&mut edit);
        let Edit {
            mut drafts,
            additions,
            mut findings,
            ..
        } = edit;

        let mut refusal = outcome.err();
        for finding in findings.iter_mut().chain(&mut refusal) {
            if let Some(id) = finding.id() {
                let moves = drafts
                    .get(&id)
                    .map_or(&self.stream.history(id).moves, |draft| &draft.moves);
                finding.field = moves.origin(&finding.field);
            }
        }
        drafts.values_mut().for_each(Draft::keep_host_annotations);
        let is_changed = |draft: &Draft| draft.is_removed || !draft.object.reads_as(&draft.value);
        drafts.retain(|_, draft| refusal.is_some() || is_changed(draft));
        // A field of the wrong type is the likely cause of any other failure, so it is named first.
        let mut doubtful = drafts
            .values()
            .map(|draft| &draft.object)
            .filter(|object| !object.is_known_sound());
        let mistyped = doubtful
            .find_map(|object| (self.precheck)(object).err())
            .map(|finding| self.as_read(finding));
        match mistyped
            .or(refusal)
            .or_else(|| self.objection(drafts.values().collect(), &additions))
        {
            Some(refusal) => Err(refusal),
            None => Ok(Proposal {
                drafts: drafts.into_values().map(|draft| draft.finish(self.is_sound)).collect(),
                additions,
                findings,
            }),
        }
    }

    fn commit(&mut self, why: &str, proposal: Result<Proposal, Finding>) -> bool {
        let Proposal {
            drafts,
            additions,
            findings,
        } = match proposal {
            Ok(proposal) => proposal,
            // Reported even about an object that skips this overlay, as it is why the others did not change.
            Err(mut refusal) => {
                refusal.overlay = Some(self.overlay);
                self.findings.push(refusal);
                return false;
            }
        };
        let mut touched = drafts
            .iter()
            .map(|draft| draft.id)
            .chain(additions.iter().map(|addition| addition.beside.id));
        if touched.any(self.is_withheld) {
            return false;
        }
        for Finished {
            id,
            object,
            moves,
            reasons,
        } in drafts
        {
            self.stream.replace(id, object);
            let reasons = if reasons.is_empty() {
                vec![why.to_owned()]
            } else {
                reasons
            };
            let history = self.stream.history_mut(id);
            history.moves = moves;
            history.reasons.reserve_exact(reasons.len());
            for reason in reasons.into_iter().map(|reason| (self.overlay, reason)) {
                if !history.reasons.contains(&reason) {
                    history.reasons.push(reason);
                }
            }
        }
        for Addition {
            mut value,
            beside,
            side,
            reason,
        } in additions
        {
            tracking::file_beside(&beside, &mut value);
            let reason = (self.overlay, reason.unwrap_or_else(|| why.to_owned()));
            self.stream.insert(value, beside.place, (beside.id, side), reason);
        }
        findings.into_iter().for_each(|finding| self.record(finding));
        true
    }

    /// Why a fix that ran to its end may still not be committed.
    fn objection(&self, drafts: Vec<&Draft>, additions: &[Addition]) -> Option<Finding> {
        if let Some(draft) = drafts.iter().find(|draft| draft.object.skips(self.overlay)) {
            let message = format!(
                "{} must change for a fix to be whole, but its skip annotation or comment forbids it",
                draft.object
            );
            let listed = draft
                .object
                .skipped()
                .find(|name| *name == self.overlay)
                .unwrap_or("all");
            let help = format!(
                "nothing of that fix was applied; remove `{listed}` from its `lbfix.dev/skip` or `# lbfix: skip`"
            );
            return Some(Finding::new(code::OBJECT_PROTECTED, message).help(help));
        }
        let mut touched = drafts
            .iter()
            .map(|draft| &draft.object)
            .chain(additions.iter().map(|added| &added.beside));
        if let Some(object) = touched.find(|object| object.purpose == Purpose::Evidence) {
            let message = format!("{object} must change for a fix to be whole, but it is excluded, or built apart");
            let help = "nothing of that fix was applied; list the objects that belong together in one kustomization";
            return Some(Finding::new(code::OBJECT_PROTECTED, message).help(help));
        }
        let help = "change the overlay or narrow its target";
        if let Some(draft) = drafts
            .iter()
            .find(|draft| !draft.is_removed && !draft.value.is_kubernetes_object())
        {
            let message = "the edit would leave it without an apiVersion or a kind";
            return Some(draft.finding(code::INVALID_RESULT, Path::default(), message).help(help));
        }
        if !additions.iter().all(|addition| addition.value.is_kubernetes_object()) {
            let message = "the overlay would add a document with no apiVersion or no kind";
            return Some(Finding::new(code::INVALID_RESULT, message).help(help));
        }
        let removed = drafts.iter().filter(|draft| draft.is_removed).count();
        if removed > 0 && removed == self.stream.len() + additions.len() {
            let message =
                "the overlay would remove every object, and hosts take empty output as an order to delete everything";
            return Some(Finding::new(code::INVALID_RESULT, message).help(help));
        }
        let invalid = drafts
            .iter()
            .filter(|draft| !draft.is_removed)
            .find_map(|draft| self.invalid_draft(draft));
        invalid.or_else(|| additions.iter().find_map(|addition| self.invalid_addition(addition)))
    }

    fn invalid_draft(&self, draft: &Draft) -> Option<Finding> {
        let before = (&draft.object, &self.stream.history(draft.object.id).moves);
        let problem = (self.postcheck)(
            Some(before),
            Revision {
                value: &draft.value,
                moves: &draft.moves,
            },
        )?;
        let message = format!(
            "the {} overlay's change is not made, as the result would be invalid: {}",
            self.overlay, problem.message
        );
        let as_read = self
            .stream
            .history(draft.object.id)
            .original
            .as_ref()
            .unwrap_or(&draft.object)
            .peek();
        let field = draft.moves.origin_in(&problem.field, &as_read, &draft.value);
        Some(draft.finding(code::INVALID_RESULT, field, message).help(problem.help))
    }

    fn invalid_addition(&self, Addition { value, .. }: &Addition) -> Option<Finding> {
        let problem = (self.postcheck)(
            None,
            Revision {
                value,
                moves: &Moves::default(),
            },
        )?;
        let name = ObjectName::of(value);
        let message = format!(
            "the {} overlay's change is not made, as the new {name} would be invalid: {}",
            self.overlay, problem.message
        );
        Some(Finding::new(code::INVALID_RESULT, message).help(problem.help))
    }
}
