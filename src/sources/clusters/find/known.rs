//! The objects that deployers look up: their variables, values and sources.

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::Arc;

use serde_json::Value;

use super::repository::RepositoryFiles;
use crate::deployers::DeployerReach;
use crate::k8s::kinds;
use crate::model::{Header, Kind};
use crate::sources::clusters::part::Part;
use crate::sources::clusters::site::Site;

const KINDS: [Kind; 7] = [
    kinds::CONFIG_MAP,
    kinds::SECRET,
    kinds::HELM_REPOSITORY,
    kinds::OCI_REPOSITORY,
    kinds::FLUX_CHART,
    kinds::RANCHER_CHART,
    kinds::RANCHER_CHART_CONFIG,
];

#[derive(Default)]
pub struct KnownObjects {
    /// Each with its part.
    values: Vec<(Arc<Value>, usize)>,
    pub sites: Vec<Site>,
    /// By the position of their kind and by their name.
    by_name: HashMap<(usize, String), Vec<usize>>,
}

impl KnownObjects {
    pub fn add(&mut self, header: &Header, value: &Arc<Value>, site: &Site, part: usize) {
        if let Some(kind) = KINDS.iter().position(|&kind| header.is(kind)) {
            self.by_name
                .entry((kind, header.name().to_owned()))
                .or_default()
                .push(self.values.len());
            self.values.push((value.clone(), part));
            self.sites.push(site.clone());
        }
    }
}

/// What one deployer can reach.
pub struct Around<'a> {
    pub known: &'a KnownObjects,
    pub parts: &'a [Part],
    /// For each entry point, the names of the clusters that it is taken to be for.
    pub labels: &'a [Vec<String>],
    pub repository: &'a RepositoryFiles<'a>,
    /// The part and the file that hold it.
    pub part: usize,
    pub file: &'a str,
}

impl Around<'_> {
    /// How surely another part is in the same cluster. None if it is not.
    fn closeness(&self, other: usize) -> Option<u8> {
        let (own, theirs) = (&self.parts[self.part], &self.parts[other]);
        let (own_labels, their_labels) = (&self.labels[own.entry], &self.labels[theirs.entry]);
        match () {
            () if other == self.part => Some(3),
            () if own.destination != theirs.destination => None,
            () if own.entry == theirs.entry => Some(2),
            () if their_labels.iter().any(|label| own_labels.contains(label)) => Some(1),
            () => (their_labels.is_empty() || own_labels.is_empty()).then_some(0),
        }
    }
}

impl DeployerReach for Around<'_> {
    fn object(&self, kind: Kind, namespace: &str, name: &str) -> Option<(usize, Cow<'_, Value>)> {
        let key = (KINDS.iter().position(|known| *known == kind)?, name.to_owned());
        let ranked = |&number: &usize| {
            let (value, part) = &self.known.values[number];
            let stated = value["metadata"]["namespace"].as_str();
            let closeness = self
                .closeness(*part)
                .filter(|_| stated.is_none_or(|stated| stated == namespace))?;
            Some((closeness, stated.is_some(), number))
        };
        let mut found: Vec<_> = self.known.by_name.get(&key)?.iter().filter_map(ranked).collect();
        found.sort_unstable();
        let (closeness, is_stated, number) = found.pop()?;
        let value = &self.known.values[number].0;
        // Of two that differ and are as likely, neither is taken.
        let is_rival = |other: &(u8, bool, usize)| {
            (other.0, other.1) == (closeness, is_stated) && self.known.values[other.2].0 != *value
        };
        (!found.iter().any(is_rival)).then_some((number, Cow::Borrowed(value)))
    }

    fn name_at(&self, source: &str, path: &str) -> Option<String> {
        self.repository.name_at(self.file, source, path)
    }

    fn text(&self, name: &str) -> Option<String> {
        self.repository.text(name)
    }

    fn files_below(&self, folder: &str) -> Vec<String> {
        self.repository.files_below(folder)
    }
}
