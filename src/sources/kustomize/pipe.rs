//! Runs the overlays on one build.

use super::build::{Build, BuiltObject};
use super::document::DocumentId;
use crate::config::Config;
use crate::input::purpose_by_itself;
use crate::model::Purpose;
use crate::overlay::Registered;
use crate::sources::pipe::Piped;
use crate::sources::withhold::Limits;

/// None for an item that kustomize does not print.
pub fn purpose(item: &BuiltObject) -> Option<Purpose> {
    let purpose = if item.is_loose_file() {
        Purpose::LooseFile
    } else {
        purpose_by_itself(&item.value)
    };
    (!item.value.is_null() && purpose != Purpose::LocalConfig).then_some(purpose)
}

pub fn piped(build: &Build, config: &Config, limits: &Limits<DocumentId>) -> Piped {
    let printed = |(position, item): (usize, &BuiltObject)| Some((position, (item.body(), purpose(item)?)));
    let is_withheld = |overlay: &Registered, position: usize| limits.bars(build.items[position].source, overlay);
    Piped::of(
        build.items.iter().enumerate().filter_map(printed),
        config,
        config.namespace.as_deref(),
        &is_withheld,
    )
}
