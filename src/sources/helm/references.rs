//! What an action may take its output from: values, `appVersion`, and strings in templates.
//!
//! These are candidates. Only a render shows whether an edit of one has the wanted effect.

use std::collections::HashSet;
use std::ops::Range;

use serde_json::Value;

use super::chart::{Chart, METADATA, Spot, VALUES};
use super::edit::TemplateEdit;
use super::template::{Keyword, Template, TemplateAction};
use crate::model::Fields;
use crate::model::file_names::{folder_of, joined};
use crate::yaml::{Node, Quoting, Shape};

/// Helpers and variables are followed no further than this.
const DEEPEST: usize = 16;
const CHANGING: [[&str; 2]; 3] = [["Chart", "Version"], ["Release", "Revision"], ["Release", "Time"]];

#[derive(Clone, Debug, PartialEq)]
pub enum ValueReference {
    /// The keys below `.Values`.
    Values(Vec<String>),
    AppVersion,
    /// The chart's version, the revision, the clock or chance.
    Changing,
    Capabilities,
    /// A string in an action, or a helper's text, by its file.
    Text(usize, Range<usize>),
    /// The whole body of a helper.
    Helper(usize, Range<usize>),
}

/// A string that stands in one of the chart's files.
#[derive(Clone, Debug)]
pub struct StringOrigin {
    pub file: usize,
    /// With its quotes, if it is YAML.
    pub range: Range<usize>,
    pub text: String,
    /// None in a template.
    pub quoting: Option<Quoting>,
}

impl StringOrigin {
    pub fn is_touched_by(&self, edit: &TemplateEdit) -> bool {
        self.file == edit.file && self.range.start <= edit.range.end && edit.range.start <= self.range.end
    }
}

/// The strings that an action may print, when it runs for the template `file`.
pub fn behind(chart: &Chart, file: usize, action: Spot) -> Vec<StringOrigin> {
    origins(chart, &chart.files[file].owner, &of(chart, action))
}

/// The same, and the whole of each helper that the action calls.
pub fn all_read(chart: &Chart, action: Spot) -> Vec<StringOrigin> {
    let read = of(chart, action);
    let helpers = read.iter().filter_map(|reference| match reference {
        ValueReference::Helper(file, range) => Some(StringOrigin {
            file: *file,
            range: range.clone(),
            text: String::new(),
            quoting: None,
        }),
        _ => None,
    });
    helpers
        .chain(origins(chart, &chart.files[action.file].owner, &read))
        .collect()
}

pub fn of(chart: &Chart, action: Spot) -> Vec<ValueReference> {
    let mut search = ReferenceSearch {
        chart,
        seen: HashSet::new(),
    };
    search.action(action, 0)
}

struct ReferenceSearch<'c> {
    chart: &'c Chart,
    seen: HashSet<(Spot, Vec<String>)>,
}

impl ReferenceSearch<'_> {
    fn action(&mut self, spot: Spot, depth: usize) -> Vec<ValueReference> {
        self.below(spot, &[], depth)
    }

    /// The references of an action whose result is then looked into with these keys.
    fn below(&mut self, spot: Spot, keys: &[String], depth: usize) -> Vec<ValueReference> {
        let chart = self.chart;
        let Some((template, action)) = chart
            .template(spot.file)
            .and_then(|own| Some((own, own.action_at(spot.at)?)))
        else {
            return Vec::new();
        };
        if depth > DEEPEST || !self.seen.insert((spot, keys.to_vec())) {
            return Vec::new();
        }
        let words = template.words(action);
        let assigned = words
            .iter()
            .position(|word| matches!(word.text, ":=" | "="))
            .map_or(0, |sign| sign + 1);
        let calls = template.calls(action);
        let mut found = Vec::new();
        for word in &words[assigned..] {
            match word.string() {
                Some(name) if calls.contains(&name) => found.extend(self.helper(name, depth + 1)),
                Some(_) => found.push(ValueReference::Text(spot.file, word.at + 1..word.range().end - 1)),
                None if word.text.starts_with(['.', '$']) => {
                    found.extend(self.chain(spot.file, template, action, word.text, keys, depth + 1));
                }
                None if matches!(word.text, "now" | "uuidv4") || word.text.starts_with("rand") => {
                    found.push(ValueReference::Changing);
                }
                None => {}
            }
        }
        found
    }

    fn helper(&mut self, name: &str, depth: usize) -> Vec<ValueReference> {
        let chart = self.chart;
        let mut found = Vec::new();
        for &(file, branch) in chart.defines(name) {
            let Some(template) = chart.template(file) else { continue };
            let range = template.branches[branch].range.clone();
            found.push(ValueReference::Helper(file, range.clone()));
            found.extend(
                template
                    .texts_in(range.clone())
                    .map(|text| ValueReference::Text(file, text)),
            );
            for action in template.actions_in(range) {
                found.extend(self.action(
                    Spot {
                        file,
                        at: action.range.start,
                    },
                    depth,
                ));
            }
        }
        found
    }

    /// Such as `.Values.image.tag`, `$image.tag`, or `.tag` within a `with`.
    fn chain(
        &mut self,
        file: usize,
        template: &Template,
        action: &TemplateAction,
        chain: &str,
        more: &[String],
        depth: usize,
    ) -> Vec<ValueReference> {
        let (head, rest) = chain.split_once('.').unwrap_or((chain, ""));
        let keys: Vec<String> = rest
            .split_terminator('.')
            .map(str::to_owned)
            .chain(more.iter().cloned())
            .collect();
        if let Some(values) = keys.iter().position(|key| key == "Values") {
            return vec![ValueReference::Values(keys[values + 1..].to_vec())];
        } else if keys.iter().any(|key| key == "AppVersion") {
            return vec![ValueReference::AppVersion];
        } else if keys.windows(2).any(|pair| CHANGING.contains(&[&pair[0], &pair[1]])) {
            return vec![ValueReference::Changing];
        } else if keys.iter().any(|key| key == "Capabilities") {
            return vec![ValueReference::Capabilities];
        }
        let setters: Vec<&TemplateAction> = if head.is_empty() {
            let dot = &template.branches[template.dot_of(template.branch_at(action.range.start))];
            let is_set = matches!(dot.keyword, Keyword::With | Keyword::Range);
            template
                .actions
                .get(dot.opener)
                .filter(|_| is_set)
                .into_iter()
                .collect()
        } else {
            template.assignments(head, action.range.start).collect()
        };
        setters
            .into_iter()
            .flat_map(|setter| {
                self.below(
                    Spot {
                        file,
                        at: setter.range.start,
                    },
                    &keys,
                    depth,
                )
            })
            .collect()
    }
}

/// The strings behind some references, the likeliest first. `owner` is the subchart whose values they mean.
fn origins(chart: &Chart, owner: &str, references: &[ValueReference]) -> Vec<StringOrigin> {
    let (mut values, mut others) = (Vec::new(), Vec::new());
    for reference in references {
        match reference {
            ValueReference::Values(keys) if !keys.is_empty() => {
                for (file, keys) in values_files(chart, owner, keys).into_iter().rev() {
                    scalars_in(chart, file, &keys, &mut values);
                }
            }
            ValueReference::AppVersion => {
                if let Some(file) = chart.number_of(&joined(owner, METADATA)) {
                    scalars_in(chart, file, &["appVersion".to_owned()], &mut others);
                }
            }
            ValueReference::Text(file, range) if !range.is_empty() => {
                let text = chart.files[*file].text()[range.clone()].to_owned();
                others.push(StringOrigin {
                    file: *file,
                    range: range.clone(),
                    text,
                    quoting: None,
                });
            }
            _ => {}
        }
    }
    values.into_iter().chain(others).collect()
}

/// Each values.yaml that may set a value, from the subchart outwards, and the value's keys there.
pub fn values_files(chart: &Chart, mut owner: &str, keys: &[String]) -> Vec<(usize, Vec<String>)> {
    let mut keys = keys.to_vec();
    let mut files = Vec::new();
    loop {
        files.extend(chart.number_of(&joined(owner, VALUES)).map(|file| (file, keys.clone())));
        if owner.is_empty() {
            return files;
        } else if keys.first().is_none_or(|key| key != "global") {
            keys.insert(0, chart.metadata(owner)["name"].text().to_owned());
        }
        owner = folder_of(folder_of(owner));
    }
}

fn scalars_in(chart: &Chart, file: usize, keys: &[String], found: &mut Vec<StringOrigin>) {
    if let Some(parsed) = chart.files[file].data() {
        collect(file, &parsed.spans.root, &parsed.value, keys, found);
    }
}

/// Keys lead through lists, as a `range` does.
fn collect(file: usize, node: &Node, value: &Value, keys: &[String], found: &mut Vec<StringOrigin>) {
    match (&node.shape, keys) {
        (Shape::Scalar(quoting), []) if node.start == node.properties_end => {
            found.push(StringOrigin {
                file,
                range: node.start..node.end,
                text: value.printed(),
                quoting: Some(*quoting),
            });
        }
        (Shape::List { .. }, _) => {
            node.entries
                .iter()
                .zip(value.items())
                .for_each(|(entry, item)| collect(file, &entry.value, item, keys, found));
        }
        _ => {
            for entry in node
                .entries
                .iter()
                .filter(|entry| keys.first().is_none_or(|key| *key == entry.key))
            {
                collect(
                    file,
                    &entry.value,
                    &value[&entry.key],
                    keys.get(1..).unwrap_or_default(),
                    found,
                );
            }
        }
    }
}
