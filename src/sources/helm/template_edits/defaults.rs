//! The old API's defaults, which a migration writes out. They are due only where values leave the field unset.

use super::derive::WantedResult;
use super::fresh::Insertion;
use super::node::TemplateNode;
use super::{Attempted, ChangedField, Replay, named};
use crate::engine::Moves;
use crate::model::{Fields, Path, Step, same};
use crate::schema::{Schema, TypeLayout};
use crate::sources::helm::edit::{Obstacle, TemplateEdit};
use crate::sources::helm::template::{ActionRole, Keyword, Template};

/// A field that rendered, and that other values switch off.
struct Optional<'a> {
    path: Path,
    node: TemplateNode<'a>,
    /// The node of its map.
    anchor: TemplateNode<'a>,
    /// How many such fields lie around it.
    depth: usize,
}

impl<'a> Replay<'a> {
    /// Whether a new field comes from a migration, and not from an edit that must hold for all values.
    pub(super) fn is_default(&self, path: &Path) -> bool {
        same(
            path.get(&(self.setting.migrated)(self.object.value.clone())),
            path.get(self.after),
        )
    }

    /// A default for a key that the template sets only under an `if`.
    pub(super) fn insert_as_else(
        &mut self,
        path: &Path,
        anchor: TemplateNode<'a>,
        alternative: TemplateNode<'a>,
        is_allowed: bool,
    ) -> Attempted {
        let branch = &alternative.template.branches[alternative.branch()];
        let closer = alternative
            .template
            .actions
            .get(branch.closer)
            .filter(|closer| closer.role == ActionRole::End);
        let is_simple = is_allowed && branch.parent == anchor.branch() && branch.previous.is_none();
        let is_simple = is_simple && matches!(branch.keyword, Keyword::If | Keyword::With);
        let line = alternative.line_of_its_own(branch.closer).filter(|_| is_simple);
        let (Some(line), Some(closer)) = (line.filter(|line| !alternative.template.trims_into(line.start)), closer)
        else {
            return Err(only_under_a_condition(path, alternative));
        };
        let otherwise = format!("{{{{{} else }}}}", if closer.trims_left { "-" } else { "" });
        let entry = self.fresh_entry(path, anchor.into(), alternative.column())?;
        // Several keys may share one `else`.
        let margin = closer.range.start - line.start;
        let otherwise = alternative.insert_lines(line.start, margin, "else", &otherwise);
        self.edits.push(TemplateEdit {
            column: usize::MAX,
            ..otherwise
        });
        self.edits
            .push(alternative.insert_lines(line.start, alternative.column(), &path.to_string(), &entry));
        Ok(())
    }

    /// The object is migrated again without such fields, and each that then comes back gets an `else`.
    pub(super) fn keep_defaults_of_optional_fields(&mut self) -> Attempted {
        let old = &self.object.value;
        let mut optional = Vec::new();
        if old["apiVersion"] != self.after["apiVersion"] {
            self.find_optional(&Path::default(), Schema::of(old).layout(), 0, &mut optional);
        }
        optional.sort_by_key(|field| field.depth);
        for fields in optional.chunk_by(|a, b| a.depth == b.depth) {
            let mut without = old.clone();
            fields.iter().for_each(|field| drop(field.path.remove(&mut without)));
            let (migrated, no_moves) = ((self.setting.migrated)(without), Moves::default());
            let mut replay = Replay::new(self.setting, self.object, WantedResult::Default, &migrated, &no_moves)?;
            for field in fields
                .iter()
                .filter(|field| field.path.find(&migrated).and(field.path.find(self.after)).is_some())
            {
                replay.insert_as_else(&field.path, field.anchor, field.node, true)?;
            }
            self.edits.extend(replay.edits);
        }
        Ok(())
    }

    fn find_optional(&self, path: &Path, layout: TypeLayout, depth: usize, found: &mut Vec<Optional<'a>>) {
        let value = path.get(&self.object.value);
        value
            .items_at(path)
            .for_each(|(item, _)| self.find_optional(&item, layout.item(), depth, found));
        for (key, _) in value.fields().filter(|_| matches!(layout, TypeLayout::Record(_))) {
            let nodes = self
                .node(&path.key(key))
                .ok()
                .zip(self.anchor(path).ok())
                .filter(|_| !path.is_root());
            let optional = nodes.filter(|&(node, anchor)| self.is_optional(node, anchor));
            found.extend(optional.map(|(node, anchor)| Optional {
                path: path.key(key),
                node,
                anchor,
                depth,
            }));
            self.find_optional(
                &path.key(key),
                layout.field(key),
                depth + usize::from(optional.is_some()),
                found,
            );
        }
    }

    fn is_optional(&self, node: TemplateNode, anchor: TemplateNode) -> bool {
        let blocks: Vec<usize> = node
            .blocks_up_to(anchor.branch())
            .filter(|_| node.file == anchor.file)
            .collect();
        let is_switch = |&branch: &usize| {
            matches!(node.template.branches[branch].keyword, Keyword::If | Keyword::With)
                && !self.coverage.asks_cluster(node.file, branch)
        };
        let has_alternative = || {
            node.siblings()
                .iter()
                .any(|other| other.number != node.number && other.item().key() == node.item().key())
        };
        !blocks.is_empty() && blocks.iter().all(is_switch) && !has_alternative()
    }

    /// The API server refuses `rollingUpdate` beside the type Recreate. Where branches choose the type, it goes after
    /// the one that rendered: at this offset.
    pub(super) fn branch_of_rolling_update(
        &self,
        map: &ChangedField,
        key: &str,
        written: &[TemplateNode<'a>],
    ) -> Attempted<Option<(TemplateNode<'a>, usize)>> {
        let types: Vec<TemplateNode> = written
            .iter()
            .copied()
            .filter(|node| key == "rollingUpdate" && node.item().key() == Some("type"))
            .collect();
        let own = self.node(&map.old.key("type")).ok();
        let mut others = types
            .iter()
            .filter(|node| own.is_none_or(|own| own.number != node.number))
            .peekable();
        let is_conditional = |own: &TemplateNode| {
            self.anchor(&map.old)
                .is_ok_and(|anchor| anchor.branch() != own.branch())
        };
        let Some(first) = others
            .peek()
            .map(|&&node| node)
            .or(own.filter(|own| !types.is_empty() && is_conditional(own)))
        else {
            return Ok(None);
        };
        match own.and_then(|own| Some((own, self.open_end(&map.old.key("type"), own)?))) {
            Some(place) if others.all(|other| other.scalar() == "Recreate" || self.coverage.has_run(other.spot())) => {
                Ok(Some(place))
            }
            _ => Err(type_may_be_recreate(first)),
        }
    }

    /// Where an action prints the type, it goes under a condition on that.
    pub(super) fn rolling_update_condition(
        &self,
        map: &ChangedField,
        path: &Path,
        place: &Insertion,
    ) -> Attempted<Option<String>> {
        let is_rolling_update = path.0.last() == Some(&Step::key("rollingUpdate"));
        let Some(node) = self.node(&map.old.key("type")).ok().filter(|_| is_rolling_update) else {
            return Ok(None);
        };
        match node.value().map(|value| node.template.actions_in(value)) {
            Some([]) => Ok(None),
            Some([action]) if place.sees(node.spot()) && node.branch() == place.branch => {
                let pipeline = node
                    .template
                    .without_quote(action)
                    .unwrap_or(&node.template.text[action.body.clone()]);
                Ok(Some(format!("ne {} \"Recreate\"", Template::operand(pipeline))))
            }
            _ => Err(type_may_be_recreate(node)),
        }
    }
}

pub fn only_under_a_condition(path: &Path, alternative: TemplateNode) -> Obstacle {
    Obstacle::new(
        alternative.spot(),
        format!(
            "{} needs a value, and the template sets it only under a condition",
            named(path)
        ),
    )
}

fn type_may_be_recreate(node: TemplateNode) -> Obstacle {
    Obstacle::new(
        node.spot(),
        "other values may make this type Recreate, which cannot have the `rollingUpdate` that is needed now",
    )
}
