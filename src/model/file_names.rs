//! The names of files: paths with `/` between folders.

/// A path without `.` and, where possible, `..`.
pub fn normalised(path: &str) -> String {
    let mut parts: Vec<&str> = Vec::new();
    for part in path.split('/') {
        match (part, parts.last()) {
            (".", _) | ("", Some(_)) => {}
            ("..", Some(&last)) if last != ".." => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    parts.join("/")
}

/// Empty for the working folder.
pub fn folder_of(name: &str) -> &str {
    name.rsplit_once('/').map_or("", |(folder, _)| folder)
}

/// The folders that hold a file, from the innermost to the working folder.
pub fn folders_above(name: &str) -> impl Iterator<Item = &str> {
    name.rmatch_indices('/')
        .map(|(end, _)| &name[..end])
        .filter(|folder| !folder.is_empty())
        .chain((!name.starts_with('/') && !name.starts_with("../")).then_some(""))
}

/// A folder as a program takes it.
pub fn as_path(folder: &str) -> &str {
    if folder.is_empty() { "." } else { folder }
}

/// How many folders two paths start with alike.
pub fn common_length(a: &[String], b: &[String]) -> usize {
    a.iter().zip(b).take_while(|(a, b)| a == b).count()
}

pub fn is_yaml(name: &str) -> bool {
    name.ends_with(".yaml") || name.ends_with(".yml")
}

pub fn file_name(path: &str) -> &str {
    path.rsplit_once('/').map_or(path, |(_, name)| name)
}

pub fn joined(folder: &str, relative: &str) -> String {
    if folder.is_empty() || relative.starts_with('/') {
        relative.to_owned()
    } else {
        format!("{folder}/{relative}")
    }
}

pub fn is_inside(name: &str, folder: &str) -> bool {
    let inside = std::path::Path::new(name).strip_prefix(folder);
    inside.is_ok_and(|rest| !rest.starts_with("..") && !rest.has_root())
}

/// Whether it is a label such as `<stdin>`.
pub fn is_label(name: &str) -> bool {
    name.starts_with('<') && name.ends_with('>')
}
