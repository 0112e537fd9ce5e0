//! Takes a key or an item out of a template. Its comments stay.

use std::ops::Range;

use super::node::Site;
use super::{Outcome, Replay};
use crate::model::{Fields, Path, Step};
use crate::schema::Schema;
use crate::sources::helm::edit::{Edit, Obstacle};
use crate::sources::helm::template::{Keyword, Label, Role};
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
        let end = site
            .end()
            .ok_or_else(|| self.obstacle(path, "must go, and its lines lie in several branches"))?;
        if self.keep_for_other_values(path, parent, site)? {
            return Ok(());
        }
        self.check_nothing_else_goes(path, parent, site, end)?;

        let comments = self.comments_to_keep(path, site);
        let start = site.item().at - site.lead().len();
        if is_blank(site.lead()) {
            let lines = if comments.is_empty() {
                site.with_empty_blocks(start..end)
            } else {
                start..end
            };
            self.edits.push(Edit::new(site.file, lines, comments));
        } else if site.lead().trim_start_matches([' ', '-']).is_empty() {
            // The next key moves up to the dash.
            let next = site
                .template
                .outline
                .item_at(end + site.column())
                .filter(|_| comments.is_empty());
            self.edits.push(match next {
                Some(next) => Edit::new(site.file, site.item().at..site.other(next).item().at, ""),
                None => Edit::new(
                    site.file,
                    site.item().at - 1..end,
                    site.newline().to_owned() + &comments,
                ),
            });
        } else {
            return Err(self.obstacle(path, "must go, and shares its line with an action"));
        }
        Ok(())
    }

    /// For a map that loses all that rendered, and has one more block for other values, as `annotations` often does:
    /// its key moves under that block's condition. Returns whether it is such a map.
    fn keep_for_other_values(&mut self, path: &Path, parent: &Path, site: Site<'a>) -> Outcome<bool> {
        let keys = path.get(&self.object.value).fields().map(|(key, _)| path.key(key));
        let rendered: Vec<usize> = keys.filter_map(|key| Some(self.site(&key).ok()?.number)).collect();
        // A map that a move has emptied is still there under the values that render more of it.
        let is_emptied = self.moves_from(path).next().is_some();
        let stays =
            |child: &Site| !self.coverage.has_run(child.spot()) || (is_emptied && !rendered.contains(&child.number));
        let idle: Vec<Site> = site.children().filter(stays).collect();
        let block = idle.first().and_then(|first| first.blocks_up_to(site.branch()).last());
        let is_still_a_field = site
            .item()
            .key()
            .is_some_and(|key| !Schema::of(self.after).layout().at(parent).lacks(key));
        let Some(number) = block.filter(|&block| {
            is_still_a_field && idle.iter().all(|child| site.template.is_within(child.branch(), block))
        }) else {
            return Ok(false);
        };
        let block = &site.template.branches[number];
        let is_alone = block.previous.is_none() && site.template.actions[block.closer].role == Role::End;
        let is_simple =
            is_alone && block.keyword != Keyword::Range && is_blank(site.lead()) && site.scalar().is_empty();
        let Some(opener) = site.line_of_its_own(block.opener).filter(|_| is_simple) else {
            return Ok(false);
        };
        for (key, _) in path.get(&self.object.value).fields() {
            self.remove(&path.key(key), &parent.join(&path.0[path.0.len() - 1..]))?;
        }
        let line = site.line(site.item().line);
        let key = site.template.text[line.clone()].trim();
        self.edits.push(Edit::new(site.file, line, ""));
        self.edits.push(site.insert_lines(opener.end, site.column(), key, key));
        Ok(true)
    }

    /// No action may vanish unless what it prints does.
    fn check_nothing_else_goes(&self, path: &Path, parent: &Path, site: Site, end: usize) -> Outcome {
        if self.is_carried(path) || site.template.actions_in(site.item().at..end).is_empty() {
            return Ok(());
        }
        if self.moves_from(path).any(|(was, _)| !self.is_carried(was)) {
            return Err(self.obstacle(path, "would have to move, and its actions cannot go with it"));
        }
        let Some(Step::Key(key)) = path.0.last() else {
            return Ok(());
        };
        let depends_on_values =
            |inner: &Site| inner.item().label == Label::Printed || !self.coverage.has_run(inner.spot());
        match site.descendants().find(depends_on_values) {
            Some(inner) if !Schema::of(self.after).layout().at(parent).lacks(key) => Err(Obstacle::new(
                inner.spot(),
                format!("`{key}` must go, and under other values it holds more"),
            )),
            _ => Ok(()),
        }
    }

    fn is_carried(&self, path: &Path) -> bool {
        self.carried.iter().any(|carried| path.starts_with(carried))
    }

    /// As whole lines.
    fn comments_to_keep(&self, path: &Path, site: Site) -> String {
        let Some(entry) = self.entry(path) else {
            return String::new();
        };
        let rendered = |path: &Path| {
            let entry = self.entry(path)?;
            Some(entry.start..line_end(&self.document.trace.text, entry.value.end.max(entry.mark)))
        };
        let carried: Vec<Range<usize>> = self.carried.iter().filter_map(rendered).collect();
        let comments = self
            .document
            .parsed
            .spans
            .comments_in(rendered(path).unwrap_or(entry.start..entry.mark));
        let kept = comments
            .iter()
            .filter(|comment| !carried.iter().any(|range| range.contains(&comment.start)));
        let spots = kept.filter_map(|comment| self.document.trace.literal(comment.start..comment.start + 1));
        let text = &site.template.text;
        let line = |at: usize| [&spaces(site.column()), &text[at..line_end(text, at)], site.newline()].concat();
        spots
            .filter(|spot| spot.file == site.file)
            .map(|spot| line(spot.at))
            .collect()
    }
}
