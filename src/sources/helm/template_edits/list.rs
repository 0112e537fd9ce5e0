//! The items of a block list: changed, added or removed.

use serde_json::Value;

use super::{Attempted, ChangedField, Replay};
use crate::model::Fields;
use crate::sources::difference::pairs;
use crate::sources::helm::edit::TemplateEdit;

impl Replay<'_> {
    pub(super) fn list(&mut self, list: &ChangedField) -> Attempted {
        let (old, new) = (self.old(list).items(), self.new_value(list).items());
        let former = former_positions(old, new);
        if !former.iter().flatten().is_sorted() {
            return Err(self.obstacle(&list.old, "would have to change its order"));
        }
        for (index, was) in former.iter().enumerate() {
            match was {
                Some(was) => self.value(&ChangedField {
                    old: list.old.index(*was),
                    new: list.new.index(index),
                })?,
                None => self.insert_item(list, index, &former)?,
            }
        }
        let mut is_kept = vec![false; old.len()];
        former.iter().flatten().for_each(|&was| is_kept[was] = true);
        let removed = (0..old.len()).filter(|&was| !is_kept[was]);
        self.removals
            .extend(removed.map(|was| (list.old.index(was), list.new.clone())));
        Ok(())
    }

    fn insert_item(&mut self, list: &ChangedField, index: usize, former: &[Option<usize>]) -> Attempted {
        let anchor = self.node(&list.old)?;
        let previous = former[..index].iter().flatten().last().map(|&was| list.old.index(was));
        let next = former[index..].iter().flatten().next().map(|&was| list.old.index(was));
        let (first_line, column) = self.below(list, anchor, self.style.list_indent)?;
        let (text, meaning) = self.fresh_item(list, index, anchor.into(), column)?;

        let end = || anchor.end().filter(|&end| !anchor.template.trims_into(end));
        let after_previous = || {
            previous
                .as_ref()
                .and_then(|path| self.open_end(path, self.steady_node(path, anchor)?))
        };
        let at = match (&previous, &next) {
            (_, None) => end(),
            (None, _) => Some(first_line),
            _ => after_previous(),
        };
        let edit = match (at, next.as_ref().and_then(|path| self.steady_node(path, anchor))) {
            (Some(at), _) => anchor.insert_lines(at, column, &meaning, &text),
            (None, Some(next)) => next.insert_before(&meaning, &text),
            _ => return Err(self.obstacle(&list.old, "has no place for a new item that renders under all values")),
        };
        self.edits.push(TemplateEdit {
            is_all_subject: true,
            ..edit
        });
        Ok(())
    }
}

/// For each new item, where it stood. A flag is still the same with another value, or under another name.
fn former_positions(old: &[Value], new: &[Value]) -> Vec<Option<usize>> {
    let mut former = pairs(new, old);
    let mut is_taken = vec![false; old.len()];
    former.iter().flatten().for_each(|&was| is_taken[was] = true);
    let are_alike = |one: &Value, other: &Value| match (one.text().split_once('='), other.text().split_once('=')) {
        (Some(one), Some(other)) => one.0 == other.0 || one.1 == other.1,
        _ => false,
    };
    for index in 0..new.len() {
        let earliest = former[..index].iter().rev().flatten().next().map_or(0, |was| was + 1);
        let latest = former[index..].iter().flatten().next().copied().unwrap_or(old.len());
        let found = (earliest..latest).find(|&was| !is_taken[was] && are_alike(&old[was], &new[index]));
        if former[index].is_none() {
            former[index] = found;
        }
    }
    former
}
