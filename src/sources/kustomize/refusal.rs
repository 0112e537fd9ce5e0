//! Why a fix cannot be made in a tree.

use super::BuildGoal;
use super::document::{At, DocumentId};
use crate::model::{ObjectName, Path};
use crate::sources::pipe::{FixReasons, is_migration};
use crate::sources::rounds::Refusal;

#[derive(Clone)]
pub enum Why {
    /// An edit falls in a document that cannot be written.
    Unwritable(DocumentId),
    /// The effect of this entry is unknown.
    UnknownEffect(At),
    /// The overlay changes it for another build, and not for this one.
    NotWanted(&'static str),
    /// The overlay changes it for this build, and not for its base.
    OnlyWanted(&'static str),
    /// This entry would have to change for it, and stay for another object.
    Shared(At),
    /// This patch does not apply to it now, and would start to.
    Revives(At),
    /// kustomize would fail at this entry.
    Breaks(At),
    /// The first field that is not as it must be, and how; nothing if it is missing.
    Differs(Path, String),
    Duplicate(ObjectName),
    /// These three are about an object that the fix adds.
    NoPlace(ObjectName),
    Altered(ObjectName),
    Surplus(ObjectName),
    /// It goes with another fix that is withheld.
    Dependent,
    /// What the real kustomize showed.
    Disproved(String),
}

#[derive(Clone)]
pub struct TreeRefusal {
    /// The build and the item in which it showed. The item may be another object's, if that one suffers.
    pub goal: usize,
    pub position: usize,
    pub source: DocumentId,
    /// The fixes at stake.
    pub reasons: FixReasons,
    pub why: Why,
}

impl Refusal for TreeRefusal {
    type Source = DocumentId;

    fn source(&self) -> DocumentId {
        self.source
    }

    fn reasons(&self) -> &FixReasons {
        &self.reasons
    }

    fn with_reasons(self, reasons: FixReasons) -> Self {
        Self { reasons, ..self }
    }

    fn is_about_addition(&self) -> bool {
        matches!(self.why, Why::NoPlace(_) | Why::Altered(_) | Why::Surplus(_))
    }

    fn blames_migration(&self) -> bool {
        matches!(self.why, Why::NotWanted(name) | Why::OnlyWanted(name) if is_migration(name))
    }
}

/// A refusal of each object that still changes in this build.
pub fn bystanders(goal: usize, goals: &[BuildGoal], why: &Why) -> Vec<TreeRefusal> {
    let (items, wanted) = (&goals[goal].old.items, goals[goal].wanted());
    let refusal = |position: usize| TreeRefusal {
        goal,
        position,
        source: items[position].source,
        reasons: wanted.reasons(position),
        why: why.clone(),
    };
    wanted.touched().map(refusal).collect()
}
