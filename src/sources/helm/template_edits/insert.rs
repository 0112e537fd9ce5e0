//! Where a new key goes: to a place that renders whenever its map does.

use super::defaults::only_under_a_condition;
use super::fresh::Insertion;
use super::node::TemplateNode;
use super::{Attempted, ChangedField, Replay, named, node_of};
use crate::model::Path;
use crate::sources::helm::chart::Spot;
use crate::sources::helm::edit::{Obstacle, TemplateEdit};
use crate::sources::helm::template::{Keyword, OutlineLabel};
use crate::yaml::Shape;
use crate::yaml::text::{column, spaces};

impl<'a> Replay<'a> {
    /// `earlier` and `later` are the old paths of the keys that stay, on each side of it.
    pub(super) fn insert_key(&mut self, map: &ChangedField, key: &str, earlier: &[Path], later: &[Path]) -> Attempted {
        if let Some(edit) = self.insert_in_values(map, key) {
            self.edits.push(edit);
            return Ok(());
        }
        let anchor = self.anchor(&map.old)?;
        let path = map.new.key(key);
        let written: Vec<TemplateNode> = if map.old.is_root() {
            anchor.siblings()
        } else {
            anchor.children().collect()
        };
        let is_alternative = |node: &&TemplateNode| {
            node.item().key() == Some(key)
                && self.old(map).get(key).is_none()
                && !anchor.template.are_exclusive(node.branch(), anchor.branch())
                && !self.coverage.is_for_other_clusters(node.spot())
        };
        if let [alternative, more @ ..] = &written.iter().filter(is_alternative).collect::<Vec<_>>()[..] {
            return self.insert_as_else(&path, anchor, **alternative, more.is_empty() && self.is_default(&path));
        }
        self.check_printed_keys(map, key, &written)?;
        self.check_helper_keys(&path, key, anchor, &written)?;
        if let Some((node, end)) = self.branch_of_rolling_update(map, key, &written)? {
            let text = self.entry_text(map, &path, node.into(), node.column())?;
            self.edits.push(node.insert_lines(end, node.column(), key, &text));
            return Ok(());
        }

        let steady = |path: &Path| self.steady_node(path, anchor);
        let previous = earlier
            .last()
            .and_then(|path| Some((steady(path)?, self.open_end(path, steady(path)?)?)));
        let is_next = |node: &TemplateNode| {
            later
                .first()
                .and_then(steady)
                .is_some_and(|next| next.number == node.number)
        };
        let following = later
            .iter()
            .find_map(steady)
            .filter(|node| is_next(node) || previous.is_none());
        let edit = match (following, previous, earlier.iter().rev().find_map(steady)) {
            (None, Some((node, end)), _) => node.insert_lines(
                end,
                node.column(),
                key,
                &self.entry_text(map, &path, node.into(), node.column())?,
            ),
            (Some(node), ..) | (_, _, Some(node)) => {
                node.insert_before(key, &self.entry_text(map, &path, node.into(), node.column())?)
            }
            _ => {
                let (at, column) = self.below(map, anchor, self.style.indent)?;
                anchor.insert_lines(at, column, key, &self.entry_text(map, &path, anchor.into(), column)?)
            }
        };
        self.edits.push(TemplateEdit {
            map: Some(anchor.spot()),
            ..edit
        });
        Ok(())
    }

    /// The node of an entry that renders whenever its map or list does.
    pub(super) fn steady_node(&self, path: &Path, anchor: TemplateNode<'a>) -> Option<TemplateNode<'a>> {
        let node = node_of(self.chart, self.object, path)?;
        let is_first_or_after_dash = node.lead().chars().all(|c| c == ' ' || c == '-');
        (node.file == anchor.file && node.branch() == anchor.branch() && is_first_or_after_dash).then_some(node)
    }

    /// The end of an entry, if lines can follow there.
    pub(super) fn open_end(&self, path: &Path, node: TemplateNode) -> Option<usize> {
        // A block scalar would gain the line break that a `{{-` after it takes away.
        let ends_in_block = matches!(self.entry(path)?.value.tail().shape, Shape::Block { .. });
        let may_hide_end = node
            .descendants()
            .last()
            .is_some_and(|last| last.item().column.is_none());
        node.end()
            .filter(|&end| !ends_in_block && !may_hide_end && !node.template.trims_into(end))
    }

    /// The start of the line below a key, and the column of what it holds.
    pub(super) fn below(
        &self,
        field: &ChangedField,
        anchor: TemplateNode,
        usual_step: usize,
    ) -> Attempted<(usize, usize)> {
        let at = anchor.line(anchor.item().line).end;
        let is_open = anchor.item().key().is_some() && anchor.template.branch_at(at) == anchor.branch();
        let entry = self
            .entry(&field.old)
            .filter(|_| is_open && !anchor.template.trims_into(at));
        let entry =
            entry.ok_or_else(|| self.obstacle(&field.old, "has no line that always renders, to add one beside"))?;
        let text = &self.document.trace.text;
        let rendered = entry.value.entries.first().map(|first| column(text, first.start));
        let rendered = rendered.map(|first| anchor.column() + first.saturating_sub(column(text, entry.start)));
        let written = anchor.children().find_map(|child| child.item().column);
        Ok((at, rendered.or(written).unwrap_or(anchor.column() + usual_step)))
    }

    /// Values that are printed into a map may set the same field, and then it would stand twice.
    fn check_printed_keys(&self, map: &ChangedField, key: &str, written: &[TemplateNode]) -> Attempted {
        if !self.is_record(map) {
            return Ok(());
        }
        let anchor = self.anchor(&map.old)?;
        let own_line = anchor.item().mark..anchor.line(anchor.item().line).end;
        let inline = anchor
            .template
            .actions_in(own_line)
            .iter()
            .filter(|_| anchor.item().key().is_some() && !map.old.is_root());
        let lines = written.iter().filter(|node| node.item().label == OutlineLabel::Printed);
        let mut actions = inline.chain(lines.filter_map(|node| node.template.action_at(node.item().at)));

        match actions.find(|action| anchor.template.prints_values(action)) {
            Some(action) => {
                let spot = Spot {
                    file: anchor.file,
                    at: action.range.start,
                };
                Err(Obstacle::new(
                    spot,
                    format!(
                        "this action prints {} from values, which may set `{key}` too",
                        named(&map.old)
                    ),
                ))
            }
            None => Ok(()),
        }
    }

    /// A helper that is printed into the map may set the key under other values.
    fn check_helper_keys(
        &self,
        path: &Path,
        key: &str,
        anchor: TemplateNode<'a>,
        written: &[TemplateNode<'a>],
    ) -> Attempted {
        let callers = written
            .iter()
            .copied()
            .filter(|node| node.item().label == OutlineLabel::Printed)
            .chain([anchor]);
        let mut inner = callers.flat_map(|caller| caller.helper_nodes(self.chart));
        match inner.find(|node| node.item().key() == Some(key) && node.item().parent.is_none()) {
            Some(alternative) => Err(only_under_a_condition(path, alternative)),
            None => Ok(()),
        }
    }

    /// A new entry, under the conditions that it depends on.
    fn entry_text(
        &mut self,
        map: &ChangedField,
        path: &Path,
        place: Insertion<'a>,
        column: usize,
    ) -> Attempted<String> {
        let mut place = place;
        let mut conditions = Vec::new();
        let origin = self
            .origin(path)
            .and_then(|origin| self.node(&origin).ok())
            .filter(|node| node.file == place.node.file);
        for branch in origin.iter().flat_map(|origin| origin.blocks_up_to(place.branch)) {
            let block = &place.node.template.branches[branch];
            if block.keyword == Keyword::If && block.previous.is_none() {
                conditions.push(place.node.template.condition(branch).to_owned());
                place.allowed.push(branch);
            }
        }
        conditions.extend(self.rolling_update_condition(map, path, &place)?);
        let mut text = self.fresh_entry(path, place.clone(), column)?;
        let margin = [place.node.newline(), &spaces(column)].concat();
        for condition in conditions {
            text = format!("{{{{- if {condition} }}}}{margin}{text}{margin}{{{{- end }}}}");
        }
        Ok(text)
    }
}
