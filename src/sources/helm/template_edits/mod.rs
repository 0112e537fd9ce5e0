//! Makes the change of one rendered object in the text that it comes from.
//!
//! Only keys and dashes that a template spells out are edited. A value that moves takes its source text along, so no
//! action is frozen into what it printed.

mod defaults;
mod derive;
mod fresh;
mod insert;
mod labels;
mod list;
mod map;
mod node;
mod object;
mod port;
mod remove;
mod scalar;
mod splice;
mod values;
mod version;

use serde_json::Value;

use super::chart::{Chart, Spot};
use super::coverage::Coverage;
use super::edit::{Obstacle, TemplateEdit};
use super::render::{RenderedObject, TracedDocument};
use crate::engine::Moves;
use crate::model::{Path, Step, same};
use crate::schema::{Schema, TypeLayout};
use crate::sources::pipe::{PipedAddition, PipedChange};
use crate::yaml::{self, Entry, Node, Shape, Style};
pub use derive::Derivations;
use derive::WantedResult;
pub use node::TemplateNode;
pub use port::port_line;
pub use values::lone_to_yaml;
pub use version::version_check;

type Attempted<T = ()> = Result<T, Obstacle>;

/// What all objects of one render share.
#[derive(Clone, Copy)]
pub struct RenderContext<'a> {
    pub coverage: &'a Coverage<'a>,
    pub derivations: &'a Derivations<'a>,
    /// What the migrations alone make of an object.
    pub migrated: &'a dyn Fn(Value) -> Value,
}

/// One field, by its paths before and after the change.
#[derive(Clone, Default)]
struct ChangedField {
    old: Path,
    new: Path,
}

impl ChangedField {
    fn key(&self, old: &str, new: &str) -> Self {
        Self {
            old: self.old.key(old),
            new: self.new.key(new),
        }
    }
}

struct Replay<'a> {
    chart: &'a Chart,
    coverage: &'a Coverage<'a>,
    setting: RenderContext<'a>,
    object: &'a RenderedObject,
    document: &'a TracedDocument,
    root: &'a Node,
    style: Style,
    target: WantedResult,
    after: &'a Value,
    moves: &'a Moves,
    /// The same moves as (was, now), in that order.
    departures: Vec<(&'a Path, &'a Path)>,
    edits: Vec<TemplateEdit>,
    /// The old fields whose source text has been written elsewhere.
    carried: Vec<Path>,
    /// The fields to remove, each with the new path of its parent. They wait until it is known what is carried.
    removals: Vec<(Path, Path)>,
}

pub fn change(
    setting: RenderContext,
    object: &RenderedObject,
    position: usize,
    change: &PipedChange,
) -> Attempted<Vec<TemplateEdit>> {
    let ports = port::Ports::of(setting.coverage, object, change);
    let mut replay = Replay::new(
        setting,
        object,
        WantedResult::Change(position),
        &ports.after,
        &ports.moves,
    )?;
    if change.after.is_null() {
        replay.remove_object()?;
    } else {
        replay.value_with_removals(&ChangedField::default())?;
        replay.keep_defaults_of_optional_fields()?;
        replay.mend_version_check();
    }
    Ok(ports.put_into(replay.finish()?))
}

/// `number` is its position among the render's additions.
pub fn addition(
    setting: RenderContext,
    neighbour: &RenderedObject,
    number: usize,
    addition: &PipedAddition,
) -> Attempted<Vec<TemplateEdit>> {
    let moves = Moves::default();
    let mut replay = Replay::new(
        setting,
        neighbour,
        WantedResult::Addition(number),
        &addition.value,
        &moves,
    )?;
    replay.add_object(addition.side)?;
    replay.finish()
}

/// Where a field of an object is spelt out, if it is.
pub fn node_of<'c>(chart: &'c Chart, object: &RenderedObject, path: &Path) -> Option<TemplateNode<'c>> {
    let (parent, last) = path.split_last()?;
    let entry = object.node()?.descendant(&parent.0)?.child(last)?;
    let spot = object.document.as_ref()?.trace.literal(entry.start..entry.mark)?;
    let template = chart.template(spot.file)?;
    Some(TemplateNode {
        file: spot.file,
        template,
        number: template.outline.item_at(spot.at)?,
    })
}

impl<'a> Replay<'a> {
    fn new(
        setting: RenderContext<'a>,
        object: &'a RenderedObject,
        target: WantedResult,
        after: &'a Value,
        moves: &'a Moves,
    ) -> Attempted<Self> {
        let coverage = setting.coverage;
        let chart = coverage.chart;
        let (Some(document), Some(root)) = (object.document.as_deref(), object.node()) else {
            return Err(untraced(chart, object));
        };
        let style = yaml::style_of(&document.trace.text, &document.parsed, "\n");
        let mut departures: Vec<_> = moves.iter().map(|(now, was)| (was, now)).collect();
        departures.sort();
        let (edits, carried, removals) = (Vec::new(), Vec::new(), Vec::new());
        Ok(Self {
            chart,
            coverage,
            setting,
            object,
            document,
            root,
            style,
            target,
            after,
            moves,
            departures,
            edits,
            carried,
            removals,
        })
    }

    fn finish(self) -> Attempted<Vec<TemplateEdit>> {
        for edit in &self.edits {
            let file = &self.chart.files[edit.file];
            if let Some(lock) = file.lock {
                return Err(Obstacle::new(
                    edit.spot(),
                    format!("{} would have to change, and it {lock}", file.name),
                ));
            }
        }
        Ok(self.edits)
    }

    fn value_with_removals(&mut self, field: &ChangedField) -> Attempted {
        let waiting = self.removals.len();
        self.value(field)?;
        self.removals
            .split_off(waiting)
            .iter()
            .try_for_each(|(path, parent)| self.remove(path, parent))
    }

    fn value(&mut self, field: &ChangedField) -> Attempted {
        let (old, new) = (self.old(field), self.new_value(field));
        self.unquote_port(field)?;
        if same(old, new) || (new.is_object() && self.add_to_printed_map(field)?) {
            return Ok(());
        }
        let node = self.rendered_node(&field.old)?;
        if node.is_flow() || matches!(node.shape, Shape::Block { .. }) || self.is_plain_with_moves(field) {
            return self.splice(field);
        }
        match (&node.shape, new) {
            (Shape::Alias, _) => Err(self.obstacle(&field.old, "is an alias")),
            (Shape::Map { .. } | Shape::Empty, Value::Object(fields)) if !fields.is_empty() => self.map(field),
            (Shape::List { .. } | Shape::Empty, Value::Array(items)) if !items.is_empty() => self.list(field),
            (Shape::Scalar(quoting), Value::String(_) | Value::Number(_) | Value::Bool(_)) => {
                self.scalar(field, *quoting)
            }
            _ => self.splice(field),
        }
    }

    /// The moves out of a field and from below it, as (was, now).
    fn moves_from(&self, old: &Path) -> impl Iterator<Item = &(&'a Path, &'a Path)> {
        let first = self.departures.partition_point(|(was, _)| *was < old);
        self.departures[first..]
            .iter()
            .take_while(move |(was, _)| was.starts_with(old))
    }

    fn old(&self, field: &ChangedField) -> &'a Value {
        field.old.get(&self.object.value)
    }

    fn new_value(&self, field: &ChangedField) -> &'a Value {
        field.new.get(self.after)
    }

    /// Whether a map has the fields of a schema, and not keys of the user's choosing.
    fn is_record(&self, map: &ChangedField) -> bool {
        matches!(Schema::of(self.after).layout().at(&map.new), TypeLayout::Record(_))
    }

    fn rendered_node(&self, path: &Path) -> Attempted<&'a Node> {
        self.root
            .descendant(&path.0)
            .ok_or_else(|| self.obstacle(path, "comes from a merge key or an alias"))
    }

    fn entry(&self, path: &Path) -> Option<&'a Entry> {
        let (parent, last) = path.split_last()?;
        self.root.descendant(&parent.0)?.child(last)
    }

    fn node(&self, path: &Path) -> Attempted<TemplateNode<'a>> {
        node_of(self.chart, self.object, path).ok_or_else(|| self.printed(path))
    }

    /// The node whose branch is that of a map or list as a whole.
    fn anchor(&self, path: &Path) -> Attempted<TemplateNode<'a>> {
        match path.is_root() {
            true if self.object.prefix.is_root() => {
                // Either of these may be written in two branches.
                let nodes = ["kind", "metadata"].map(|key| self.node(&path.key(key)));
                let [kind, metadata] = nodes;
                metadata.or(kind)
            }
            true => self.node(&path.key("kind")),
            false => self.node(path),
        }
    }

    fn spot(&self, path: &Path) -> Option<Spot> {
        let at = self
            .entry(path)
            .map_or_else(|| self.root.locate(path).start, |entry| entry.start);
        self.document.trace.piece_at(at).map(|piece| piece.spot(at))
    }

    fn obstacle(&self, path: &Path, problem: &str) -> Obstacle {
        Obstacle::new(self.spot(path), format!("{} {problem}", named(path)))
    }

    fn printed(&self, path: &Path) -> Obstacle {
        let is_text = |entry: &Entry| self.document.trace.literal(entry.start..entry.mark).is_some();
        match self.entry(path).is_some_and(is_text) {
            true => self.obstacle(path, "shares its line with other text"),
            false => self.obstacle(path, "is printed by this action, and not written in the template"),
        }
    }

    /// A branch that no values rendered may hold the same key, which would then stay as it is.
    fn check_alternatives(&self, node: TemplateNode) -> Attempted {
        let Some(key) = node.item().key().filter(|&key| key != "apiVersion") else {
            return Ok(());
        };
        let is_alternative =
            |other: &TemplateNode| other.item().key() == Some(key) && self.coverage.awaits_values(other.spot());
        let is_of_another_object = |other: &TemplateNode| {
            let anchor = self.anchor(&Path::default());
            anchor.is_ok_and(|own| own.file == other.file && own.template.are_exclusive(own.branch(), other.branch()))
        };
        match node
            .siblings()
            .into_iter()
            .find(|other| is_alternative(other) && !is_of_another_object(other))
        {
            Some(alternative) => Err(unrendered(self.coverage, alternative.spot(), key)),
            None => Ok(()),
        }
    }
}

pub fn unrendered(coverage: &Coverage, spot: Spot, key: &str) -> Obstacle {
    let problem = format!("`{key}` would have to change too, in a branch that none of the given values renders");
    Obstacle::new(spot, problem).advice(coverage.way_to_cover(spot))
}

/// A field as a message names it.
fn named(path: &Path) -> String {
    match path.0.last() {
        None => "the object".to_owned(),
        Some(Step::Index(_)) => format!("an item of {}", path.without_indexes()),
        Some(Step::Key(_)) => path.without_indexes().to_string(),
    }
}

fn untraced(chart: &Chart, object: &RenderedObject) -> Obstacle {
    let file = &chart.files[object.source.file];
    if file.template().is_some() || (file.path.contains("templates/") && str::from_utf8(&file.bytes).is_ok()) {
        return Obstacle::new(None, "its lines cannot be traced to their source");
    } else if file.path.contains("templates/") {
        return Obstacle::new(None, "its template is not valid UTF-8").advice("save the file as UTF-8");
    }
    Obstacle::new(
        None,
        format!("it comes from {}, in a subchart that is an archive", object.template),
    )
    .advice("move to a newer release of that subchart, or unpack it into a folder and run lbfix again")
}
