//! The tables' `kind` lines: which record describes an object, and whether it has a namespace.

use std::sync::LazyLock;

use foldhash::HashMap;

use super::tables;
use crate::model::{Version, group_and_version};

/// Served several kinds that have since moved to groups of their own.
const EXTENSIONS: &str = "extensions";

/// One version of one kind.
pub struct KindRow {
    group: &'static str,
    version: &'static str,
    /// The release of the server that described it. None for a custom resource.
    pub release: Option<Version>,
    is_cluster_scoped: bool,
    pub record: &'static str,
}

static ROWS: LazyLock<HashMap<&str, Vec<KindRow>>> = LazyLock::new(|| {
    let mut rows: HashMap<&str, Vec<KindRow>> = HashMap::default();
    for (kind, row) in tables::kind_lines().filter_map(parse) {
        rows.entry(kind).or_default().push(row);
    }
    rows
});

fn parse(line: &'static str) -> Option<(&'static str, KindRow)> {
    let mut words = line.split(' ');
    let kind = words.next()?;
    let (group, version) = group_and_version(words.next()?);
    let release = words.next()?.parse().ok();
    let is_cluster_scoped = words.next()? == "cluster";
    let record = words.next()?;
    Some((
        kind,
        KindRow {
            group,
            version,
            release,
            is_cluster_scoped,
            record,
        },
    ))
}

fn rows(kind: &str) -> impl Iterator<Item = &'static KindRow> {
    ROWS.get(kind).into_iter().flatten()
}

/// The row of this very version.
pub fn exact(api_version: &str, kind: &str) -> Option<&'static KindRow> {
    let (group, version) = group_and_version(api_version);
    rows(kind).find(|row| row.group == group && row.version == version)
}

/// The row that stands in for any version of the kind: the one that the newest server has.
pub fn newest(group: &str, kind: &str) -> Option<&'static KindRow> {
    let has_moved = |row: &KindRow| group == EXTENSIONS && row.release.is_some() && !row.group.is_empty();
    rows(kind)
        .filter(|row| row.group == group || has_moved(row))
        .max_by_key(|row| row.release)
}

/// The apiVersion and kind of all that a server described.
pub fn built_in_kinds() -> impl Iterator<Item = (String, &'static str)> {
    let api_version = |row: &KindRow| {
        if row.group.is_empty() {
            row.version.to_owned()
        } else {
            format!("{}/{}", row.group, row.version)
        }
    };
    ROWS.iter().flat_map(move |(kind, rows)| {
        rows.iter()
            .filter(|row| row.release.is_some())
            .map(move |row| (api_version(row), *kind))
    })
}

pub fn has_kind(group: &str, kind: &str) -> bool {
    newest(group, kind).is_some()
}

/// A custom kind that the tables lack is taken to have a namespace.
pub fn is_cluster_scoped(group: &str, kind: &str) -> bool {
    newest(group, kind).is_some_and(|row| row.is_cluster_scoped)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::schema::records::Record;

    #[test]
    fn every_line_parses_and_names_a_record() {
        for line in tables::kind_lines() {
            let (_, row) = parse(line).expect(line);
            assert!(Record::named(row.record).is_some(), "{line}");
        }
    }

    #[test]
    fn scope_depends_on_the_group_and_not_on_the_version() {
        assert!(is_cluster_scoped("", "Node"));
        assert!(is_cluster_scoped("extensions", "PodSecurityPolicy"));
        assert!(is_cluster_scoped("resource.k8s.io", "DeviceTaintRule"));
        assert!(!is_cluster_scoped("longhorn.io", "Node"));
        assert!(!is_cluster_scoped("extensions", "Deployment"));
    }
}
