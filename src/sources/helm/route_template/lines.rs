//! Turns each line of an Ingress's template into what the routes need of it.

use std::ops::Range;

use super::CLASS;
use super::expression::{self, as_text, operand, string};
use crate::sources::helm::template::{ActionRole, Keyword, OutlineItem, OutlineLabel, Template, TemplateAction};

const RULES: &str = "spec.rules";
const HOST: &str = "spec.rules.-";
const PATHS: &str = "spec.rules.-.http.paths";
const PATH: &str = "spec.rules.-.http.paths.-";
const CHANGE_IN_PLACE: [&str; 7] = [
    "set",
    "unset",
    "merge",
    "mergeOverwrite",
    "mustMerge",
    "mustMergeOverwrite",
    "include",
];

/// An `if`, `with` or `range` that is being copied, or the whole file.
#[derive(Default)]
struct OpenBlock {
    text: String,
    /// It prints something, or sets a variable that outlives it.
    is_needed: bool,
}

pub fn converted(template: &Template) -> Option<String> {
    let converter = LineConverter { template };
    let outline = &template.outline;
    let count = |field: &str| converter.items_at(0..outline.items.len(), field).count();
    if count("kind") != 1 || count("metadata") != 1 || count(HOST) == 0 || template.defines().next().is_some() {
        return None;
    }
    let mut open = vec![OpenBlock::default()];
    for line in &outline.lines {
        if line.content.is_none() {
            let mut actions = template.actions_in(line.range.clone()).iter();
            actions.try_for_each(|action| copy(template, action, &mut open))?;
        } else if template.branch_at(line.range.start) != template.branch_at(line.range.end) {
            return None;
        }
        for item in outline.items_in(line.range.clone()) {
            let (text, block) = (converter.text_for(item)?, open.last_mut()?);
            block.is_needed |= !text.is_empty();
            block.text += &text;
        }
    }
    open.pop().map(|file| file.text)
}

/// Each action gets a line of its own, and a block with nothing left in it is dropped.
fn copy(template: &Template, action: &TemplateAction, open: &mut Vec<OpenBlock>) -> Option<()> {
    let words: Vec<&str> = template.words(action).iter().map(|word| word.text).collect();
    if words.is_empty() {
        return Some(());
    }
    if action.role == ActionRole::Open && words[0] != "else" {
        open.push(OpenBlock::default());
    }
    let block = open.last_mut()?;
    block.text += &format!("{{{{- {} }}}}\n", &template.text[action.body.clone()]);
    let changes_a_map = action.role == ActionRole::Silent && words.iter().any(|word| CHANGE_IN_PLACE.contains(word));
    block.is_needed |= changes_a_map || matches!(words[..], [_, "=", ..] | ["break" | "continue"]);
    if action.role == ActionRole::End {
        let (inner, outer) = (open.pop()?, open.last_mut()?);
        if inner.is_needed {
            outer.text += &inner.text;
            outer.is_needed = true;
        }
    }
    Some(())
}

struct LineConverter<'a> {
    template: &'a Template,
}

impl LineConverter<'_> {
    fn item(&self, number: usize) -> &OutlineItem {
        &self.template.outline.items[number]
    }

    fn branch(&self, number: usize) -> usize {
        self.template.branch_at(self.item(number).at)
    }

    /// With `-` for an item of a list, and `*` for what is printed or is not known.
    fn field(&self, number: usize) -> String {
        let step = |label: &OutlineLabel| match label {
            OutlineLabel::Key(key) => key.replace('.', "_"),
            OutlineLabel::Dash => "-".to_owned(),
            OutlineLabel::Printed | OutlineLabel::Other => "*".to_owned(),
        };
        let steps: Vec<String> = self.template.outline.labels(number).into_iter().map(step).collect();
        steps.join(".")
    }

    fn items_at(&self, among: Range<usize>, field: &str) -> impl Iterator<Item = usize> {
        among.filter(move |&number| self.field(number) == field)
    }

    fn end_of_line(&self, number: usize) -> usize {
        self.template.outline.lines[self.item(number).line].range.end
    }

    /// What follows its colon.
    fn value(&self, number: usize) -> Range<usize> {
        self.item(number).mark..self.end_of_line(number)
    }

    fn has_value(&self, number: usize) -> bool {
        let text = self.template.text[self.value(number)].trim();
        !text.is_empty() && !text.starts_with('#')
    }

    fn scalar(&self, number: usize) -> Option<String> {
        expression::scalar(self.template, self.value(number))
    }

    /// None if the routes cannot follow this item.
    fn text_for(&self, number: usize) -> Option<String> {
        let field = self.field(number);
        let (parent, _) = field.rsplit_once('.').unwrap_or_default();
        let whole = self.item(number).at..self.end_of_line(self.item(number).last);
        let entries = |range| expression::entries(self.template, range);
        let label = |range| Some(format!("$_ := merge $routeLabels {}", entries(range)?));
        let need = |map: String| format!("$_ := mergeOverwrite $routeHas {map}");
        let annotation = |range| entries(range).map(need);
        // A helper that indents itself may go on to other fields.
        let is_free = self.item(number).column.is_none();
        let action = match (parent, field.as_str()) {
            (_, "metadata") if !self.has_value(number) => return Some(include_str!("metadata.tpl").to_owned()),
            ("metadata.labels", _) if is_free => {
                let fields = need(r#"(pick $routeLabels "Error") (default dict $routeLabels.annotations)"#.to_owned());
                return Some(format!("{{{{- {} }}}}\n{{{{- {fields} }}}}\n", label(whole)?));
            }
            (_, "metadata.name") => format!("$routeIngress = {}", self.scalar(number)?),
            (_, "metadata.namespace") => format!("$routeNamespace = {}", self.scalar(number)?),
            (_, "metadata.labels") if self.has_value(number) => label(self.value(number))?,
            (_, "metadata.annotations") if self.has_value(number) => annotation(self.value(number))?,
            ("metadata.labels", _) => label(whole)?,
            ("metadata.annotations", _) => annotation(whole)?,
            (_, "spec.ingressClassName") => {
                need(format!("(dict {} {})", string(CLASS), operand(&self.scalar(number)?)))
            }
            (_, HOST) => return self.route(number),
            (_, PATH) => return self.rule(number),
            (_, "spec.defaultBackend" | "spec.backend" | "spec.*") => self.refusal(number)?,
            (RULES | PATHS, _) => self.refusal(number)?,
            (_, "*" | "metadata" | "metadata.*") => return None,
            _ if is_free || (field.starts_with(HOST) && (field.ends_with('*') || field.ends_with(".resource"))) => {
                return None;
            }
            (_, "spec" | RULES | "spec.rules.-.http" | PATHS) if self.has_value(number) => return None,
            _ => return Some(String::new()),
        };
        Some(format!("{{{{- {action} }}}}\n"))
    }

    /// For rules that some values may give the Ingress, and that the routes would lack.
    fn refusal(&self, number: usize) -> Option<String> {
        let is_conditional = self.branch(self.item(number).parent?) != self.branch(number);
        let message =
            string("these values give the Ingress a default backend or whole rules, which its routes would lack");
        is_conditional.then(|| format!("fail {message}"))
    }

    /// The lines of these fields below a dash. None if a variable is set on the way to one, as the route reads it at the dash.
    fn lines_of(&self, dash: usize, fields: &[&str]) -> Option<Vec<usize>> {
        let (template, own) = (self.template, self.field(dash));
        let is_one = |number: &usize| {
            fields
                .iter()
                .any(|field| self.field(*number) == format!("{own}.{field}"))
        };
        let lines: Vec<usize> = template.outline.descendants(dash).filter(is_one).collect();
        let way = self.item(dash).at..lines.last().map_or(0, |&last| self.item(last).at);
        let sets_one =
            |action: &TemplateAction| action.role == ActionRole::Silent && !template.words(action).is_empty();
        (!template.actions_in(way).iter().any(sets_one)).then_some(lines)
    }

    /// The pipeline that all these lines have, whichever of their conditions hold.
    fn only_value(&self, dash: usize, lines: &[usize]) -> Option<String> {
        let template = self.template;
        let value = |&number: &usize| {
            let (value, dot) = (self.scalar(number)?, template.dot_of(self.branch(number)));
            let is_dot_of_with = template.branches[dot].keyword == Keyword::With && value == ".";
            match dot == template.dot_of(self.branch(dash)) {
                true => Some(value),
                false => is_dot_of_with.then(|| template.condition(dot).to_owned()),
            }
        };
        let first = value(lines.first()?)?;
        lines
            .iter()
            .all(|line| value(line).as_ref() == Some(&first))
            .then_some(first)
    }

    fn route(&self, dash: usize) -> Option<String> {
        let (template, outline) = (self.template, &self.template.outline);
        let hosts = self.lines_of(dash, &["host"])?;
        let host = hosts
            .into_iter()
            .next()
            .filter(|&host| self.branch(host) == self.branch(dash))?;
        let rules = self.branch(self.item(dash).parent?);
        let is_loop =
            |branch: usize| template.branches[branch].keyword == Keyword::Range && !template.is_within(rules, branch);
        let is_alone = self.items_at(0..outline.items.len(), HOST).count() == 1
            && !template.around(self.branch(dash)).any(is_loop);
        let name = match is_alone {
            true => "$routeIngress",
            false => r#"printf "%s-%s" $routeIngress (required "a route needs a host" $routeHost | replace "*" "any")"#,
        };
        Some(
            include_str!("route.tpl")
                .replace("<NAME>", name)
                .replace("<HOST>", &self.scalar(host)?),
        )
    }

    fn rule(&self, dash: usize) -> Option<String> {
        let or = |field: &str, default: &str| match self.lines_of(dash, &[field])?.as_slice() {
            [] => Some(string(default)),
            lines => self.only_value(dash, lines),
        };
        let service = match self.lines_of(dash, &["backend.service.name"])?[..] {
            // It may have conditions within its line.
            [only] if self.branch(only) == self.branch(dash) => self.template.text[self.value(only)].trim().to_owned(),
            ref lines => as_text(&self.only_value(dash, lines)?),
        };
        let (named, numbered) = ("backend.service.port.name", "backend.service.port.number");
        let mut port = self.only_value(dash, &self.lines_of(dash, &[named, numbered])?)?;
        if !self.lines_of(dash, &[named])?.is_empty() {
            port = format!(
                "get ($routes.ports | default dict) (toString {0}) | default {0}",
                operand(&port)
            );
        }
        let kind = match or("pathType", "Prefix")? {
            written if written == string("Exact") => written,
            written if as_text(&written).starts_with("{{") => {
                format!(
                    r#"eq (toString {}) "Exact" | ternary "Exact" "PathPrefix""#,
                    operand(&written)
                )
            }
            _ => string("PathPrefix"),
        };
        let path = or("path", "/")?;
        let [kind, path, port] = [kind, path, port].map(|pipeline| as_text(&pipeline));
        Some(format!(
            "    - matches:
        - path:
            type: {kind}
            value: {path}
      backendRefs:
        - name: {service}
          port: {port}
      {{{{- with $routes.eachRule }}}}
      {{{{- toYaml . | nindent 6 }}}}
      {{{{- end }}}}
"
        ))
    }
}
