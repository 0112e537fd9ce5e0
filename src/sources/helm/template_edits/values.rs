//! New fields in a map that `toYaml` prints from values.

use super::{Attempted, ChangedField, Replay, TemplateNode};
use crate::engine::Moves;
use crate::model::{Fields, Path, Step, same};
use crate::schema::{Schema, TypeLayout};
use crate::sources::helm::chart::first_document;
use crate::sources::helm::edit::TemplateEdit;
use crate::sources::helm::references::{self, ValueReference};
use crate::sources::helm::template::TemplateAction;
use crate::yaml;
use crate::yaml::text::spaces;

impl Replay<'_> {
    /// Only a scalar, and only in a map that has fields by default. Helm merges a release's own values into that, so
    /// the field is there wherever the map is. A new map would also be there for values that rule it out, as
    /// `type: Recreate` does `rollingUpdate`.
    pub(super) fn insert_in_values(&self, map: &ChangedField, key: &str) -> Option<TemplateEdit> {
        let (old, new) = (self.old(map), &self.new_value(map)[key]);
        let first = self
            .rendered_node(&map.old)
            .ok()?
            .entries
            .first()
            .filter(|_| !new.is_object() && !new.is_array())?;
        self.is_record(map).then_some(())?;
        let printer = self
            .document
            .trace
            .piece_at(first.start)
            .filter(|piece| !piece.is_literal)?
            .from;
        let [ValueReference::Values(keys)] = &references::of(self.chart, printer)[..] else {
            return None;
        };
        let owner = &self.chart.files[self.object.source.file].owner;
        let (file, keys) = references::values_files(self.chart, owner, keys).into_iter().next()?;
        let (text, parsed) = (
            &first_document(self.chart.files[file].text()),
            self.chart.files[file].data()?,
        );

        // The action may print a map around this one.
        let printed = Path(keys.iter().map(|key| Step::key(key)).collect());
        let mut paths = (0..=map.old.0.len())
            .rev()
            .map(|depth| printed.join(&map.old.0[depth..]));
        let path = paths.find(|path| old.fields().next().is_some() && same(path.get(&parsed.value), old))?;
        let mut values = parsed.value.clone();
        path.key(key).put(&mut values, new.clone());
        let style = yaml::style_of(text, parsed, "\n");
        let edited = yaml::rewrite(text, parsed, &values, &Moves::default(), &style)
            .filter(|new| !new.reprinted)?
            .text;

        let at = text
            .chars()
            .zip(edited.chars())
            .take_while(|(a, b)| a == b)
            .map(|(c, _)| c.len_utf8())
            .sum();
        let added = edited.get(at..)?.strip_suffix(&text[at..])?;
        Some(TemplateEdit {
            subject: key.to_owned(),
            ..TemplateEdit::new(file, at..at, added)
        })
    }

    /// A map that is one `toYaml` and gains fields. The action goes under an `if`, as its `{}` or `null` could not stand
    /// beside them. Defaults go into an `else`, and labels or annotations in front. Returns whether it is such a map.
    pub(super) fn add_to_printed_map(&mut self, map: &ChangedField) -> Attempted<bool> {
        let (old, new) = (self.old(map), self.new_value(map));
        let only_gains = (old.is_null() || old.is_object()) && old.fields().all(|(key, value)| same(value, &new[key]));
        let Some((key, action, values)) = self.node(&map.old).ok().filter(|_| only_gains).and_then(lone_to_yaml) else {
            return Ok(false);
        };
        let is_free_form = matches!(Schema::of(self.after).layout().at(&map.new), TypeLayout::Map(_));
        if !is_free_form && (old.fields().next().is_some() || !self.is_default(&map.new)) {
            return Ok(false);
        }
        let column = key.template.indenter(action).map_or(0, |(_, _, width)| width);
        let added = new
            .fields()
            .filter(|(inner, _)| old.get(inner).is_none())
            .map(|(inner, _)| map.new.key(inner));
        let entries: Attempted<Vec<String>> = added.map(|path| self.fresh_entry(&path, key.into(), column)).collect();
        let margin = [key.newline(), &spaces(column)].concat();
        let entries: String = entries?.iter().flat_map(|entry| [margin.as_str(), entry]).collect();
        let (front, back) = if is_free_form {
            (entries, String::new())
        } else {
            (String::new(), format!("{margin}{{{{- else }}}}{entries}"))
        };
        let (mark, end) = (key.item().mark, action.range.end);
        self.edits.push(TemplateEdit::new(
            key.file,
            mark..mark,
            format!("{front}{margin}{{{{- if {values} }}}}"),
        ));
        self.edits.push(TemplateEdit::new(
            key.file,
            end..end,
            format!("{back}{margin}{{{{- end }}}}"),
        ));
        Ok(true)
    }
}

/// A key whose whole value is one indented `toYaml`, with that action and its operand.
pub fn lone_to_yaml(key: TemplateNode<'_>) -> Option<(TemplateNode<'_>, &TemplateAction, &str)> {
    let value = key.value()?;
    let [action] = key.template.actions_in(value.clone()) else {
        return None;
    };
    let is_alone = key.template.text[value].trim().len() == action.range.len() && !action.trims_right;
    let words: Vec<&str> = key.template.words(action).iter().map(|word| word.text).collect();
    match words[..] {
        ["toYaml", values, "|", "indent" | "nindent", _] | [values, "|", "toYaml", "|", "indent" | "nindent", _] => {
            is_alone.then_some((key, action, values))
        }
        _ => None,
    }
}
