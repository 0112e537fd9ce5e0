//! Runs the overlays on the objects of one render, as if it were piped to lbfix.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::Value;

use crate::config::Config;
use crate::engine::{Arrival, History, Inventory, Moves, Place, Side};
use crate::model::{Body, Finding, Id, Path, Purpose};
use crate::overlay::{self, Registered};
use crate::report;

/// An overlay that is behind a change, and why.
pub type FixReason = (&'static str, String);
pub type FixReasons = Vec<FixReason>;

pub struct PipedChange {
    /// Null if the object is removed.
    pub after: Arc<Value>,
    pub moves: Moves,
    pub reasons: FixReasons,
}

pub struct PipedAddition {
    pub value: Value,
    /// The item next to it.
    pub beside: usize,
    pub side: Side,
    pub reasons: FixReasons,
}

/// Items are known by their positions in the render.
#[derive(Default)]
pub struct Piped {
    pub changes: BTreeMap<usize, PipedChange>,
    pub additions: Vec<PipedAddition>,
    pub findings: Vec<(Option<usize>, Finding)>,
    pub inventory: Inventory,
}

pub fn only_migrates(reasons: &FixReasons) -> bool {
    reasons.iter().all(|(name, _)| is_migration(name))
}

pub fn is_migration(name: &str) -> bool {
    overlay::named(name).is_some_and(|overlay| overlay.is_migration)
}

/// What happens to each object of a stream, the findings that are not skipped, and what was counted.
pub fn run(
    objects: Vec<(Body, Purpose)>,
    config: &Config,
    namespace: Option<&str>,
    is_wanted: impl Fn(&Registered) -> bool,
    is_withheld: &(dyn Fn(&Registered, Id) -> bool + Sync),
) -> (Vec<History>, Vec<Finding>, Inventory) {
    let arrival = |(body, purpose)| Arrival {
        body,
        purpose,
        place: 0,
    };
    let objects: Vec<Arrival> = objects.into_iter().map(arrival).collect();
    let mut stream = overlay::stream_of(objects, &[Place::default()], namespace);
    let steps = config.steps.iter().filter(|(overlay, _)| is_wanted(overlay));
    let (mut findings, inventory) = overlay::run_all(steps, &config.plan, &mut stream, is_withheld);
    let histories = stream.into_histories();
    config.plan.drop_skipped(&mut findings, &histories);
    report::mask_messages(&mut findings, &histories);
    (histories, findings, inventory)
}

impl Piped {
    /// Takes each object with its position. `is_withheld` says at which positions an overlay must change nothing.
    pub fn of(
        objects: impl Iterator<Item = (usize, (Body, Purpose))>,
        config: &Config,
        namespace: Option<&str>,
        is_withheld: &(dyn Fn(&Registered, usize) -> bool + Sync),
    ) -> Self {
        let (positions, objects): (Vec<usize>, Vec<_>) = objects.unzip();
        let is_withheld =
            |overlay: &Registered, id: Id| positions.get(id.0).is_some_and(|&at| is_withheld(overlay, at));
        let (histories, findings, inventory) = run(objects, config, namespace, |_| true, &is_withheld);

        Self::of_histories(&histories, findings, inventory, &positions)
    }

    /// `positions` has that of each object which the stream started with.
    pub fn of_histories(
        histories: &[History],
        findings: Vec<Finding>,
        inventory: Inventory,
        positions: &[usize],
    ) -> Self {
        let position = |mut id: Id| {
            while let Some((neighbour, _)) = histories[id.0].beside {
                id = neighbour;
            }
            positions[id.0]
        };
        let mut piped = Self {
            inventory,
            ..Self::default()
        };
        for (id, history) in histories
            .iter()
            .enumerate()
            .filter(|(_, history)| history.has_changed())
        {
            let (value, reasons) = (
                history
                    .current
                    .as_ref()
                    .map(|object| object.body.shared())
                    .unwrap_or_default(),
                history.reasons.clone(),
            );
            match history.beside {
                Some((_, side)) => piped.additions.push(PipedAddition {
                    value: Arc::unwrap_or_clone(value),
                    beside: position(Id(id)),
                    side,
                    reasons,
                }),
                None => drop(piped.changes.insert(
                    positions[id],
                    PipedChange {
                        after: value,
                        moves: history.moves.clone(),
                        reasons,
                    },
                )),
            }
        }
        for mut finding in findings {
            if finding.id().is_some_and(|id| id.0 >= positions.len()) {
                finding.field = Path::default();
            }
            piped.findings.push((finding.id().map(position), finding));
        }
        piped
    }

    pub fn is_idle(&self) -> bool {
        self.changes.is_empty() && self.additions.is_empty()
    }

    /// What the item at this position should become.
    pub fn result<'a>(&'a self, position: usize, item: &'a Value) -> &'a Value {
        self.changes.get(&position).map_or(item, |change| &change.after)
    }

    /// Why the item at this position changes, or gains a neighbour.
    pub fn reasons(&self, position: usize) -> FixReasons {
        let additions = self
            .additions
            .iter()
            .filter(|addition| addition.beside == position)
            .map(|addition| &addition.reasons);
        self.changes
            .get(&position)
            .map(|change| &change.reasons)
            .into_iter()
            .chain(additions)
            .flatten()
            .cloned()
            .collect()
    }

    pub fn touched(&self) -> impl Iterator<Item = usize> {
        self.changes
            .keys()
            .copied()
            .chain(self.additions.iter().map(|addition| addition.beside))
    }
}
