//! Lists the files of a chart's folder as Helm loads them: through links, and without what `.helmignore` lists.

use std::fs;
use std::io;
use std::path::Path;

use globset::{GlobBuilder, GlobMatcher};

use crate::limited::read_file;
use crate::repository::Repositories;
use crate::walk;

const LARGEST_IGNORE_FILE: usize = 1 << 20;
/// A few links to the same folders would otherwise multiply without end.
const MOST_ENTRIES: usize = 100_000;

/// A line of `.helmignore`, as Helm's pkg/ignore/rules.go reads it.
struct IgnoreRule {
    glob: GlobMatcher,
    is_negated: bool,
    is_for_folders: bool,
    /// A pattern with no slash is for the last part of a path.
    is_for_names: bool,
}

impl IgnoreRule {
    /// None for a pattern that is wrong. Helm has the file too, and says so.
    fn new(line: &str) -> Option<Self> {
        let pattern = line.strip_prefix('!').unwrap_or(line);
        let bare = pattern.strip_suffix('/').unwrap_or(pattern);
        // Go's patterns have no alternatives.
        let escaped = bare
            .strip_prefix('/')
            .unwrap_or(bare)
            .replace('{', "[{]")
            .replace('}', "[}]");
        let glob = GlobBuilder::new(&escaped)
            .literal_separator(true)
            .backslash_escape(true)
            .build()
            .ok()?;
        Some(Self {
            glob: glob.compile_matcher(),
            is_negated: pattern != line,
            is_for_folders: bare != pattern,
            is_for_names: !bare.contains('/'),
        })
    }

    /// Unlike Git's, a negated rule ignores all that it does not match.
    fn ignores(&self, path: &str, is_folder: bool) -> bool {
        let subject = if self.is_for_names {
            path.rsplit('/').next().unwrap_or(path)
        } else {
            path
        };
        let matches = (is_folder || !self.is_for_folders) && self.glob.is_match(subject);
        matches != self.is_negated
    }
}

fn rules(folder: &Path, repositories: &Repositories) -> io::Result<Vec<IgnoreRule>> {
    let path = folder.join(".helmignore");
    if !path.is_file() || repositories.leads_out(&path) {
        return Ok(Vec::new());
    }
    let bytes = read_file(&path, LARGEST_IGNORE_FILE)?;
    let text = String::from_utf8_lossy(&bytes);
    let lines = text.trim_start_matches('\u{feff}').lines().map(str::trim);
    Ok(lines
        .filter(|line| !line.is_empty() && !line.starts_with('#'))
        .filter_map(IgnoreRule::new)
        .collect())
}

/// Each by its path from the folder, and whether a link leads to it. A link out of the repository is listed, but not
/// followed.
pub fn all(folder: &Path, repositories: &Repositories) -> io::Result<Vec<(String, bool)>> {
    let top = fs::canonicalize(folder)?;
    let rules = rules(&top, repositories)?;
    let mut files = Vec::new();
    // Each folder with the real paths of those that lead to it, itself the last.
    let mut pending = vec![(String::new(), vec![top.clone()])];
    let mut count = 0;
    while let Some((lead, way)) = pending.pop() {
        for entry in fs::read_dir(top.join(&lead))? {
            count += 1;
            if count > MOST_ENTRIES {
                return Err(io::Error::other(format!(
                    "its folder holds more than {MOST_ENTRIES} files"
                )));
            }
            let entry = entry?;
            let (path, name) = (entry.path(), format!("{lead}{}", entry.file_name().to_string_lossy()));
            let is_folder = path.is_dir();
            if entry.file_name() == ".git" || rules.iter().any(|rule| rule.ignores(&name, is_folder)) {
                continue;
            }
            let real = fs::canonicalize(&path).map_err(|_| io::Error::other(format!("{name} is a link to nothing")))?;
            if repositories.leads_out(&path) || !(is_folder || walk::is_special(&path)) {
                files.push((name, real != path));
            } else if way.contains(&real) {
                return Err(io::Error::other(format!(
                    "{name} is a link to a folder above it, which makes a cycle"
                )));
            } else if is_folder {
                pending.push((name + "/", [&way[..], &[real]].concat()));
            }
        }
    }
    files.sort();
    Ok(files)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rules_match_as_in_helm() {
        for (line, path, is_folder, is_ignored) in [
            ("*.txt", "a/b.txt", false, true),
            ("a/*.txt", "a/b/c.txt", false, false),
            ("/b.txt", "a/b.txt", false, false),
            ("/b.txt", "b.txt", false, true),
            ("venv/", "a/venv", true, true),
            ("venv/", "a/venv", false, false),
            ("{a,b}", "a", false, false),
            ("!*.yaml", "a.txt", false, true),
            ("!*.yaml", "a.yaml", false, false),
        ] {
            assert_eq!(
                IgnoreRule::new(line).unwrap().ignores(path, is_folder),
                is_ignored,
                "{line} and {path}"
            );
        }
    }
}
