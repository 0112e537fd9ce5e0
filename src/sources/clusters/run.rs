//! Runs the overlays that must see a whole cluster, on the sources as the other overlays have left them.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, OnceLock};

use rayon::prelude::*;
use serde_json::Value;

use super::carry::holds::SourceSurvey;
use super::carry::{
    self, CarriedSources, Carrier, ClusterGoal, ClusterRefusal, PatchTargets, Restraint, VariableSpellings,
};
use super::levels::Levels;
use super::objects::{ClusterObject, ObjectSource, StreamUse};
use super::sight::Reread;
use super::site::Placer;
use super::{Cluster, Clusters};
use crate::config::Config;
use crate::engine::{ClusterSources, History, Inventory, Stream};
use crate::k8s::kinds;
use crate::model::{Code, Finding, Id, code};
use crate::overlay::{self, Scope};
use crate::report;
use crate::sources::absence::absence;
use crate::sources::helm::ChartRun;
use crate::sources::kustomize::document::{Added, DocumentHome, DocumentId, Edited, NewFile, SourceDocuments};
use crate::sources::kustomize::findings::OF_ABSENCE;
use crate::sources::kustomize::{TreeRun, write_back};
use crate::sources::pipe::{FixReasons, Piped};

/// Each round builds everything, so a long chain of refusals is cut short.
const MOST_ROUNDS: usize = 12;
const MOST_GATEWAY_HOMES: usize = 4;
/// What one build lacks for a controller's access, and another of its cluster may have.
const OF_SPLIT_ACCESS: [Code; 2] = [code::RBAC_NO_BINDING, code::RBAC_UNKNOWN_ROLE];

#[derive(Clone, Copy)]
pub struct ClusterRun<'a> {
    pub clusters: &'a Clusters,
    /// Its config has all the overlays.
    pub tree: TreeRun<'a>,
}

pub struct NewFileText {
    pub name: String,
    pub text: String,
    /// Each with its reasons.
    pub objects: Vec<(Arc<Value>, FixReasons)>,
}

/// A cluster's objects for a trace or a listing.
pub struct ClusterStream<'a> {
    pub name: &'a str,
    pub stream: Stream,
    /// Takes a finding about one of them to its source.
    pub place: &'a dyn Fn(Finding) -> Finding,
    /// Whether the object is in the paths given, or they deploy it.
    pub is_given: &'a dyn Fn(Id) -> bool,
}

/// What the overlays may not do in one cluster.
#[derive(Default)]
struct Restraints {
    sources: ClusterSources,
    /// The positions of the objects that may not change.
    frozen: HashSet<usize>,
    /// The positions of those beside which no Gateway can go, each with the round that showed it.
    left_by_gateway: HashMap<usize, usize>,
}

impl<'a> ClusterRun<'a> {
    /// Whether an overlay runs on the clusters, and so on no single build.
    pub fn takes(&self, overlay: &overlay::Registered) -> bool {
        match overlay.scope {
            Scope::Build => false,
            Scope::ChecksCluster => self.clusters.are_checked,
            Scope::MovesHosts => self.clusters.are_moved,
        }
    }

    pub fn own_findings(&self) -> Vec<Finding> {
        self.clusters.own_findings(&Placer::new(&self.tree))
    }

    /// Brings in what the overlays have done to the plain manifests.
    pub fn with_plain_fixes(&self, mut documents: SourceDocuments<'a>, histories: &[History]) -> SourceDocuments<'a> {
        let mut by_id = HashMap::new();
        for (number, document) in documents.read.iter().enumerate() {
            let DocumentHome::File { id, .. } = document.home else {
                continue;
            };
            let (document, history) = (DocumentId(number), &histories[id.0]);
            by_id.insert(id, document);
            if history.has_changed() {
                let value = history
                    .current
                    .as_ref()
                    .map(|object| object.body.shared())
                    .unwrap_or_default();
                documents.edits.entry(document).or_insert_with(|| Edited::of(value));
            }
        }
        for history in histories {
            let beside = history.beside.and_then(|(id, side)| Some((*by_id.get(&id)?, side)));
            if let Some(((author, side), object)) = beside.zip(history.current.as_ref()) {
                let value = object.body.shared();
                documents.added.entry(author).or_default().push(Added {
                    value,
                    side,
                    author,
                    reasons: Vec::new(),
                    number: None,
                });
            }
        }
        documents
    }

    pub fn each_stream(&self, documents: &SourceDocuments, usage: StreamUse, visit: &mut dyn FnMut(ClusterStream)) {
        let (clusters, run) = (self.clusters, &self.tree);
        let (builds, placer) = (clusters.builds(run, documents), Placer::new(run));
        for cluster in &clusters.all {
            let objects = clusters.objects(cluster, &builds, run, usage);
            let place = |finding: Finding| match finding.id().and_then(|id| objects.get(id.0)) {
                Some(object) => clusters.place(run, &placer, object, finding),
                None => finding,
            };
            visit(ClusterStream {
                name: &cluster.name,
                stream: clusters.stream(cluster, &objects, run, usage, &HashSet::new()),
                place: &place,
                is_given: &|id| {
                    objects
                        .get(id.0)
                        .is_some_and(|object| object.is_given && !object.is_guest)
                },
            });
        }
    }

    /// Returns the sources with the further edits. `findings` are those so far, and gain the clusters'.
    pub fn repair(
        &'a self,
        before: SourceDocuments<'a>,
        helm: Option<(ChartRun, Reread)>,
        histories: &[History],
        inventory: &mut Inventory,
        findings: &mut Vec<Finding>,
    ) -> Result<CarriedSources<'a>, Finding> {
        let (clusters, run) = (self.clusters, &self.tree);
        let completes_access = clusters.are_checked && lacks_access(findings);
        let config = run
            .config
            .with_only(|overlay| self.takes(overlay) || (completes_access && overlay.completes_others));
        if config.steps.is_empty() {
            return Ok(CarriedSources::unchanged(before));
        }
        let (builds, levels) = (clusters.builds(run, &before), Levels::new(clusters, run));
        let patched = PatchTargets::of(&builds);
        let survey = SourceSurvey {
            clusters,
            levels: &levels,
            builds: &builds,
            helm: helm.as_ref().map(|(helm, _)| helm),
        };
        let wanted = |cluster: &Cluster, goal: &mut ClusterGoal, restraints: &Restraints| {
            goal.wanted = self.pipe(cluster, &goal.objects, &config, restraints);
            carry::adapt(goal, clusters, &patched, &levels, &builds);
        };
        let start = |cluster: &'a Cluster| {
            let moves = config.runs(|overlay| overlay.scope == Scope::MovesHosts);
            let objects = clusters.objects(cluster, &builds, run, StreamUse::Overlays);
            let mut goal = ClusterGoal {
                spellings: VariableSpellings::of(clusters, &objects),
                objects,
                wanted: Piped::default(),
            };
            let restraints = Restraints {
                sources: if moves {
                    survey.of_cluster(cluster, &goal)
                } else {
                    ClusterSources::default()
                },
                ..Restraints::default()
            };
            wanted(cluster, &mut goal, &restraints);
            (goal, restraints)
        };
        let sight_before = OnceLock::new();
        let (mut goals, mut restraints): (Vec<ClusterGoal>, Vec<Restraints>) =
            clusters.all.par_iter().map(start).unzip();
        for round in 1..=2 * MOST_ROUNDS {
            let carrier = Carrier {
                patched: &patched,
                clusters,
                run,
                helm,
                sight_before: &sight_before,
                levels: &levels,
                before: &before,
                builds: &builds,
                histories,
                goals: &goals,
                projects: carry::projects::among(&goals),
            };
            let refusals = match carrier.carry()? {
                Ok(mut carried) => {
                    self.report(&goals, completes_access, inventory, findings);
                    findings.append(&mut carried.findings);
                    return Ok(carried);
                }
                Err(refusals) => refusals,
            };
            let tightened: HashSet<usize> = refusals.iter().map(|refusal| refusal.cluster).collect();
            for refusal in refusals {
                restraints[refusal.cluster].tighten(&goals[refusal.cluster], &refusal, round);
            }
            for number in tightened {
                wanted(&clusters.all[number], &mut goals[number], &restraints[number]);
            }
        }
        Err(carry::unwritable())
    }

    fn pipe(&self, cluster: &Cluster, objects: &[ClusterObject], config: &Config, restraints: &Restraints) -> Piped {
        let mut stream = self
            .clusters
            .stream(cluster, objects, &self.tree, StreamUse::Overlays, &restraints.frozen);
        stream.cluster = Some(restraints.sources.clone());
        // Access is completed only for what the repository has as manifests.
        let is_withheld = |overlay: &overlay::Registered, id: Id| {
            overlay.completes_others
                && objects
                    .get(id.0)
                    .is_some_and(|object| object.item().is_none() || object.is_guest || !object.is_given)
        };
        let (mut findings, inventory) = overlay::run_all(config.steps.iter(), &config.plan, &mut stream, &is_withheld);
        let histories = stream.into_histories();
        config.plan.drop_skipped(&mut findings, &histories);
        report::mask_messages(&mut findings, &histories);
        Piped::of_histories(&histories, findings, inventory, &(0..objects.len()).collect::<Vec<_>>())
    }

    fn report(
        &self,
        goals: &[ClusterGoal],
        completes_access: bool,
        inventory: &mut Inventory,
        findings: &mut Vec<Finding>,
    ) {
        let (clusters, run) = (self.clusters, &self.tree);
        let asked_again: HashSet<Option<Id>> = match completes_access {
            true => findings
                .extract_if(.., |finding| OF_SPLIT_ACCESS.contains(&finding.code))
                .map(|finding| finding.id())
                .collect(),
            false => HashSet::new(),
        };
        let absences = goals.iter().map(|goal| {
            goal.wanted
                .findings
                .iter()
                .filter_map(|(_, finding)| absence(finding))
                .collect::<HashSet<_>>()
        });
        let everywhere = absences.reduce(|all, more| &all & &more).unwrap_or_default();
        let (placer, mut known) = (Placer::new(run), HashMap::new());
        for (cluster, goal) in clusters.all.iter().zip(goals) {
            inventory.add_cluster(&cluster.name, cluster.is_apart, &goal.wanted.inventory);
            if !goal.wanted.inventory.moves.is_empty() {
                clusters.note_pointers(cluster, &goal.objects, run, inventory);
            }
            for (position, finding) in &goal.wanted.findings {
                let object = position.map(|position| &goal.objects[position]);
                if absence(finding).is_some_and(|absence| !everywhere.contains(&absence))
                    || !self.is_told(object, finding)
                {
                    continue;
                }
                let finding = object.map_or(finding.clone(), |object| {
                    clusters.place(run, &placer, object, finding.clone())
                });
                let is_about_access = finding
                    .overlay
                    .and_then(overlay::named)
                    .is_some_and(|overlay| overlay.completes_others);
                if is_about_access && (finding.id().is_none() || !asked_again.contains(&finding.id())) {
                    continue;
                }
                let location = finding.location.as_ref().map(ToString::to_string);
                let key = (
                    finding.code.name,
                    finding.id(),
                    finding.written_at.clone(),
                    location,
                    finding.message.clone(),
                );
                match known.get(&key).and_then(|&number| findings.get_mut(number)) {
                    Some(first) => add_builds(first, &finding),
                    None => {
                        known.insert(key, findings.len());
                        findings.push(finding);
                    }
                }
            }
        }
        // The checks say more of these fields than that they are unknown.
        let explained: HashSet<_> = findings
            .iter()
            .filter(|one| one.code == code::TRAFFIC_REMOVED_SETTING)
            .map(|one| (one.id(), one.field.clone()))
            .collect();
        findings.retain(|one| one.code != code::UNKNOWN_FIELD || !explained.contains(&(one.id(), one.field.clone())));
    }

    /// What keeps a host in place is told wherever it lies. A check is told only of what lbfix has seen as it is.
    fn is_told(&self, object: Option<&ClusterObject>, finding: &Finding) -> bool {
        let is_about_move = finding
            .overlay
            .and_then(overlay::named)
            .is_some_and(|overlay| overlay.scope == Scope::MovesHosts);
        let Some(object) = object.filter(|_| !is_about_move) else {
            return true;
        };
        let part = &self.clusters.parts[object.part];
        let is_sure = match (&object.source, part.folder(), part.release()) {
            (ObjectSource::Built(item), Some(folder), _) => {
                item.unknown_effect.is_none()
                    && !(self.tree.tree.nodes[folder.node].is_partial && OF_ABSENCE.contains(&finding.code))
            }
            // A chart that no deployer installs is checked where it is repaired.
            (ObjectSource::Rendered(_), _, Some(release)) => {
                release.release.unread.is_empty() && !release.is_by_hand && finding.overlay.is_some()
            }
            _ => false,
        };
        is_sure && object.is_given && !object.is_guest
    }

    pub fn new_files(&self, documents: &SourceDocuments) -> Vec<NewFileText> {
        let with_text = |(name, file): (&String, &NewFile)| NewFileText {
            name: name.clone(),
            text: write_back::text_of(&self.tree, file),
            objects: file
                .objects
                .iter()
                .map(|added: &Added| (added.value.clone(), added.reasons.clone()))
                .collect(),
        };
        documents.new_files.iter().map(with_text).collect()
    }
}

/// Whether a build has found a controller without all its bindings or roles, and no fix of access was left.
fn lacks_access(findings: &[Finding]) -> bool {
    let is_of_access = |finding: &Finding| {
        finding
            .overlay
            .and_then(overlay::named)
            .is_some_and(|overlay| overlay.completes_others)
    };
    findings.iter().any(|finding| OF_SPLIT_ACCESS.contains(&finding.code))
        && !findings
            .iter()
            .any(|finding| finding.code == code::KUSTOMIZE_FIX_LEFT && is_of_access(finding))
}

fn add_builds(first: &mut Finding, repeat: &Finding) {
    let more: Vec<String> = repeat
        .builds
        .iter()
        .filter(|name| first.builds.last() != Some(name))
        .cloned()
        .collect();
    first.builds.extend(more);
}

impl Restraints {
    /// A late round stops every fix that is still made in the cluster.
    fn tighten(&mut self, goal: &ClusterGoal, refusal: &ClusterRefusal, round: usize) {
        let is_ingress = |position: usize| goal.objects[position].header.is(kinds::INGRESS);
        let (hold, is_about_gateway) = match &refusal.restraint {
            Restraint::Hold(hold) => (hold, false),
            Restraint::NoGateway(hold) => (hold, true),
            Restraint::Keep(why) if is_ingress(refusal.object) => {
                return drop(self.sources.kept.insert(Id(refusal.object), why.clone()));
            }
            Restraint::Keep(_) => return self.frozen.extend([refusal.object]),
        };
        // A Gateway that cannot go beside the controller goes beside an Ingress, and then beside the next.
        let has_next = || !is_ingress(refusal.object) || self.left_by_gateway.len() < MOST_GATEWAY_HOMES;
        if is_about_gateway && has_next() && self.sources.gateway_homes.remove(&Id(refusal.object)).is_some() {
            self.left_by_gateway.insert(refusal.object, round);
        }
        if is_about_gateway && self.left_by_gateway.get(&refusal.object) == Some(&round) {
            return;
        }
        let positions: Vec<usize> = if is_about_gateway || round >= MOST_ROUNDS {
            goal.wanted.touched().collect()
        } else {
            vec![refusal.object]
        };
        for position in positions {
            if is_ingress(position) {
                self.sources.holds.entry(Id(position)).or_insert_with(|| hold.clone());
            } else {
                self.frozen.insert(position);
            }
        }
    }
}
