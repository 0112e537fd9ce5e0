//! Which folder of the input a Flux Kustomization or an Argo CD Application means, and what is in it.

use std::collections::BTreeSet;

use crate::input::KustomizationFile;
use crate::input::names::{folder_of, joined, normalised};

/// The path from each folder above the object's own file, the outermost first. One of them is the repository's root.
fn readings<'a>(own: &'a str, written: &'a str) -> impl Iterator<Item = String> + 'a {
    let roots = [""]
        .into_iter()
        .chain(own.match_indices('/').map(|(end, _)| &own[..end]));
    roots.map(|root| normalised(&joined(root, written.trim_start_matches('/'))))
}

pub fn find_folder(own: &str, written: &str, names: &BTreeSet<String>) -> Option<String> {
    readings(own, written).find(|folder| inside(folder, names).next().is_some())
}

/// Whether an ApplicationSet could fill its template in to give this folder.
pub fn may_be(own: &str, template: &str, folder: &str) -> bool {
    readings(own, template).any(|path| {
        let head = path.split("{{").next().unwrap_or_default();
        let tail = path.rsplit("}}").next().unwrap_or_default();
        folder.strip_prefix(head).is_some_and(|rest| rest.ends_with(tail))
    })
}

/// The names below a folder, as paths from it.
fn inside<'n>(folder: &str, names: &'n BTreeSet<String>) -> impl Iterator<Item = &'n str> + use<'n> {
    let lead = joined(folder, "");
    let below = names
        .range(lead.clone()..)
        .map_while(move |name| name.strip_prefix(&lead));
    below.filter(|rest| !rest.starts_with("../") && !rest.starts_with('/'))
}

/// What Flux lists for a folder with no kustomization: every manifest, and each folder that has one in its stead.
pub fn gathered(folder: &str, names: &BTreeSet<String>) -> Vec<String> {
    let bases: BTreeSet<&str> = inside(folder, names)
        .filter(|name| KustomizationFile::is_named_so(name))
        .map(folder_of)
        .collect();
    let outermost_base = |name: &'_ str| {
        name.match_indices('/')
            .map(|(end, _)| &name[..end])
            .find(|above| bases.contains(above))
            .unwrap_or(name)
            .to_owned()
    };
    let is_listed = |name: &&str| !name.ends_with(".json");
    inside(folder, names)
        .filter(is_listed)
        .map(outermost_base)
        .collect::<BTreeSet<_>>()
        .into_iter()
        .collect()
}
