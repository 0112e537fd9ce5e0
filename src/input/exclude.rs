//! The files that the user keeps out of a run.

use std::path::Path;

use ignore::gitignore::{Gitignore, GitignoreBuilder};

#[derive(Clone, Default)]
pub struct Exclude(Option<Gitignore>);

impl Exclude {
    /// Fails with the position of a bad pattern, and what is wrong with it.
    pub fn new<'a>(patterns: impl Iterator<Item = &'a str>) -> Result<Self, (usize, String)> {
        let mut builder = GitignoreBuilder::new("");
        builder.allow_unclosed_class(false);
        let mut last = None;
        for (index, pattern) in patterns.enumerate() {
            // A shell completes `./vendor`, which .gitignore spells `/vendor`.
            let pattern = pattern
                .strip_prefix('.')
                .filter(|rest| rest.starts_with('/'))
                .unwrap_or(pattern);
            builder
                .add_line(None, pattern)
                .map_err(|error| (index, format!("is no pattern: {error}")))?;
            last = Some(index);
        }
        let build = |index| {
            builder
                .build()
                .map_err(|error| (index, format!("is no pattern: {error}")))
        };
        last.map(build).transpose().map(Self)
    }

    /// The nearest pattern that matches the file or a folder above it decides.
    pub fn has(&self, name: &str) -> bool {
        let Some(patterns) = &self.0 else { return false };
        let paths = Path::new(name).ancestors().filter(|path| path.file_name().is_some());
        let mut verdicts = paths
            .enumerate()
            .map(|(height, path)| patterns.matched(path, height > 0));
        verdicts
            .find(|verdict| !verdict.is_none())
            .is_some_and(|verdict| verdict.is_ignore())
    }
}
