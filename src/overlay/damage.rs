//! What the overlays have made invalid. A fix may leave an object for a later one to complete, as when an Istio
//! overlay changes a Deployment's kind and the daemonset overlay then removes `replicas`. So only what is left after
//! the last overlay counts. The run is then repeated, and the fixes that brought it about are refused.

use std::collections::{HashMap, HashSet};

use rayon::prelude::*;
use serde_json::Value;

use crate::engine::{Moves, Revision, RunSettings, Stream};
use crate::model::{Id, Object, Path, Problem, Purpose, Step, code};
use crate::schema;

/// Refusing one fix can leave another incomplete. After this many runs, every fix must be valid by itself.
const MOST_RUNS: usize = 3;

pub struct Damage {
    /// The fields at fault in each object, as [`comparable`] spells them. Added objects have no lasting id.
    fields: HashMap<Option<Id>, HashSet<Path>>,
    /// The objects of the input have the ids below this.
    read_count: usize,
    runs: usize,
}

impl Damage {
    /// Takes the stream before any overlay has run.
    pub fn new(stream: &Stream) -> Self {
        Self {
            fields: HashMap::new(),
            read_count: stream.id_count(),
            runs: 0,
        }
    }

    /// Notes what a run has left invalid, and returns whether it must be repeated.
    pub fn survey(&mut self, stream: &Stream, plan: &RunSettings) -> bool {
        if self.runs == MOST_RUNS {
            return false;
        }
        let faults_of = |object: &Object| {
            let history = stream.history(object.id);
            let as_read = Moves::default();
            let before = history.original.as_ref().map(|original| (original, &as_read));
            let after = Revision {
                value: object.value(),
                moves: &history.moves,
            };
            let id = history.original.as_ref().map(|original| original.id);
            new_faults(before, after, plan)
                .iter()
                .map(|fault| (id, comparable(fault, after)))
                .collect::<Vec<_>>()
        };
        let changed =
            stream.matching(|object| !stream.history(object.id).reasons.is_empty() && !object.is_known_sound());
        let faults: Vec<(Option<Id>, Path)> = changed.par_iter().flat_map_iter(faults_of).collect();
        let is_damaged = !faults.is_empty();
        for (id, field) in faults {
            self.fields.entry(id).or_default().insert(field);
        }
        self.runs += 1;
        is_damaged
    }

    /// Why a fix must be refused. `before` is None for an object that the fix adds.
    pub fn objection(&self, before: Option<(&Object, &Moves)>, after: Revision, plan: &RunSettings) -> Option<Problem> {
        if self.runs == MOST_RUNS {
            return new_faults(before, after, plan).into_iter().next();
        }
        let id = before.map(|(object, _)| object.id).filter(|id| id.0 < self.read_count);
        let fields = self.fields.get(&id)?;
        new_faults(before, after, plan)
            .into_iter()
            .find(|fault| fields.contains(&comparable(fault, after)))
    }
}

fn new_faults(before: Option<(&Object, &Moves)>, after: Revision, plan: &RunSettings) -> Vec<Problem> {
    let object = before.map(|(object, _)| object);
    if object.is_some_and(|object| object.purpose != Purpose::Manifest) {
        return Vec::new();
    }
    // Skipping the warning is how a user says that the cluster has more fields than the schema.
    let unknown = code::UNKNOWN_FIELD.name;
    let allows_unknown = plan.skipped_codes.contains(unknown) || object.is_some_and(|object| object.skips(unknown));
    let target = (!allows_unknown).then_some(plan.kube_version);
    let before = || {
        before.map(|(object, moves)| Revision {
            value: object.value(),
            moves,
        })
    };
    schema::new_faults(before, after, target)
}

/// A field's path that holds while later fixes move it, or shift the items of a list.
fn comparable(fault: &Problem, object: Revision) -> Path {
    let mut field = object.moves.origin(&fault.field).without_indexes();
    // The names of the items on the way tell a fix of one container from a fix of the next.
    let mut value = object.value;
    for step in &fault.field.0 {
        value = step.get(value).unwrap_or(&Value::Null);
        if let (Step::Index(_), Some(name)) = (step, value["name"].as_str()) {
            field = field.key(name);
        }
    }
    field
}
