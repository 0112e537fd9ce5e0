//! Takes what the overlays make of each cluster back to the sources.
//!
//! A release's chart may make its routes (`release/`). Each other new object has a list of places. All are put into their
//! first, and every part is built and rendered again. What some cluster then gets otherwise than it wants is ruled out, and
//! the next is tried. An object that has no place left is refused, and the overlays run again without it. So a mistake in
//! choosing a place leaves a host where it is, and cannot give a cluster a wrong route.

mod adapt;
mod as_source;
mod cautions;
mod changes;
mod draft;
mod emptied;
pub mod holds;
mod other_files;
mod patched;
mod places;
pub mod projects;
mod prove;
mod release;
mod rename;
mod reread;
mod spellings;
mod verify;
mod wishes;

use std::collections::{HashMap, HashSet};
use std::sync::OnceLock;

use serde_json::Value;

use super::Clusters;
use super::levels::Levels;
use super::objects::{ClusterObject, PartBuild};
use super::sight::{ClusterSight, Reread};
use crate::engine::{History, Hold};
use crate::k8s::kinds;
use crate::model::{Fields, Finding, Problem, code};
use crate::sources::helm::ChartRun;
use crate::sources::kustomize::TreeRun;
use crate::sources::kustomize::document::{DocumentId, SourceDocuments};
use crate::sources::pipe::Piped;
pub use adapt::adapt;
use draft::SourcesDraft;
pub use other_files::{OtherFile, OtherFiles};
pub use patched::PatchTargets;
use places::Destination;
use release::{ReleaseStep, Way};
pub use spellings::VariableSpellings;
use wishes::Wish;

/// One cluster: what it is given today, and what it should be given.
pub struct ClusterGoal<'a> {
    pub objects: Vec<ClusterObject<'a>>,
    pub spellings: VariableSpellings,
    pub wanted: Piped,
}

/// Why a cluster cannot have all that it wants.
pub struct ClusterRefusal {
    pub cluster: usize,
    /// The position of the object that is to change, or beside which one is to be added.
    pub object: usize,
    pub restraint: Restraint,
}

pub enum Restraint {
    /// The object's hosts stay.
    Hold(Hold),
    /// All hosts stay, unless the Gateway can go beside another object.
    NoGateway(Hold),
    /// The object stays as it is. If it is an Ingress, its hosts still move.
    Keep(Problem),
}

pub struct Carrier<'a, 't> {
    pub clusters: &'a Clusters,
    pub run: &'a TreeRun<'a>,
    /// None if nothing is rendered.
    pub helm: Option<(ChartRun<'a>, Reread<'a>)>,
    pub levels: &'a Levels<'a>,
    /// The sources with the fixes of the other overlays, and the parts as they build from those.
    pub before: &'a SourceDocuments<'t>,
    pub builds: &'a [PartBuild],
    /// The same, as it is rendered.
    pub sight_before: &'a OnceLock<Vec<ClusterSight>>,
    pub patched: &'a PatchTargets,
    pub histories: &'a [History],
    pub goals: &'a [ClusterGoal<'a>],
    pub projects: projects::Projects<'a>,
}

/// What is wrong with a draft.
#[derive(Default)]
struct Failures {
    /// By the number of the object that is written, each with why.
    additions: HashMap<usize, String>,
    changes: HashMap<DocumentId, String>,
    /// Positions among the releases' steps.
    steps: HashSet<usize>,
}

impl Failures {
    fn is_empty(&self) -> bool {
        self.additions.is_empty() && self.changes.is_empty() && self.steps.is_empty()
    }
}

/// What has been tried, and has failed.
#[derive(Default)]
struct RuledOut {
    /// By cluster and addition, the latest last, each with why.
    places: HashMap<(usize, usize), Vec<(Destination, String)>>,
    /// With the cluster and the position of an object.
    ways: HashSet<(usize, usize, Way)>,
}

impl RuledOut {
    /// Returns whether there was anything to rule out.
    fn add(&mut self, failures: &Failures, draft: &SourcesDraft, wishes: &[Wish], steps: &[ReleaseStep]) -> bool {
        let mut has_more = !failures.steps.is_empty();
        for (wish, number) in wishes.iter().zip(&draft.numbers) {
            // A step that fails takes along what else goes into its build or its release.
            if let Some(why) = failures.additions.get(number).filter(|_| failures.steps.is_empty()) {
                let tried = self.places.entry((wish.cluster, wish.addition)).or_default();
                tried.push((wish.placement.destination.clone(), why.clone()));
                has_more = true;
            }
        }
        let failed = failures.steps.iter().map(|&step| &steps[step]);
        self.ways
            .extend(failed.map(|step| (step.cluster, step.position, step.way)));
        has_more
    }
}

fn is_gateway(value: &Value) -> bool {
    value["kind"] == kinds::GATEWAY.name
}

/// The name of the Gateway that it is, or that it is a policy, a port or the one redirect of.
fn gateway_of(value: &Value) -> Option<&Value> {
    let (spec, kind) = (&value["spec"], value["kind"].text());
    let is_redirect_of_all = kind == kinds::HTTP_ROUTE.name
        && spec["hostnames"].is_null()
        && spec["parentRefs"][0]["name"]
            .as_str()
            .is_some_and(|name| value["metadata"]["name"].text().starts_with(name))
        && !release::forwards(value);
    if is_gateway(value) {
        Some(&value["metadata"]["name"])
    } else if is_redirect_of_all || kind == kinds::TCP_ROUTE.name || kind == kinds::UDP_ROUTE.name {
        Some(&spec["parentRefs"][0]["name"])
    } else {
        Some(&spec["targetRefs"][0])
            .filter(|target| is_gateway(target))
            .map(|target| &target["name"])
    }
}

/// The edited sources, and the findings of their proof.
pub struct CarriedSources<'a> {
    pub documents: SourceDocuments<'a>,
    pub other_files: OtherFiles,
    /// The names of the files that nothing is left in, and that nothing lists any more.
    pub emptied: Vec<String>,
    pub findings: Vec<Finding>,
}

impl<'a> CarriedSources<'a> {
    pub fn unchanged(documents: SourceDocuments<'a>) -> Self {
        Self {
            documents,
            other_files: OtherFiles::default(),
            emptied: Vec::new(),
            findings: Vec::new(),
        }
    }
}

pub fn unwritable() -> Finding {
    let message = "the edits for a cluster do not build as intended, so nothing was written";
    Finding::new(code::UNWRITABLE, message).help("report a bug")
}

impl<'t> Carrier<'_, 't> {
    pub fn carry(&self) -> Result<Result<CarriedSources<'t>, Vec<ClusterRefusal>>, Finding> {
        if self.goals.iter().all(|goal| goal.wanted.is_idle()) {
            return Ok(Ok(CarriedSources::unchanged(self.before.clone())));
        }
        let (changed, mut refusals) = self.with_changes();
        refusals.extend(self.clashing_gateways());
        let mut ruled_out = RuledOut::default();
        loop {
            let steps = self.release_steps(&ruled_out, &mut refusals);
            let wishes = self.wishes(&steps, &ruled_out, &mut refusals);
            if !refusals.is_empty() {
                return Ok(Err(refusals));
            }
            let mut failures = Failures::default();
            let draft = self.draft(changed.clone(), &steps, &wishes, &mut failures);
            let mut findings = self.try_out(&draft, &steps, &wishes, &mut failures)?;
            if failures.is_empty() {
                findings.extend(self.cautions(&draft, &wishes));
                return Ok(Ok(CarriedSources {
                    documents: draft.documents,
                    other_files: draft.other_files,
                    emptied: draft.emptied,
                    findings,
                }));
            }
            draft.blame_editors(&mut failures);
            refusals.extend(self.refusals_to_change(&failures));
            if !ruled_out.add(&failures, &draft, &wishes, &steps) && refusals.is_empty() {
                return Err(unwritable());
            }
        }
    }

    /// The quick checks come first. Returns the findings about what cannot be proven.
    fn try_out(
        &self,
        draft: &SourcesDraft,
        steps: &[ReleaseStep],
        wishes: &[Wish],
        failures: &mut Failures,
    ) -> Result<Vec<Finding>, Finding> {
        let builds = self.clusters.builds(self.run, &draft.documents);
        if failures.is_empty() {
            self.verify(draft, wishes, &builds, failures);
        }
        if failures.is_empty() {
            self.reread(draft, steps, wishes, failures)?;
        }
        match failures.is_empty() {
            true => self.prove(draft, &builds, failures),
            false => Ok(Vec::new()),
        }
    }
}
