//! The objects of Gateway API and its neighbours that the input has, from an earlier run or from the user's hand.

use super::emit::EXTENSIONS;
use super::environments::{ByEnvironment, Environments};
use crate::engine::{Environment, Stream};
use crate::k8s::kinds;
use crate::model::{Kind, Object, Purpose};

pub const ROUTES: [Kind; 3] = [kinds::HTTP_ROUTE, kinds::GRPC_ROUTE, kinds::TLS_ROUTE];
const OTHERS: [Kind; 4] = [
    kinds::GATEWAY,
    kinds::REFERENCE_GRANT,
    kinds::BACKEND_TLS_POLICY,
    kinds::CERTIFICATE,
];

/// Those of all environments.
#[derive(Default)]
pub struct ExistingIndex {
    sorted: ByEnvironment,
    mark: usize,
}

impl ExistingIndex {
    /// Takes in what has been added since the last call.
    pub fn refresh(&mut self, stream: &Stream, environments: &Environments) {
        let is_whole = |object: &Object| !matches!(object.purpose, Purpose::Fragment | Purpose::Instruction);
        let is_wanted = |object: &Object| {
            ROUTES
                .iter()
                .chain(&OTHERS)
                .chain(&EXTENSIONS)
                .any(|&kind| object.is(kind))
        };
        for object in stream
            .added_since(&mut self.mark)
            .filter(|object| is_wanted(object) && is_whole(object))
        {
            self.sorted.add(environments.of(stream, &object), object.id);
        }
    }

    pub fn seen_from(&self, stream: &Stream, environment: Environment) -> Existing {
        Existing(
            self.sorted
                .seen_from(environment)
                .filter_map(|id| stream.get(id))
                .collect(),
        )
    }
}

/// Those of one environment.
pub struct Existing(Vec<Object>);

impl Existing {
    pub fn all(&self) -> &[Object] {
        &self.0
    }

    pub fn of_kind(&self, kind: Kind) -> impl Iterator<Item = &Object> {
        self.0.iter().filter(move |object| object.is(kind))
    }

    pub fn routes(&self) -> impl Iterator<Item = &Object> {
        ROUTES.into_iter().flat_map(|kind| self.of_kind(kind))
    }

    /// The implementations' own objects.
    pub fn extensions(&self) -> impl Iterator<Item = &Object> {
        self.0
            .iter()
            .filter(|object| EXTENSIONS.iter().any(|&kind| object.is(kind)))
    }
}
