//! Takes a key or an item out of a template. Its comments stay.

use std::ops::Range;

use super::node::TemplateNode;
use super::{Attempted, Replay};
use crate::model::{Fields, Path, Step};
use crate::schema::Schema;
use crate::sources::helm::edit::{Obstacle, TemplateEdit};
use crate::sources::helm::template::{ActionRole, Keyword, OutlineLabel};
use crate::yaml::text::{is_blank, line_end, spaces};

impl<'a> Replay<'a> {
    /// `parent` is the new path of its map or list.
    pub(super) fn remove(&mut self, path: &Path, parent: &Path) -> Attempted {
        let node = self.node(path)?;
        self.check_alternatives(node)?;
        let outer = self.anchor(&path.split_last().map(|(outer, _)| outer).unwrap_or_default())?;
        let is_loop = |branch: usize| node.template.branches[branch].keyword == Keyword::Range;
        if node.file == outer.file && node.blocks_up_to(outer.branch()).any(is_loop) {
            return Err(self.obstacle(path, "must go, and comes from a loop over values"));
        }
        let end = node
            .end()
            .ok_or_else(|| self.obstacle(path, "must go, and its lines lie in several branches"))?;
        if self.keep_for_other_values(path, parent, node)? {
            return Ok(());
        }
        self.check_nothing_else_goes(path, parent, node, end)?;

        let comments = self.comments_to_keep(path, node);
        let start = node.item().at - node.lead().len();
        if is_blank(node.lead()) {
            let lines = if comments.is_empty() {
                node.with_empty_blocks(start..end)
            } else {
                start..end
            };
            self.edits.push(TemplateEdit::new(node.file, lines, comments));
        } else if node.lead().trim_start_matches([' ', '-']).is_empty() {
            // The next key moves up to the dash.
            let next = node
                .template
                .outline
                .item_at(end + node.column())
                .filter(|_| comments.is_empty());
            self.edits.push(match next {
                Some(next) => TemplateEdit::new(node.file, node.item().at..node.other(next).item().at, ""),
                None => TemplateEdit::new(
                    node.file,
                    node.item().at - 1..end,
                    node.newline().to_owned() + &comments,
                ),
            });
        } else {
            return Err(self.obstacle(path, "must go, and shares its line with an action"));
        }
        Ok(())
    }

    /// For a map that loses all that rendered, and has one more block for other values, as `annotations` often does:
    /// its key moves under that block's condition. Returns whether it is such a map.
    fn keep_for_other_values(&mut self, path: &Path, parent: &Path, node: TemplateNode<'a>) -> Attempted<bool> {
        let keys = path.get(&self.object.value).fields().map(|(key, _)| path.key(key));
        let rendered: Vec<usize> = keys.filter_map(|key| Some(self.node(&key).ok()?.number)).collect();
        // A map that a move has emptied is still there under the values that render more of it.
        let is_emptied = self.moves_from(path).next().is_some();
        let stays = |child: &TemplateNode| {
            !self.coverage.has_run(child.spot()) || (is_emptied && !rendered.contains(&child.number))
        };
        let idle: Vec<TemplateNode> = node.children().filter(stays).collect();
        let block = idle.first().and_then(|first| first.blocks_up_to(node.branch()).last());
        let is_still_a_field = node
            .item()
            .key()
            .is_some_and(|key| !Schema::of(self.after).layout().at(parent).lacks(key));
        let Some(number) = block.filter(|&block| {
            is_still_a_field && idle.iter().all(|child| node.template.is_within(child.branch(), block))
        }) else {
            return Ok(false);
        };
        let block = &node.template.branches[number];
        let is_alone = block.previous.is_none() && node.template.actions[block.closer].role == ActionRole::End;
        let is_simple =
            is_alone && block.keyword != Keyword::Range && is_blank(node.lead()) && node.scalar().is_empty();
        let Some(opener) = node.line_of_its_own(block.opener).filter(|_| is_simple) else {
            return Ok(false);
        };
        for (key, _) in path.get(&self.object.value).fields() {
            self.remove(&path.key(key), &parent.join(&path.0[path.0.len() - 1..]))?;
        }
        let line = node.line(node.item().line);
        let key = node.template.text[line.clone()].trim();
        self.edits.push(TemplateEdit::new(node.file, line, ""));
        self.edits.push(node.insert_lines(opener.end, node.column(), key, key));
        Ok(true)
    }

    /// No action may vanish unless what it prints does.
    fn check_nothing_else_goes(&self, path: &Path, parent: &Path, node: TemplateNode, end: usize) -> Attempted {
        if self.is_carried(path) || node.template.actions_in(node.item().at..end).is_empty() {
            return Ok(());
        }
        if self.moves_from(path).any(|(was, _)| !self.is_carried(was)) {
            return Err(self.obstacle(path, "would have to move, and its actions cannot go with it"));
        }
        let Some(Step::Key(key)) = path.0.last() else {
            return Ok(());
        };
        let depends_on_values =
            |inner: &TemplateNode| inner.item().label == OutlineLabel::Printed || !self.coverage.has_run(inner.spot());
        match node.descendants().find(depends_on_values) {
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
    fn comments_to_keep(&self, path: &Path, node: TemplateNode) -> String {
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
        let text = &node.template.text;
        let line = |at: usize| [&spaces(node.column()), &text[at..line_end(text, at)], node.newline()].concat();
        spots
            .filter(|spot| spot.file == node.file)
            .map(|spot| line(spot.at))
            .collect()
    }
}
