//! The text of a new entry. What moved into it, or is a copy, keeps its source text.

use serde_json::{Value, json};

use super::node::{TemplateNode, shifted};
use super::{Attempted, ChangedField, Replay, named};
use crate::engine::Moves;
use crate::model::{Fields, Path, Step, same};
use crate::sources::helm::chart::Spot;
use crate::sources::helm::edit::{Obstacle, TemplateEdit, applied};
use crate::sources::helm::selector::POD_LABELS;
use crate::yaml::text::{column, indentation, spaces};
use crate::yaml::{self, Syntax};

/// The maps that overlays copy: to a selector, and to the labels of another object.
const COPIED: [&str; 2] = [POD_LABELS, "metadata.labels"];

/// Where new text goes, which decides what its actions may refer to.
#[derive(Clone)]
pub struct Insertion<'a> {
    pub node: TemplateNode<'a>,
    pub branch: usize,
    /// The branches whose conditions the new text repeats.
    pub allowed: Vec<usize>,
}

impl<'a> From<TemplateNode<'a>> for Insertion<'a> {
    fn from(node: TemplateNode<'a>) -> Self {
        Self {
            node,
            branch: node.branch(),
            allowed: Vec::new(),
        }
    }
}

impl Insertion<'_> {
    /// Whether a variable that a node reads is set between here and there.
    fn precedes_assignment_for(&self, node: TemplateNode) -> bool {
        let (template, here, there) = (node.template, self.node.item().at, node.item().at);
        let words = template
            .actions_in(node.value().unwrap_or_default())
            .iter()
            .flat_map(|action| template.words(action));
        let mut variables = words
            .filter_map(|word| word.text.split('.').next())
            .filter(|name| name.starts_with('$'));
        variables.any(|name| {
            template
                .assignments(name, here.max(there))
                .any(|set| set.range.start > here.min(there))
        })
    }

    /// Whether the dot is the same here as at a spot.
    pub fn sees(&self, spot: Spot) -> bool {
        let template = self.node.template;
        spot.file == self.node.file && template.dot_of(template.branch_at(spot.at)) == template.dot_of(self.branch)
    }
}

impl<'a> Replay<'a> {
    /// The old field that a new one was moved or copied from.
    pub(super) fn origin(&self, now: &Path) -> Option<Path> {
        let value = now.get(self.after);
        let moved = self
            .moves
            .below(now)
            .next()
            .filter(|(moved, _)| *moved == now)
            .map(|(_, was)| was.clone());
        let is_copy = |was: &Path| value.fields().next().is_some() && same(was.get(&self.object.value), value);
        moved
            .filter(|was| was.find(&self.object.value).is_some())
            .or_else(|| COPIED.map(Path::from).into_iter().find(is_copy))
            .or_else(|| self.is_part_of_the_labels(now).then(|| POD_LABELS.into()))
    }

    pub(super) fn has_origin_within(&self, path: &Path) -> bool {
        let value = path.get(self.after);
        let keys = value.fields().map(|(key, _)| path.key(key));
        self.origin(path).is_some()
            || keys
                .chain(value.items_at(path).map(|(item, _)| item))
                .any(|inner| self.has_origin_within(&inner))
    }

    /// A key with its value, or a dash with its item. It starts at `column`, and ends without a line break.
    pub(super) fn fresh_entry(&mut self, path: &Path, place: Insertion<'a>, column: usize) -> Attempted<String> {
        let value = path.get(self.after);
        let Some(last) = path.0.last() else {
            return Ok(String::new());
        };
        if !self.has_origin_within(path) {
            let wrapped = |value: Value| {
                if let Step::Key(key) = last {
                    json!({key.as_ref(): value})
                } else {
                    json!([value])
                }
            };
            let (shown, actions) = self.with_placeholders(path, &place, &|_| true)?;
            let lines = if value.is_object() || value.is_array() {
                self.print(&wrapped(shown))
            } else {
                yaml::print(&wrapped(shown))
            };
            return Ok(actions.put_into(&indented(&lines, column, place.node.newline())));
        }
        let head = match last {
            Step::Key(key) => yaml::print(&json!(key)).trim_end().to_owned() + ":",
            Step::Index(_) => "-".to_owned(),
        };
        if let Some(origin) = self.origin(path) {
            let node = self.node(&origin)?;
            self.check_reach(&origin, node, &place)?;
            return Ok(head
                + &self.carry(
                    &ChangedField {
                        old: origin,
                        new: path.clone(),
                    },
                    node,
                    column,
                )?);
        }
        let step = match (last, value) {
            (Step::Index(_), _) => self.style.dash_width,
            (_, Value::Array(_)) => self.style.list_indent,
            _ => self.style.indent,
        };
        let margin = [place.node.newline(), &spaces(column + step)].concat();
        let inner = value
            .fields()
            .map(|(key, _)| path.key(key))
            .chain(value.items_at(path).map(|(item, _)| item));
        let inner: Attempted<Vec<String>> = inner
            .map(|inner| self.fresh_entry(&inner, place.clone(), column + step))
            .collect();
        let gap = if matches!(last, Step::Index(_)) {
            spaces(step.saturating_sub(1))
        } else {
            margin.clone()
        };
        Ok([head, gap, inner?.join(&margin)].concat())
    }

    /// A new item, in the manner of those in its list. The second is what it says, whatever the manner.
    pub(super) fn fresh_item(
        &mut self,
        list: &ChangedField,
        index: usize,
        place: Insertion<'a>,
        column: usize,
    ) -> Attempted<(String, String)> {
        let path = list.new.index(index);
        let plain = self.fresh_entry(&path, place.clone(), column)?;
        if self.has_origin_within(&path) {
            return Ok((plain.clone(), plain));
        }
        let (shown, actions) = self.with_placeholders(&path, &place, &|_| true)?;
        let meaning = actions.put_into(&shown.to_string());
        let lines = self.as_appended(&list.old, shown);
        Ok((
            lines.map_or(plain, |lines| {
                actions.put_into(&indented(&lines, column, place.node.newline()))
            }),
            meaning,
        ))
    }

    /// The lines that the YAML writer gives an item at the end of a rendered block list.
    fn as_appended(&self, list: &Path, item: Value) -> Option<String> {
        let (parsed, list) = (&self.document.parsed, self.object.prefix.join(&list.0));
        let mut grown = parsed.value.clone();
        list.find_mut(&mut grown)?.as_array_mut()?.push(item);
        let text = yaml::rewrite(
            &self.document.trace.text,
            parsed,
            &grown,
            &Moves::default(),
            &self.style,
        )?
        .text;
        let spans = yaml::parse_with_spans(&text).ok()?.spans;
        let item = spans
            .root
            .descendant(&list.0)
            .filter(|list| !list.is_flow())?
            .entries
            .last()?;
        Some(spaces(column(&text, item.start)) + &text[item.start..item.value.end])
    }

    pub(super) fn print(&self, value: &Value) -> String {
        let (text, parsed) = (&self.document.trace.text, &self.document.parsed);
        yaml::print_like(value, text, parsed, Syntax::Yaml, &self.style).unwrap_or_else(|| yaml::print(value))
    }

    /// Source text means the same elsewhere only if it renders under the same conditions, with the same dot.
    fn check_reach(&self, origin: &Path, node: TemplateNode, place: &Insertion) -> Attempted {
        let is_literal = node
            .value()
            .is_some_and(|value| node.template.actions_in(value).is_empty());
        let is_conditional = node.file == place.node.file
            && node
                .blocks_up_to(place.branch)
                .any(|branch| !place.allowed.contains(&branch));
        let is_shared = node.file != place.node.file
            || node.template.define_of(node.branch()) != node.template.define_of(place.branch);
        if is_conditional
            || is_shared
            || place.precedes_assignment_for(node)
            || !(is_literal || place.sees(node.spot()))
        {
            let problem = format!(
                "{} would have to be written elsewhere too, outside its branch or helper",
                named(origin)
            );
            return Err(Obstacle::new(node.spot(), problem));
        }
        self.check_alternatives(node)
    }

    /// What follows the colon of an old field, changed as it must be, for a key at another column.
    pub(super) fn carry(&mut self, field: &ChangedField, node: TemplateNode<'a>, column: usize) -> Attempted<String> {
        let range = node
            .value()
            .ok_or_else(|| self.obstacle(&field.old, "has its lines in several branches"))?;
        let outer = std::mem::take(&mut self.edits);
        match field.old == POD_LABELS.into() && self.is_part_of_the_labels(&field.new) {
            true => self.leave_out_labels(field, node)?,
            false => self.value_with_removals(field)?,
        }
        let end = node.end().unwrap_or(range.end);
        let is_inside = |edit: &TemplateEdit| edit.file == node.file && (range.start..=end).contains(&edit.range.start);
        let (inside, elsewhere): (Vec<_>, Vec<_>) = std::mem::replace(&mut self.edits, outer)
            .into_iter()
            .partition(is_inside);
        self.edits.extend(elsewhere);
        self.carried.push(field.old.clone());

        let text = applied(&node.template.text, range.start..end, &inside);
        let text = text.trim_end_matches(['\r', '\n']);
        let by = column.cast_signed() - node.column().cast_signed();
        // Lines that are indented further than they need be still mean the same.
        let unmoved = || (by < 0).then(|| text.to_owned());
        shifted(text, by)
            .or_else(unmoved)
            .ok_or_else(|| self.obstacle(&field.old, "is indented by a helper, so it cannot move"))
    }
}

/// Printed lines for a place at this column, with no margin before the first and no break after the last.
pub fn indented(lines: &str, column: usize, newline: &str) -> String {
    let old = indentation(lines);
    let moved = |line: &str| match line.get(old..).filter(|rest| !rest.is_empty()) {
        Some(rest) => spaces(column) + rest,
        None => String::new(),
    };
    lines
        .lines()
        .map(moved)
        .collect::<Vec<_>>()
        .join(newline)
        .trim_start()
        .to_owned()
}
