//! Reads the repository again as it would be after a run, without writing anything.

use std::collections::BTreeMap;
use std::io;
use std::path::Path;

use super::gather::{Gathered, Run};
use super::load;
use crate::input::{Input, Origin};
use crate::model::file_names::{is_inside, joined, normalised};
use crate::outside::Files;
use crate::sources::clusters::ClusterSight;

/// `edited` has the bytes of each file that changes or is new. Empty if the result cannot be read.
pub fn clusters_with(run: &Run, edited: &BTreeMap<String, Vec<u8>>) -> Vec<ClusterSight> {
    let files = EditedFiles {
        outside: run.outside,
        edited: edited
            .iter()
            .map(|(name, bytes)| (normalised(name), &bytes[..]))
            .collect(),
    };
    let mut inputs: Vec<Input> = run
        .inputs
        .iter()
        .map(|input| input.with_bytes(files.bytes_of(input.name())))
        .collect();
    let is_template = |name: &str| {
        run.charts
            .given
            .iter()
            .any(|chart| is_inside(name, &joined(chart, "templates")))
    };
    let new = |name: &String| {
        let origin = if is_template(name) {
            Origin::ChartTemplate
        } else {
            Origin::Found
        };
        Input::new(name, Ok(files.edited[name].to_vec()), origin)
    };
    inputs.extend(files.new_names().map(new));
    let run = Run {
        outside: &files,
        ..*run
    };
    let loaded = load(inputs, run.reading, run.charts, &files).ok();
    let gathered = loaded.and_then(|loaded| Gathered::gather(loaded, &run).ok());
    gathered.map_or(Vec::new(), |sources| {
        sources
            .clusters
            .sights_as_read(&run.for_tree(&sources.tree, &sources.loaded.files))
    })
}

struct EditedFiles<'a> {
    outside: &'a dyn Files,
    /// By normalised name.
    edited: BTreeMap<String, &'a [u8]>,
}

impl EditedFiles<'_> {
    fn bytes_of(&self, name: &str) -> Option<&[u8]> {
        let through_links = || self.edited.get(&normalised(&self.outside.name_of(name)?));
        self.edited.get(&normalised(name)).or_else(through_links).copied()
    }

    fn new_names(&self) -> impl Iterator<Item = &String> {
        self.edited.keys().filter(|name| self.outside.name_of(name).is_none())
    }

    /// As paths from there.
    fn new_below(&self, folder: &str) -> Vec<String> {
        let lead = joined(&normalised(folder), "");
        let paths = self.new_names().filter_map(|name| name.strip_prefix(&lead));
        paths.map(str::to_owned).collect()
    }
}

impl Files for EditedFiles<'_> {
    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        self.bytes_of(&path.to_string_lossy())
            .map_or_else(|| self.outside.read(path), |bytes| Ok(bytes.to_vec()))
    }

    fn name_of(&self, path: &str) -> Option<String> {
        let new = || Some(normalised(path)).filter(|name| self.edited.contains_key(name));
        self.outside.name_of(path).or_else(new)
    }

    fn list(&self, folder: &Path) -> io::Result<Vec<(String, bool)>> {
        let mut all = self.outside.list(folder)?;
        all.extend(
            self.new_below(&folder.to_string_lossy())
                .into_iter()
                .map(|path| (path, false)),
        );
        all.sort();
        Ok(all)
    }

    fn files_below(&self, folder: &str, with_hidden: bool) -> Vec<String> {
        [self.outside.files_below(folder, with_hidden), self.new_below(folder)].concat()
    }

    fn place_of(&self, path: &str) -> String {
        self.outside.place_of(path)
    }

    fn leads_out(&self, path: &str) -> bool {
        self.outside.leads_out(path)
    }

    fn is_named(&self, folder: &Path) -> bool {
        self.outside.is_named(folder)
    }

    fn roots(&self) -> Vec<String> {
        self.outside.roots()
    }

    fn names_in(&self, folder: &Path) -> Vec<String> {
        self.outside.names_in(folder)
    }
}
