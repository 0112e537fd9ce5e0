//! The charts from elsewhere, in the folder of `--charts`.

use std::io;
use std::path::Path;

use semver::{Version, VersionReq};

use super::{ChartRun, schemas};
use crate::deployers::ChartReference;
use crate::model::Problem;
use crate::wording::Command;

/// The files of a chart, by their paths in it.
pub type ChartFiles = Vec<(String, Vec<u8>)>;

const SCHEMES: [&str; 3] = ["https://", "http://", "oci://"];

fn version(text: &str) -> Option<Version> {
    Version::parse(text.trim_start_matches(['v', '='])).ok()
}

/// Helm's ranges are Cargo's, but for spaces between the bounds, `||`, and a bare version that is exact.
fn allows(range: &str, candidate: &Version) -> bool {
    let bound = |bound: &str| {
        let (sign, number) = bound.split_at(bound.find(|c: char| !"<>=^~".contains(c)).unwrap_or(0));
        let is_exact = sign.is_empty() && !number.contains(['x', 'X', '*']);
        format!(
            "{}{}",
            if is_exact { "=" } else { sign },
            number.trim_start_matches('v')
        )
    };
    let is_met = |choice: &str| {
        let choice = ["<", ">", "="]
            .iter()
            .fold(choice.to_owned(), |text, sign| text.replace(&format!("{sign} "), sign));
        let bounds: Vec<String> = choice
            .split([' ', ','])
            .filter(|word| !word.is_empty())
            .map(bound)
            .collect();
        VersionReq::parse(&bounds.join(",")).is_ok_and(|wanted| wanted.matches(candidate))
    };
    range.split("||").any(is_met)
}

/// Of these names, `NAME-VERSION.tgz` or `NAME-VERSION` with the newest version that the reference allows.
fn best_of<'n>(names: &'n [String], chart: &ChartReference) -> Option<&'n String> {
    let fitting = |name: &'n String| {
        let written = name
            .trim_end_matches(".tgz")
            .strip_prefix(&chart.name)?
            .strip_prefix('-')?;
        let (found, range) = (version(written), chart.version.as_deref().unwrap_or("*"));
        (range == written || found.as_ref().is_some_and(|found| allows(range, found))).then_some((found, name))
    };
    names.iter().filter_map(fitting).max().map(|(_, name)| name)
}

/// The URL of its repository, if Helm can be asked for it.
fn repository_of(chart: &ChartReference) -> Option<&str> {
    let is_plain_name = chart.name.starts_with(char::is_alphanumeric) && !chart.name.contains(['/', '\\', ':']);
    let url = chart
        .repository
        .as_deref()
        .filter(|url| SCHEMES.iter().any(|scheme| url.starts_with(scheme)));
    url.filter(|_| is_plain_name).map(|url| url.trim_end_matches('/'))
}

impl ChartRun<'_> {
    /// With `--pull`, Helm is first asked for a pinned one that is missing.
    pub(super) fn stored(&self, chart: &ChartReference) -> Result<ChartFiles, Problem> {
        let title = format!("{} {}", chart.name, chart.version.as_deref().unwrap_or_default());
        let missing =
            |problem: &str| Problem::new(format!("its chart {} {problem}", title.trim())).help(self.way_to_get(chart));
        let folder = self
            .settings
            .charts
            .as_deref()
            .ok_or_else(|| missing("is not in the repository"))?;
        let find = || best_of(&self.outside.names_in(folder), chart).cloned();
        let pinned = chart
            .version
            .as_deref()
            .filter(|pin| self.settings.pull && version(pin).is_some());
        let name = match (find(), pinned.zip(repository_of(chart))) {
            (None, Some((version, repository))) => {
                let pulled = self.renderer.pull(repository, &chart.name, version, folder);
                pulled.map_err(|error| missing(&format!("could not be fetched: {error}")))?;
                find()
            }
            (found, _) => found,
        };
        let name = name.ok_or_else(|| missing(&format!("is not in {}", folder.display())))?;
        self.read_stored(&folder.join(&name))
            .map_err(|error| missing(&format!("cannot be read from {name}: {error}")))
    }

    fn read_stored(&self, path: &Path) -> io::Result<ChartFiles> {
        if path.extension().is_some_and(|suffix| suffix == "tgz") {
            return schemas::unpacked(&self.outside.read(path)?, &mut { super::load::LARGEST }, 0);
        }
        self.files_in(&path.to_string_lossy())
            .map_err(|finding| io::Error::other(finding.message.clone()))
    }

    fn way_to_get(&self, chart: &ChartReference) -> String {
        let folder = self
            .settings
            .charts
            .as_ref()
            .map_or("charts".into(), |folder| folder.to_string_lossy());
        let then = if self.settings.charts.is_some() {
            ""
        } else {
            ", and add `--charts charts`"
        };
        let Some(url) = repository_of(chart) else {
            return format!("put it into {folder} as NAME-VERSION.tgz or NAME-VERSION/{then}");
        };
        let command = match url.starts_with("oci://") {
            true => Command::new("helm pull").operand(&format!("{url}/{}", chart.name)),
            false => Command::new("helm pull").operand(&chart.name).option("--repo", url),
        };
        let command = command
            .option_if("--version", chart.version.as_deref())
            .option("--destination", &folder);
        let or_pull = chart
            .version
            .as_deref()
            .and_then(version)
            .filter(|_| !self.settings.pull);
        format!("run {command}{then}{}", or_pull.map_or("", |_| "; or add --pull"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_newest_chart_in_the_range_is_taken() {
        let names = [
            "a-1.2.0.tgz",
            "a-1.10.0",
            "a-2.0.0.tgz",
            "a-3.0.0-rc.1.tgz",
            "a-b-9.0.0",
            "a-v0.1.0.tgz",
        ]
        .map(str::to_owned);
        let best = |range: Option<&str>| {
            let mut chart = ChartReference::called("a");
            chart.version = range.map(str::to_owned);
            best_of(&names, &chart).map_or("", String::as_str)
        };
        assert_eq!(best(None), "a-2.0.0.tgz");
        for (range, wanted) in [
            ("1.2.0", "a-1.2.0.tgz"),
            ("0.1.0", "a-v0.1.0.tgz"),
            ("1.x", "a-1.10.0"),
            ("~1.2", "a-1.2.0.tgz"),
            (">= 1.0.0 <2.0.0", "a-1.10.0"),
            ("5.x || ^0.1", "a-v0.1.0.tgz"),
            ("3.0.0-rc.1", "a-3.0.0-rc.1.tgz"),
            ("1.3.0", ""),
            ("${VERSION}", ""),
        ] {
            assert_eq!(best(Some(range)), wanted, "{range}");
        }
    }
}
