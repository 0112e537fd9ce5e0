//! Takes a key or an item out of a template. Its comments stay.

use std::ops::Range;

use super::site::Site;
use super::{Outcome, Replay};
use crate::helm::edit::{Edit, Obstacle};
use crate::helm::template::{Keyword, Label};
use crate::model::{Path, Step};
use crate::schema::Schema;
use crate::yaml::text::{is_blank, line_end, spaces};

impl<'a> Replay<'a> {
    /// `parent` is the new path of its map or list.
    pub(super) fn remove(&mut self, path: &Path, parent: &Path) -> Outcome {
        let site = self.site(path)?;
        self.check_twins(site)?;
        let outer = self.anchor(&path.split_last().map(|(outer, _)| outer).unwrap_or_default())?;
        let is_loop = |branch: usize| site.template.branches[branch].keyword == Keyword::Range;
        if site.file == outer.file && site.blocks_up_to(outer.branch()).any(is_loop) {
            return Err(self.obstacle(path, "must go, and comes from a loop over values"));
        }
        let end = site.end().ok_or_else(|| self.obstacle(path, "must go, and its lines lie in several branches"))?;
        self.check_nothing_else_goes(path, parent, site, end)?;

        let comments = self.comments_to_keep(path, site);
        let start = site.item().at - site.lead().len();
        if is_blank(site.lead()) {
            let lines = if comments.is_empty() { site.with_empty_blocks(start..end) } else { start..end };
            self.edits.push(Edit::new(site.file, lines, comments));
        } else if site.lead().trim_start_matches([' ', '-']).is_empty() {
            // The next key moves up to the dash.
            let next = site.template.outline.item_at(end + site.column()).filter(|_| comments.is_empty());
            self.edits.push(match next {
                Some(next) => Edit::new(site.file, site.item().at..site.other(next).item().at, ""),
                None => Edit::new(site.file, site.item().at - 1..end, site.newline().to_owned() + &comments),
            });
        } else {
            return Err(self.obstacle(path, "must go, and shares its line with an action"));
        }
        Ok(())
    }

    /// No action may vanish unless what it prints does.
    fn check_nothing_else_goes(&self, path: &Path, parent: &Path, site: Site, end: usize) -> Outcome {
        if self.is_carried(path) || site.template.actions_in(site.item().at..end).is_empty() {
            return Ok(());
        }
        if self.moves_from(path).any(|(was, _)| !self.is_carried(was)) {
            return Err(self.obstacle(path, "would have to move, and its actions cannot go with it"));
        }
        let Some(Step::Key(key)) = path.0.last() else { return Ok(()) };
        let depends_on_values =
            |inner: &Site| inner.item().label == Label::Printed || !self.coverage.has_run(inner.spot());
        match site.descendants().find(depends_on_values) {
            Some(inner) if !Schema::of(self.after).layout().at(parent).lacks(key) => {
                Err(Obstacle::new(inner.spot(), format!("`{key}` must go, and under other values it holds more")))
            }
            _ => Ok(()),
        }
    }

    fn is_carried(&self, path: &Path) -> bool {
        self.carried.iter().any(|carried| path.starts_with(carried))
    }

    /// As whole lines.
    fn comments_to_keep(&self, path: &Path, site: Site) -> String {
        let Some(entry) = self.entry(path) else { return String::new() };
        let rendered = |path: &Path| {
            let entry = self.entry(path)?;
            Some(entry.start..line_end(&self.document.trace.text, entry.value.end.max(entry.mark)))
        };
        let carried: Vec<Range<usize>> = self.carried.iter().filter_map(rendered).collect();
        let comments = self.document.parsed.spans.comments_in(rendered(path).unwrap_or(entry.start..entry.mark));
        let kept = comments.iter().filter(|comment| !carried.iter().any(|range| range.contains(&comment.start)));
        let spots = kept.filter_map(|comment| self.document.trace.literal(comment.start..comment.start + 1));
        let text = &site.template.text;
        let line = |at: usize| [&spaces(site.column()), &text[at..line_end(text, at)], site.newline()].concat();
        spots.filter(|spot| spot.file == site.file).map(|spot| line(spot.at)).collect()
    }
}
