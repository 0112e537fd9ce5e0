//! Reads a chart's files, and says which of them may not be edited.

use std::collections::{HashMap, HashSet};
use std::io;
use std::sync::Arc;

use super::chart::{Chart, ChartFile, METADATA, is_data, is_template, owner_of, path_in};
use super::program::ValuesFile;
use super::{ChartRun, find, schemas};
use crate::input::{is_encrypted, unreadable};
use crate::model::file_names::{as_path, folder_of, folders_above, joined, normalised};
use crate::model::{Finding, code};
use crate::wording::listed_up_to;

/// What Helm itself unpacks at most from a chart's archive.
pub const LARGEST: u64 = 100 << 20;

/// A chart, and the note on what its copy lacks.
pub type LoadedChart = (Chart, Option<Finding>);

impl ChartRun<'_> {
    /// Each file of a chart by its path there and by its name, and whether a link leads to it.
    pub(super) fn list(&self, folder: &str) -> io::Result<Vec<(String, String, bool)>> {
        let named = |(path, is_linked): (String, bool)| {
            let name = joined(folder, &path);
            let real = (is_linked && !self.outside.leads_out(&name))
                .then(|| self.outside.name_of(&name))
                .flatten();
            (path, real.unwrap_or(name), is_linked)
        };
        Ok(self
            .outside
            .list(as_path(folder).as_ref())?
            .into_iter()
            .map(named)
            .collect())
    }

    /// With the dependencies that `--charts` has. `fixed` has the new bytes of some files by their names.
    pub(super) fn load(&self, folder: &str, fixed: &HashMap<String, Vec<u8>>) -> Result<LoadedChart, Finding> {
        let (chart, note) = self.load_as_it_is(folder, fixed)?;
        let stored = self.stored_dependencies(&chart.files);
        let archive = |(path, bytes): (String, Vec<u8>)| {
            let mut file = ChartFile::new(path.clone(), joined(folder, &path), String::new(), bytes);
            file.lock = Some("is a chart from elsewhere");
            file
        };
        let files = chart.files.into_iter().chain(stored.into_iter().map(archive));
        Ok((Chart::new(folder, files.collect()), note))
    }

    pub(super) fn load_as_it_is(&self, folder: &str, fixed: &HashMap<String, Vec<u8>>) -> Result<LoadedChart, Finding> {
        let metadata = joined(folder, METADATA);
        let failure = |problem: String, help: &str| {
            Finding::new(code::HELM_FAILED, format!("the chart is not rendered: {problem}"))
                .help(help)
                .in_file(&metadata)
        };
        let too_large = || {
            let message = format!(
                "the chart holds more than {} MiB, with its archives unpacked",
                LARGEST >> 20
            );
            let help = "list what is no part of the chart in its .helmignore, or leave the chart out with --exclude";
            Finding::new(code::LIMIT_EXCEEDED, message)
                .help(help)
                .in_file(&metadata)
        };
        let listed = self.list(folder).map_err(|error| unreadable(&metadata, &error))?;
        let paths: HashSet<&str> = listed.iter().map(|(path, ..)| path.as_str()).collect();
        let (mut files, mut outside, mut room) = (Vec::new(), Vec::new(), LARGEST);
        for (path, name, is_linked) in &listed {
            let owner = owner_of(path, &paths);
            if *is_linked && self.outside.leads_out(name) {
                if is_needed(path_in(owner, path)) {
                    let problem = format!("{name} is a link out of the repository");
                    return Err(failure(
                        problem,
                        "put a copy in its place, or give lbfix that folder as a path too",
                    ));
                }
                outside.push(name);
                continue;
            }
            let read = || {
                self.outside
                    .read(name.as_ref())
                    .map_err(|error| unreadable(name, &error))
            };
            let bytes = fixed.get(name).cloned().map_or_else(read, Ok)?;
            room = room.checked_sub(bytes.len() as u64).ok_or_else(too_large)?;
            let (shown_as, bytes) =
                schemas::set_aside(path, bytes, &mut room, 0).map_err(|error| match error.kind() {
                    io::ErrorKind::FileTooLarge => too_large(),
                    _ => failure(
                        format!("{name} is no archive that can be read"),
                        "run `helm dependency build` again",
                    ),
                })?;
            let mut file = ChartFile::new(shown_as, name.clone(), owner.to_owned(), bytes);
            let is_excluded = |name: &str| self.config.exclude.has(&normalised(name));
            file.is_excluded = is_excluded(name) || is_excluded(&joined(folder, path));
            file.lock = self.lock(folder, &file, *is_linked);
            files.push(file);
        }
        let note = outside.first().map(|first| {
            let names = listed_up_to(3, outside.iter());
            let message = format!("the chart is rendered without its links out of the repository: {names}");
            Finding::new(code::FILES_LEFT_ALONE, message).in_file(first)
        });
        Ok((Chart::new(folder, files), note))
    }

    fn lock(&self, folder: &str, file: &ChartFile, is_linked: bool) -> Option<&'static str> {
        let given = &self.charts.given;
        if file.is_excluded {
            Some("is excluded")
        } else if file.data().is_some_and(|parsed| is_encrypted(&parsed.value)) {
            Some("is encrypted with SOPS, whose MAC an edit would break")
        } else if is_linked {
            let is_given = folders_above(&file.name).any(|above| given.contains(above));
            (!is_given).then_some("is reached through a link, and lies in no chart that was given")
        } else {
            let is_given = given.contains(folder_of(&joined(folder, &joined(&file.owner, METADATA))));
            (!is_given).then_some("is ignored by Git")
        }
    }

    /// The files of `--values`, and then those that the chart is tested with.
    pub(super) fn values(&self, chart: &Chart) -> Result<Vec<Arc<ValuesFile>>, Finding> {
        let mut all = Vec::new();
        for path in self
            .settings
            .values
            .iter()
            .filter(|_| self.charts.outermost() == [&chart.folder])
        {
            let name = path.display().to_string();
            let bytes = self.outside.read(path).map_err(|error| unreadable(&name, &error))?;
            all.push(ValuesFile::of_file(name, bytes));
        }
        for file in chart
            .files
            .iter()
            .filter(|file| find::is_ci_values(&file.path) && !file.is_excluded)
        {
            if !all.iter().any(|values| values.bytes == file.bytes) {
                all.push(ValuesFile::of_file(file.name.clone(), file.bytes.clone()));
            }
        }
        Ok(all)
    }
}

/// Whether the render would lack objects or values without it. `path` is below its own chart.
fn is_needed(path: &str) -> bool {
    is_template(path) || is_data(path) || ["templates", "charts"].contains(&path) || path.starts_with("charts/")
}
