//! The text of the tables in overlays/schema/, cut into lines. overlays/schema/README.md has the format.

const TABLES: [&str; 2] = [
    include_str!("../../overlays/schema/kubernetes.txt"),
    include_str!("../../overlays/schema/custom.txt"),
];
const READ: &str = include_str!("../../overlays/schema/read.txt");

/// Each line's first word, and the rest.
fn lines(text: &'static str) -> impl Iterator<Item = (&'static str, &'static str)> {
    text.lines()
        .filter(|line| !line.starts_with('#'))
        .filter_map(|line| line.split_once(' '))
}

/// The kinds come first in a table, so the rest of it is not touched.
pub fn kind_lines() -> impl Iterator<Item = &'static str> {
    let kinds = |table| lines(table).take_while(|(word, _)| *word == "kind");
    TABLES.into_iter().flat_map(kinds).map(|(_, rest)| rest)
}

/// Each with its first word, which is `type` or `open`.
pub fn record_lines() -> impl Iterator<Item = (&'static str, &'static str)> {
    TABLES.into_iter().flat_map(lines).filter(|(word, _)| *word != "kind")
}

/// The name of a record without its group and version, and those of its fields that overlays read.
pub fn read_lines() -> impl Iterator<Item = (&'static str, &'static str)> {
    lines(READ)
}
