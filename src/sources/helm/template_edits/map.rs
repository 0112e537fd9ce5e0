//! The keys of a block map: kept, renamed, gathered under a new key, added or removed.

use serde_json::Value;

use super::node::TemplateNode;
use super::{Attempted, ChangedField, Replay};
use crate::model::{Fields, Path, Step, same};
use crate::sources::helm::edit::TemplateEdit;
use crate::yaml::text::spaces;

/// An old key that moves below a new sibling, as `servicePort` does to `service.port.number`.
struct NestedKey<'a> {
    node: TemplateNode<'a>,
    field: ChangedField,
    key: &'a str,
    /// From below the new sibling to the value.
    keys: Vec<&'a str>,
}

impl<'a> Replay<'a> {
    pub(super) fn map(&mut self, field: &ChangedField) -> Attempted {
        let (old, new) = (self.old(field), self.new_value(field));
        let renamed: Vec<(&str, &str)> = new
            .fields()
            .filter_map(|(key, _)| Some((self.former_key(field, key)?, key.as_str())))
            .collect();
        // For each new key, the old one whose lines it keeps.
        let former = |key: &'a str| match renamed.iter().find(|(_, now)| *now == key) {
            Some((was, _)) => Some(*was),
            None => old
                .get(key)
                .filter(|_| !renamed.iter().any(|(was, _)| *was == key))
                .map(|_| key),
        };
        let keys: Vec<(Option<&str>, &str)> = new.fields().map(|(key, _)| (former(key), key.as_str())).collect();
        let is_kept = |key: &&str| keys.iter().any(|(was, _)| *was == Some(key));
        let mut removed: Vec<&str> = old
            .fields()
            .map(|(key, _)| key.as_str())
            .filter(|key| !is_kept(key))
            .collect();

        for (position, &(was, key)) in keys.iter().enumerate() {
            let Some(was) = was else {
                if !self.gather(field, key, &mut removed)? {
                    let kept = |keys: &[(Option<&str>, &str)]| {
                        keys.iter()
                            .filter_map(|(was, _)| Some(field.old.key((*was)?)))
                            .collect::<Vec<_>>()
                    };
                    self.insert_key(field, key, &kept(&keys[..position]), &kept(&keys[position..]))?;
                }
                continue;
            };
            if was != key {
                let node = self.node(&field.old.key(was))?;
                self.check_alternatives(node)?;
                self.edits.push(TemplateEdit::new(
                    node.file,
                    node.item().at..node.item().mark,
                    format!("{key}:"),
                ));
            }
            self.value(&field.key(was, key))?;
        }
        self.removals
            .extend(removed.into_iter().map(|key| (field.old.key(key), field.new.clone())));
        Ok(())
    }

    /// The sibling that a key was before it was renamed.
    fn former_key(&self, field: &ChangedField, key: &str) -> Option<&'a str> {
        let was = self
            .sibling_behind(field, &field.new.key(key))
            .filter(|was| *was != key)?;
        let is_copy = same(&self.old(field)[was], &self.new_value(field)[was]);
        (!is_copy).then_some(was)
    }

    /// The key of the old map that a field was moved from.
    fn sibling_behind(&self, field: &ChangedField, now: &Path) -> Option<&'a str> {
        let origin = self.origin(now)?;
        let (parent, Step::Key(key)) = origin.split_last()? else {
            return None;
        };
        let (key, _) = self.old(field).as_object()?.get_key_value(key.as_ref())?;
        (parent == field.old).then_some(key)
    }

    /// Writes a new key above the lines that move below it, and leaves each of those in its own branch.
    /// Returns whether they lie so that this can be done.
    fn gather(&mut self, field: &ChangedField, key: &str, removed: &mut Vec<&'a str>) -> Attempted<bool> {
        let gathered = field.new.key(key);
        let (mut members, mut others) = (Vec::new(), Vec::new());
        for (inner, _) in gathered.get(self.after).fields() {
            match self
                .member(field, &gathered, inner)
                .filter(|member| removed.contains(&member.key))
            {
                Some(member) => members.push(member),
                None => others.push(inner),
            }
        }
        members.sort_by_key(|member| member.node.number);
        let Some(first) = members
            .first()
            .map(|member| member.node)
            .filter(|_| are_adjacent(&members))
        else {
            return Ok(false);
        };
        let (newline, column) = (first.newline(), first.column() + self.style.indent);
        let mut header = format!("{key}:");
        for inner in others {
            header += &[
                newline,
                &spaces(column),
                &self.fresh_entry(&gathered.key(inner), first.into(), column)?,
            ]
            .concat();
        }
        let holds_all = |&branch: &usize| {
            members
                .iter()
                .all(|member| first.template.is_within(member.node.branch(), branch))
        };
        let mut lead = match first
            .template
            .around(first.branch())
            .take_while(|branch| !holds_all(branch))
            .last()
        {
            None => [&header, newline, &spaces(column)].concat(),
            Some(branch) => {
                let opener = first.template.branches[first.template.branches[branch].first].opener;
                let Some(line) = first.line_of_its_own(opener) else {
                    return Ok(false);
                };
                self.edits
                    .push(first.insert_lines(line.start, first.column(), key, &header));
                spaces(self.style.indent)
            }
        };
        for member in &members {
            self.check_alternatives(member.node)?;
            self.nest(member, &lead, column)?;
            lead = spaces(self.style.indent);
        }
        removed.retain(|key| !members.iter().any(|member| member.key == *key));
        Ok(true)
    }

    fn member(&self, field: &ChangedField, gathered: &Path, inner: &'a str) -> Option<NestedKey<'a>> {
        let (mut now, mut keys) = (gathered.key(inner), vec![inner]);
        loop {
            if let Some(key) = self.sibling_behind(field, &now) {
                let field = ChangedField {
                    old: field.old.key(key),
                    new: now,
                };
                return Some(NestedKey {
                    node: self.node(&field.old).ok()?,
                    field,
                    key,
                    keys,
                });
            }
            let only = now
                .get(self.after)
                .as_object()
                .filter(|fields| fields.len() == 1)?
                .keys()
                .next()?;
            now = now.key(only);
            keys.push(only);
        }
    }

    /// Puts a member's new keys in the place of its old one.
    fn nest(&mut self, member: &NestedKey<'a>, lead: &str, mut column: usize) -> Attempted {
        let NestedKey { node, field, keys, .. } = member;
        let mut text = format!("{lead}{}:", keys[0]);
        for key in &keys[1..] {
            column += self.style.indent;
            text += &format!("{}{}{key}:", node.newline(), spaces(column));
        }
        let mut range = node.item().at..node.item().mark;
        if node.descendants().next().is_some() || matches!(self.old(field), Value::Object(_) | Value::Array(_)) {
            text += &self.carry(field, *node, column)?;
            range.end = node.value().map_or(range.end, |value| value.end);
        } else {
            self.value(field)?;
        }
        self.edits.push(TemplateEdit::new(node.file, range, text));
        Ok(())
    }
}

/// Whether no other key stands between them, in any branch.
fn are_adjacent(members: &[NestedKey]) -> bool {
    let (Some(first), Some(last)) = (members.first(), members.last()) else {
        return false;
    };
    let is_between = |node: &TemplateNode| (first.node.number..last.node.number).contains(&node.number);
    let is_member = |node: TemplateNode| members.iter().any(|member| node.item().key() == Some(member.key));
    let are_siblings = |member: &NestedKey| {
        member.node.file == first.node.file && member.node.item().parent == first.node.item().parent
    };
    members.iter().all(are_siblings) && first.node.siblings().into_iter().filter(is_between).all(is_member)
}
