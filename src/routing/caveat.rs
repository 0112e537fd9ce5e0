//! What a reader could not put into a table, or had to guess. Each message goes on after a host's name.

use serde::{Serialize, Serializer};

use super::kind::RouteKind;
use crate::model::{Object, Problem};

#[derive(Clone)]
pub struct Caveat {
    pub weight: Weight,
    pub object: Object,
    pub problem: Problem,
}

#[derive(Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Weight {
    /// The table may be wrong where it matters. The text is the cause, for counting.
    Doubt(String),
    /// The annotation or setting of this name guards or routes, and the table lacks what it does.
    Unread(String),
    /// It is worth knowing when the host moves.
    Note(RouteKind),
}

impl Serialize for Caveat {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        (&self.weight, self.object.to_string(), &self.problem.message).serialize(serializer)
    }
}

#[derive(Clone, Default, Serialize)]
pub struct Caveats(pub Vec<Caveat>);

impl Caveats {
    fn add(&mut self, weight: Weight, object: &Object, problem: Problem) {
        self.0.push(Caveat {
            weight,
            object: object.clone(),
            problem,
        });
    }

    pub fn doubt(&mut self, cause: &str, object: &Object, problem: Problem) {
        self.add(Weight::Doubt(cause.to_owned()), object, problem);
    }

    pub fn unread(&mut self, name: &str, object: &Object, problem: Problem) {
        self.add(Weight::Unread(name.to_owned()), object, problem);
    }

    pub fn note(&mut self, kind: RouteKind, object: &Object, problem: Problem) {
        self.add(Weight::Note(kind), object, problem);
    }

    pub fn extend(&mut self, more: &Self) {
        self.0.extend(more.0.iter().cloned());
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}
