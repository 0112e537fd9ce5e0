//! The files that the user keeps out of a run.

use std::path::Path;

use ignore::gitignore::{Gitignore, GitignoreBuilder};

use crate::model::BaseFolder;

/// Each set of patterns with the folder that it counts from. Later ones win.
#[derive(Clone, Default)]
pub struct Exclude(Vec<(Gitignore, BaseFolder)>);

impl Exclude {
    /// Fails with the position of a bad pattern among these, and what is wrong with it.
    pub fn with(mut self, patterns: &[&str], base: &BaseFolder) -> Result<Self, (usize, String)> {
        let Some(last) = patterns.len().checked_sub(1) else {
            return Ok(self);
        };
        let mut builder = GitignoreBuilder::new("");
        builder.allow_unclosed_class(false);
        let refusal = |index: usize, error: ignore::Error| (index, format!("is no pattern: {error}"));
        for (index, pattern) in patterns.iter().enumerate() {
            // A shell completes `./vendor`, which .gitignore spells `/vendor`.
            let pattern = pattern
                .strip_prefix('.')
                .filter(|rest| rest.starts_with('/'))
                .unwrap_or(pattern);
            builder.add_line(None, pattern).map_err(|error| refusal(index, error))?;
        }
        self.0
            .push((builder.build().map_err(|error| refusal(last, error))?, base.clone()));
        Ok(self)
    }

    /// Of the patterns that match the file or a folder above it, the nearest decides.
    pub fn has(&self, name: &str) -> bool {
        let nearest = |(patterns, base): &(Gitignore, BaseFolder)| {
            let name = base.path_to(name);
            let paths = Path::new(&name).ancestors().filter(|path| path.file_name().is_some());
            let mut verdicts = paths
                .enumerate()
                .map(|(height, path)| (height, patterns.matched(path, height > 0)));
            verdicts
                .find(|(_, verdict)| !verdict.is_none())
                .map(|(height, verdict)| (height, verdict.is_ignore()))
        };
        let verdicts = self.0.iter().rev().filter_map(nearest);
        verdicts
            .min_by_key(|(height, _)| *height)
            .is_some_and(|(_, is_excluded)| is_excluded)
    }
}
