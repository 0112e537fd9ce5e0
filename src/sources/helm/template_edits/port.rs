//! A `servicePort` that values give. It took a number or a name and v1 has a key for each, so an action chooses the key.

use serde_json::{Value, json};

use super::{Attempted, ChangedField, Replay, TemplateNode};
use crate::engine::Moves;
use crate::model::{Path, Step};
use crate::sources::helm::chart::{Chart, Spot};
use crate::sources::helm::coverage::Coverage;
use crate::sources::helm::edit::TemplateEdit;
use crate::sources::helm::references::{self, ValueReference};
use crate::sources::helm::render::RenderedObject;
use crate::sources::helm::template::{ActionRole, ROOT, Template, TemplateAction};
use crate::sources::pipe::PipedChange;
use crate::yaml::{Quoting, Shape};

/// Starts the key that stands for such an action while the new text is written.
const PLACEHOLDER: &str = "lbfixport";

/// A change, with a placeholder for the key of each port that may be a number or a name.
pub struct Ports {
    pub after: Value,
    pub moves: Moves,
    /// Each placeholder with its action.
    actions: Vec<(String, String)>,
}

impl Ports {
    pub fn of(coverage: &Coverage, object: &RenderedObject, change: &PipedChange) -> Self {
        let mut ports = Self {
            after: (*change.after).clone(),
            moves: Moves::default(),
            actions: Vec::new(),
        };
        for (now, was) in change.moves.iter() {
            let open = port_line(coverage.chart, object, was).filter(|line| line.is_open(coverage));
            let (Some(line), Some((port, _))) = (open, now.split_last()) else {
                ports.moves.insert(now.clone(), was.clone());
                continue;
            };
            let key = format!("{PLACEHOLDER}{}x{}x", line.spot.file, line.spot.at);
            port.put(&mut ports.after, json!({&key: now.get(&change.after)}));
            ports.moves.insert(port.key(&key), was.clone());
            ports.actions.push((key, line.choice));
        }
        ports.actions.sort();
        ports.actions.dedup();
        ports
    }

    pub fn put_into(&self, mut edits: Vec<TemplateEdit>) -> Vec<TemplateEdit> {
        for edit in &mut edits {
            for (key, action) in &self.actions {
                // A brace must not touch those of an action.
                edit.text = edit
                    .text
                    .replace(&format!("{{{key}"), &format!("{{ {key}"))
                    .replace(key, action);
            }
        }
        edits
    }
}

/// An old `servicePort` whose value has actions.
pub struct PortLine {
    /// The first of them.
    spot: Spot,
    has_branches: bool,
    /// The text that prints `number` or `name` for it, under the same branches.
    choice: String,
}

/// None unless each branch on the line has one piece: a text or an action.
pub fn port_line(chart: &Chart, object: &RenderedObject, was: &Path) -> Option<PortLine> {
    let (backend, key) = was.split_last().filter(|(_, key)| **key == Step::key("servicePort"))?;
    let backend = object.node()?.descendant(&backend.0)?;
    let entry = backend.child(key)?;
    let Spot { file, at } = object.document.as_ref()?.trace.literal(entry.start..entry.mark)?;
    let template = chart.template(file)?;
    let Template { text, outline, .. } = template;
    let (mut at, end) = (
        at + entry.mark - entry.start,
        outline.lines[outline.line_at(at)].range.end,
    );
    let (outer, spot) = (
        template.branch_at(at),
        Spot {
            file,
            at: template.actions_in(at..end).first()?.range.start,
        },
    );

    let (mut choice, mut pieces, mut has_branches, mut has_quotes) = (String::new(), 0, false, false);
    for action in template.actions_in(at..end).iter().map(Some).chain([None]) {
        let between = &text[at..action.map_or(end, |action| action.range.start)];
        let value = between.split(['#', ',', '}']).next().unwrap_or_default();
        let bare = value.trim().trim_matches(['"', '\'']);
        has_quotes |= bare != value.trim();
        if !bare.is_empty() {
            pieces += 1;
            choice += if bare.bytes().all(|byte| byte.is_ascii_digit()) {
                "number"
            } else {
                "name"
            };
        }
        let Some(action) = action.filter(|_| value == between) else {
            break;
        };
        match action.role {
            ActionRole::Print => {
                pieces += 1;
                has_quotes |= template.without_quote(action).is_some();
                choice += &choice_by(template, action);
            }
            ActionRole::Open | ActionRole::End if pieces <= 1 => {
                (pieces, has_branches) = (0, true);
                choice += &format!("{{{{ {} }}}}", &text[action.body.clone()]);
            }
            ActionRole::Silent if template.words(action).is_empty() => {}
            _ => return None,
        }
        at = action.range.end;
    }
    // Only the quotes that rendered can be taken away, and none in a flow map.
    let stays_quoted = has_quotes && (has_branches || backend.is_flow());
    let is_simple = pieces == usize::from(!has_branches) && template.branch_at(at) == outer && !stays_quoted;
    (is_simple && choice.contains("{{")).then_some(PortLine {
        spot,
        has_branches,
        choice,
    })
}

fn choice_by(template: &Template, action: &TemplateAction) -> String {
    let value = Template::operand(
        template
            .without_quote(action)
            .unwrap_or(&template.text[action.body.clone()]),
    );
    // A helper's text may end in a line break.
    let to_text = if value.starts_with("(include ") && !value.contains('|') {
        "trim"
    } else {
        "toString"
    };
    format!(r#"{{{{ ternary "number" "name" (regexMatch "^[0-9]+$" ({to_text} {value})) }}}}"#)
}

impl PortLine {
    fn is_open(&self, coverage: &Coverage) -> bool {
        self.has_branches || may_be_either(coverage, self.spot)
    }
}

fn values_read(chart: &Chart, action: Spot) -> Vec<Vec<String>> {
    let keys = |reference| {
        if let ValueReference::Values(keys) = reference {
            Some(keys)
        } else {
            None
        }
    };
    references::of(chart, action).into_iter().filter_map(keys).collect()
}

/// Whether a release may give either. It cannot where the same value is a Service's or a container's port too.
fn may_be_either(coverage: &Coverage, action: Spot) -> bool {
    let chart = coverage.chart;
    let read = values_read(chart, action);
    if read.is_empty() {
        // A helper may be handed the value.
        let is_in_a_helper = chart
            .template(action.file)
            .is_some_and(|own| own.define_of(own.branch_at(action.at)) != ROOT);
        return is_in_a_helper && references::of(chart, action).is_empty();
    }
    let own = chart
        .templates()
        .filter(|(file, _)| chart.files[*file].owner == chart.files[action.file].owner);
    let nodes = own
        .flat_map(|(file, template)| TemplateNode::all(file, template))
        .filter(|node| is_of_one_type(*node));
    let actions = nodes.filter(|node| coverage.has_run(node.spot())).flat_map(|node| {
        let actions = node
            .template
            .actions_in(node.item().mark..node.line(node.item().line).end);
        actions.iter().map(move |action| Spot {
            file: node.file,
            at: action.range.start,
        })
    });
    let typed: Vec<Vec<String>> = actions.flat_map(|action| values_read(chart, action)).collect();
    read.iter().any(|keys| !typed.contains(keys))
}

/// Whether it is a field of an item of `ports` that takes only a number, or only a name.
fn is_of_one_type(node: TemplateNode) -> bool {
    let list = node.item().parent.and_then(|dash| node.other(dash).item().parent);
    matches!(node.item().key(), Some("port" | "containerPort" | "name"))
        && list.is_some_and(|list| node.other(list).item().key() == Some("ports"))
}

impl Replay<'_> {
    /// A name loses its quotes too, as a number may take its place.
    pub(super) fn unquote_port(&mut self, field: &ChangedField) -> Attempted {
        let is_open = matches!(field.new.0.last(), Some(Step::Key(key)) if key.starts_with(PLACEHOLDER));
        if !is_open || !self.new_value(field).is_string() {
            return Ok(());
        }
        let node = self.rendered_node(&field.old)?;
        match node.shape {
            Shape::Scalar(Quoting::Plain) => Ok(()),
            _ => self.unquote(field, node.start..node.end),
        }
    }
}
