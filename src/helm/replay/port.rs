//! A `servicePort` that values give. It took a number or a name and v1 has a key for each, so an action chooses the key.

use serde_json::{Value, json};

use super::{Field, Outcome, Replay, Site};
use crate::helm::chart::{Chart, Spot};
use crate::helm::coverage::Coverage;
use crate::helm::edit::Edit;
use crate::helm::references::{self, Reference};
use crate::helm::render::Object;
use crate::helm::template::{Action, ROOT, Role, Template};
use crate::model::{Moves, Path, Step};
use crate::rendered::pipe::Change;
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
    pub fn of(coverage: &Coverage, object: &Object, change: &Change) -> Self {
        let mut ports = Self { after: change.after.clone(), moves: Moves::default(), actions: Vec::new() };
        for (now, was) in change.moves.iter() {
            let open = port_action(coverage.chart, object, was).filter(|(spot, ..)| is_open(coverage, *spot));
            let (Some((spot, template, action)), Some((port, _))) = (open, now.split_last()) else {
                ports.moves.insert(now.clone(), was.clone());
                continue;
            };
            let key = format!("{PLACEHOLDER}{}x{}x", spot.file, spot.at);
            port.put(&mut ports.after, json!({&key: now.get(&change.after)}));
            ports.moves.insert(port.key(&key), was.clone());
            let value =
                Template::operand(template.without_quote(action).unwrap_or(&template.text[action.body.clone()]));
            let choice = format!(r#"{{{{ ternary "number" "name" (regexMatch "^[0-9]+$" (toString {value})) }}}}"#);
            ports.actions.push((key, choice));
        }
        ports.actions.sort();
        ports.actions.dedup();
        ports
    }

    pub fn put_into(&self, mut edits: Vec<Edit>) -> Vec<Edit> {
        for edit in &mut edits {
            for (key, action) in &self.actions {
                // A brace must not touch those of an action.
                edit.text = edit.text.replace(&format!("{{{key}"), &format!("{{ {key}")).replace(key, action);
            }
        }
        edits
    }
}

/// The action that prints an old `servicePort`, if one alone does.
pub fn port_action<'c>(chart: &'c Chart, object: &Object, was: &Path) -> Option<(Spot, &'c Template, &'c Action)> {
    let (backend, key) = was.split_last().filter(|(_, key)| **key == Step::key("servicePort"))?;
    let backend = object.node()?.descendant(&backend.0)?;
    let entry = backend.child(key)?;
    // In a flow map the quotes would stay.
    if backend.is_flow() && !matches!(entry.value.shape, Shape::Scalar(Quoting::Plain)) {
        return None;
    }
    let Spot { file, at } = object.document.as_ref()?.trace.literal(entry.start..entry.mark)?;
    let template = chart.template(file)?;
    let value = template.text[at + entry.mark - entry.start..].trim_start_matches([' ', '"', '\'']);
    let action = template.action_at(template.text.len() - value.len()).filter(|action| action.role == Role::Print)?;
    let rest = template.text[action.range.end..].trim_start_matches([' ', '"', '\'']);
    let is_alone = rest.is_empty() || rest.starts_with(['\r', '\n', '#', ',', '}']);
    is_alone.then_some((Spot { file, at: action.range.start }, template, action))
}

fn values_read(chart: &Chart, action: Spot) -> Vec<Vec<String>> {
    let keys = |reference| if let Reference::Values(keys) = reference { Some(keys) } else { None };
    references::of(chart, action).into_iter().filter_map(keys).collect()
}

/// Whether a release may give either. It cannot where the same value is a Service's or a container's port too.
fn is_open(coverage: &Coverage, action: Spot) -> bool {
    let chart = coverage.chart;
    let read = values_read(chart, action);
    if read.is_empty() {
        // A helper may be handed the value.
        let is_in_a_helper =
            chart.template(action.file).is_some_and(|own| own.define_of(own.branch_at(action.at)) != ROOT);
        return is_in_a_helper && references::of(chart, action).is_empty();
    }
    let own = chart.templates().filter(|(file, _)| chart.files[*file].owner == chart.files[action.file].owner);
    let sites = own.flat_map(|(file, template)| Site::all(file, template)).filter(|site| is_of_one_type(*site));
    let actions = sites.filter(|site| coverage.has_run(site.spot())).flat_map(|site| {
        let actions = site.template.actions_in(site.item().mark..site.line(site.item().line).end);
        actions.iter().map(move |action| Spot { file: site.file, at: action.range.start })
    });
    let typed: Vec<Vec<String>> = actions.flat_map(|action| values_read(chart, action)).collect();
    read.iter().any(|keys| !typed.contains(keys))
}

/// Whether it is a field of an item of `ports` that takes only a number, or only a name.
fn is_of_one_type(site: Site) -> bool {
    let list = site.item().parent.and_then(|dash| site.other(dash).item().parent);
    matches!(site.item().key(), Some("port" | "containerPort" | "name"))
        && list.is_some_and(|list| site.other(list).item().key() == Some("ports"))
}

impl Replay<'_> {
    /// A name loses its quotes too, as a number may take its place.
    pub(super) fn unquote_port(&mut self, field: &Field) -> Outcome {
        let is_open = matches!(field.new.0.last(), Some(Step::Key(key)) if key.starts_with(PLACEHOLDER));
        if !is_open || !self.new_value(field).is_string() {
            return Ok(());
        }
        let node = self.node(&field.old)?;
        match node.shape {
            Shape::Scalar(Quoting::Plain) => Ok(()),
            _ => self.unquote(field, node.start..node.end),
        }
    }
}
