//! Takes what the overlays make of each cluster back to the sources.
//!
//! Each new object has a list of places. All are put into their first, and every part is built again. One that some
//! cluster then gets otherwise than it wants moves on to its next place. One that has none left is refused, and the
//! overlays run again without it. So a mistake in choosing a place leaves a host where it is, and cannot give a cluster a
//! wrong route.

mod as_source;
pub mod holds;
mod patched;
mod places;
mod prove;
mod verify;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use serde_json::Value;

use super::Clusters;
use super::levels::Levels;
use super::objects::{ClusterObject, PartBuild};
use crate::engine::{History, Hold};
use crate::k8s::kinds;
use crate::model::file_names::file_name;
use crate::model::{Fields, Finding, ObjectName};
use crate::sources::kustomize::TreeRun;
use crate::sources::kustomize::document::{Added, At, Author, DocumentId, NewFile, SourceDocuments};
use crate::sources::pipe::{Piped, PipedAddition, PipedChange};
use as_source::VariableSpellings;
pub use patched::PatchTargets;
use places::{Destination, Placement};

/// One cluster: what it is given today, and what it should be given.
pub struct ClusterGoal<'a> {
    pub objects: Vec<ClusterObject<'a>>,
    pub wanted: Piped,
}

/// Why a cluster cannot have all that it wants.
pub struct ClusterRefusal {
    pub cluster: usize,
    /// The position of the object that is to change, or beside which one is to be added.
    pub object: usize,
    pub is_about_gateway: bool,
    pub hold: Hold,
}

pub struct Carrier<'a, 't> {
    pub clusters: &'a Clusters,
    pub run: &'a TreeRun<'a>,
    pub levels: &'a Levels<'a>,
    /// The sources with the fixes of the other overlays, and the parts as they build from those.
    pub before: &'a SourceDocuments<'t>,
    pub builds: &'a [PartBuild],
    pub patched: &'a PatchTargets,
    pub histories: &'a [History],
    pub goals: &'a [ClusterGoal<'a>],
}

/// An object that a cluster wants.
struct Wish<'a> {
    cluster: usize,
    addition: &'a PipedAddition,
    /// The next to try is the last.
    candidates: Vec<Placement>,
    /// What was wrong with the last place.
    failure: Option<String>,
}

/// The edits for one choice of places.
struct SourcesDraft<'a> {
    documents: SourceDocuments<'a>,
    /// For each wish, the number of the object that is written for it. Wishes for the same in one place share one.
    numbers: Vec<usize>,
}

/// What is wrong with the builds of a draft, each with why.
#[derive(Default)]
struct Failures {
    additions: HashMap<usize, String>,
    changes: HashMap<DocumentId, String>,
}

impl Failures {
    fn is_empty(&self) -> bool {
        self.additions.is_empty() && self.changes.is_empty()
    }
}

fn is_gateway(value: &Value) -> bool {
    value["kind"] == kinds::GATEWAY.name
}

/// The name of the Gateway that it is, or that it is a policy or a port of.
fn gateway_of(value: &Value) -> Option<&Value> {
    let target = &value["spec"]["targetRefs"][0];
    match value["kind"].text() {
        _ if is_gateway(value) => Some(&value["metadata"]["name"]),
        kind if kind == kinds::TCP_ROUTE.name || kind == kinds::UDP_ROUTE.name => {
            Some(&value["spec"]["parentRefs"][0]["name"])
        }
        _ => is_gateway(target).then(|| &target["name"]),
    }
}

/// The edited sources with the findings of their proof, or why there are none.
pub type Carried<'a> = Result<(SourceDocuments<'a>, Vec<Finding>), Vec<ClusterRefusal>>;

impl<'a, 't> Carrier<'a, 't> {
    pub fn carry(&self) -> Result<Carried<'t>, Finding> {
        if self.goals.iter().all(|goal| goal.wanted.is_idle()) {
            return Ok(Ok((self.before.clone(), Vec::new())));
        }
        let spellings: Vec<VariableSpellings> = self
            .goals
            .iter()
            .map(|goal| VariableSpellings::of(self.clusters, &goal.objects))
            .collect();
        let mut wishes = self.wishes(&spellings);
        let (changed, mut refusals) = self.with_changes(&spellings);
        refusals.extend(self.clashing_gateways());
        loop {
            refusals.extend(
                wishes
                    .iter()
                    .filter(|wish| wish.candidates.is_empty())
                    .map(|wish| self.refusal_of(wish)),
            );
            if !refusals.is_empty() {
                return Ok(Err(refusals));
            }
            let draft = self.draft(changed.clone(), &wishes);
            let builds = self.clusters.builds(self.run, &draft.documents);
            let mut failures = self.verify(&draft, &wishes, &builds);
            if failures.is_empty() {
                let findings = self.prove(&draft, &builds, &mut failures)?;
                if failures.is_empty() {
                    return Ok(Ok((draft.documents, findings)));
                }
            }
            for (wish, number) in wishes.iter_mut().zip(&draft.numbers) {
                if let Some(why) = failures.additions.get(number) {
                    wish.candidates.pop();
                    wish.failure = Some(why.clone());
                }
            }
            for (cluster, position, _) in self.changes() {
                let why = self.goals[cluster].objects[position]
                    .item()
                    .and_then(|item| failures.changes.get(&item.source));
                refusals.extend(why.map(|why| refusal_to_change(cluster, position, why)));
            }
        }
    }

    fn changes(&self) -> impl Iterator<Item = (usize, usize, &'a PipedChange)> {
        let of_goal = |(cluster, goal): (usize, &'a ClusterGoal)| {
            goal.wanted
                .changes
                .iter()
                .map(move |(position, change)| (cluster, *position, change))
        };
        self.goals.iter().enumerate().flat_map(of_goal)
    }

    fn wishes(&self, spellings: &[VariableSpellings]) -> Vec<Wish<'a>> {
        let mut wishes = Vec::new();
        for (cluster, goal) in self
            .goals
            .iter()
            .enumerate()
            .filter(|(_, goal)| !goal.wanted.additions.is_empty())
        {
            let spare = self.spare_levels(cluster);
            for addition in &goal.wanted.additions {
                let mut candidates = self.candidates(
                    &goal.objects[addition.beside],
                    &addition.value,
                    &spare,
                    &spellings[cluster],
                );
                candidates.reverse();
                wishes.push(Wish {
                    cluster,
                    addition,
                    candidates,
                    failure: None,
                });
            }
        }
        wishes
    }

    fn refusal_of(&self, wish: &Wish) -> ClusterRefusal {
        let name = ObjectName::of(&wish.addition.value);
        let hold = match &wish.failure {
            Some(why) => Hold::new(
                "no place for a new object",
                format!("wherever lbfix could write its {name}, {why}"),
                "give each cluster a kustomization of its own with no namePrefix, or write the Gateway by hand and name it in `gateway`",
            ),
            None => holds::unwritable(&format!("its {name}")),
        };
        ClusterRefusal {
            cluster: wish.cluster,
            object: wish.addition.beside,
            is_about_gateway: gateway_of(&wish.addition.value).is_some(),
            hold,
        }
    }

    /// What was left over may be a part of another cluster, which must not get two Gateways of one name.
    fn clashing_gateways(&self) -> Vec<ClusterRefusal> {
        let mut taken = HashSet::new();
        for (cluster, goal) in self.clusters.all.iter().zip(self.goals) {
            let own = goal
                .objects
                .iter()
                .filter(|object| !object.is_guest)
                .map(|object| &*object.value);
            let gateways = own
                .chain(goal.wanted.additions.iter().map(|addition| &addition.value))
                .filter(|value| is_gateway(value));
            taken.extend(gateways.map(|value| (&cluster.name, ObjectName::of(value))));
        }
        let mut refusals = Vec::new();
        for (number, (cluster, goal)) in self.clusters.all.iter().zip(self.goals).enumerate() {
            for addition in &goal.wanted.additions {
                let name = ObjectName::of(&addition.value);
                if let Some(other) = cluster
                    .may_belong_to
                    .iter()
                    .find(|other| taken.contains(&(other, name.clone())))
                {
                    let message = format!("it may be deployed to the cluster {other}, which has a {name} of its own");
                    let help = "say under `clusters` in the config which paths go to which cluster";
                    refusals.push(ClusterRefusal {
                        cluster: number,
                        object: addition.beside,
                        is_about_gateway: true,
                        hold: Hold::new("two clusters that may be one", message, help),
                    });
                }
            }
        }
        refusals
    }

    /// The sources with each changed object edited where it is written.
    fn with_changes(&self, spellings: &[VariableSpellings]) -> (SourceDocuments<'t>, Vec<ClusterRefusal>) {
        let (mut documents, mut refusals) = (self.before.clone(), Vec::new());
        documents.blocked.clear();
        let removals = self.changes().filter(|(.., change)| change.after.is_null());
        let removed: HashSet<DocumentId> = removals
            .filter_map(|(cluster, position, _)| Some(self.goals[cluster].objects[position].item()?.source))
            .collect();
        for (cluster, position, change) in self.changes() {
            let object = &self.goals[cluster].objects[position];
            let Some(item) = object
                .item()
                .filter(|item| !item.is_added && self.levels.is_writable(item.source))
            else {
                refusals.push(refusal_to_change(
                    cluster,
                    position,
                    "its file is outside the paths given, ignored or left alone",
                ));
                continue;
            };
            let author = Author {
                source: item.source,
                reasons: &change.reasons,
            };
            if change.after.is_null()
                && !self
                    .patched
                    .remove_patches(item, &removed, &author, self.run.tree, &mut documents)
            {
                refusals.push(refusal_to_change(
                    cluster,
                    position,
                    "a replacement, a health check or a patch that may not change names it",
                ));
                continue;
            }
            let source = self.before.value(item.source);
            let variables = self.clusters.parts[object.part]
                .folder()
                .and_then(|folder| folder.variables.as_ref());
            let new = spellings[cluster].changed(&change.after, &object.value, source, variables);
            // The hints count from the object as it was read.
            let is_as_read = !self.before.edits.contains_key(&item.source);
            if let Some(edited) = documents
                .set(&At::root(item.source), new, &author)
                .filter(|_| is_as_read)
            {
                edited.moves = change.moves.clone();
            }
        }
        (documents, refusals)
    }

    fn draft(&self, mut documents: SourceDocuments<'t>, wishes: &[Wish]) -> SourcesDraft<'t> {
        let mut written = HashMap::<(&Destination, String), usize>::new();
        let mut numbers = Vec::new();
        for (wish, candidate) in wishes.iter().filter_map(|wish| Some((wish, wish.candidates.last()?))) {
            let next = written.len();
            numbers.push(
                *written
                    .entry((&candidate.destination, candidate.value.to_string()))
                    .or_insert(next),
            );
            if written.len() == next {
                continue;
            }
            let added = Added {
                value: Arc::new(candidate.value.clone()),
                side: wish.addition.side,
                author: candidate.neighbour,
                reasons: wish.addition.reasons.clone(),
                number: Some(next),
            };
            match &candidate.destination {
                Destination::Beside(document) => documents.add(*document, added),
                Destination::NewFile(name, listed_in) => add_to_new_file(&mut documents, name, *listed_in, added),
            }
        }
        SourcesDraft { documents, numbers }
    }
}

fn refusal_to_change(cluster: usize, object: usize, why: &str) -> ClusterRefusal {
    ClusterRefusal {
        cluster,
        object,
        is_about_gateway: false,
        hold: Hold::new(
            "an Ingress that cannot be replaced",
            format!("the Ingress cannot give way to its routes, as {why}"),
            "leave `keepIngress` on, and remove the Ingress by hand after the cut-over",
        ),
    }
}

fn add_to_new_file(documents: &mut SourceDocuments, name: &str, listed_in: Option<DocumentId>, added: Added) {
    if let Some(kustomization) = listed_in.filter(|_| !documents.new_files.contains_key(name)) {
        let list = At::root(kustomization).at("resources");
        let listed = documents.get(&list).items();
        let lead = if listed.last().is_some_and(|last| last.text().starts_with("./")) {
            "./"
        } else {
            ""
        };
        let reasons = added
            .reasons
            .iter()
            .take(1)
            .map(|(overlay, _)| (*overlay, format!("lists {}", file_name(name))))
            .collect();
        let author = Author {
            source: added.author,
            reasons: &reasons,
        };
        documents.set(
            &list.index(listed.len()),
            format!("{lead}{}", file_name(name)).into(),
            &author,
        );
    }
    let empty = || NewFile {
        listed_in,
        objects: Vec::new(),
    };
    documents
        .new_files
        .entry(name.to_owned())
        .or_insert_with(empty)
        .objects
        .push(added);
}
