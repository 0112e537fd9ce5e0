//! Finds the actions behind a new value, such as the name of an IngressClass that comes from the controller's flag.
//!
//! A value that merely looks like some action's output is no evidence. So that output is altered in memory, and the
//! overlays run again: if the new value follows, it gets the action in place of the text.

use std::cell::OnceCell;
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::Range;

use serde_json::Value;

use super::fresh::Insertion;
use super::{Attempted, Replay, named};
use crate::model::{Fields, Path};
use crate::sources::helm::chart::{Chart, Spot};
use crate::sources::helm::edit::Obstacle;
use crate::sources::helm::render::{Render, RenderedObject};
use crate::sources::helm::template::{ActionWord, ROOT};
use crate::sources::helm::trace::TracedPiece;
use crate::sources::pipe::Piped;
use crate::yaml;

const NAMESPACE: &str = ".Release.Namespace";

/// The result that new text belongs to.
#[derive(Clone, Copy)]
pub enum WantedResult {
    /// By the object's position.
    Change(usize),
    /// By its position among the additions.
    Addition(usize),
    /// A default for values that did not render, which follows from no action.
    Default,
}

/// One text, wherever one pipeline printed it.
#[derive(Default)]
struct Print {
    /// Empty if it is only a part of what they printed.
    actions: Vec<Spot>,
    /// Each object, with the place in its document.
    places: Vec<(usize, Range<usize>)>,
    /// The release's namespace, which the overlays know even where nothing prints it.
    is_namespace: bool,
    altered: OnceCell<Piped>,
}

/// Runs the overlays on other values in the place of the render's, in this namespace.
type Pipe<'a> = &'a dyn Fn(Vec<Value>, &str) -> Piped;

pub struct Derivations<'a> {
    render: &'a Render,
    namespace: &'a str,
    pipe: Pipe<'a>,
    /// By their text and pipeline. The last for each text has no pipeline and stands for all, as a name that two
    /// pipelines print must change in both places to keep its meaning.
    prints: HashMap<&'a str, BTreeMap<Reverse<Option<&'a str>>, Print>>,
}

impl<'a> Derivations<'a> {
    pub fn new(chart: &'a Chart, render: &'a Render, namespace: &'a str, pipe: Pipe<'a>) -> Self {
        let of_namespace = (
            Reverse(Some(NAMESPACE)),
            Print {
                is_namespace: true,
                ..Print::default()
            },
        );
        let mut prints = HashMap::from([(namespace, BTreeMap::from([of_namespace]))]);
        for (position, object) in render.objects.iter().enumerate() {
            let Some(trace) = object.document.as_ref().map(|document| &document.trace) else {
                continue;
            };
            for pieces in trace.pieces(0..trace.text.len()).chunk_by(|a, b| a.turn == b.turn) {
                let Some((spot, pipeline)) = pipeline_of(chart, &pieces[0]) else {
                    continue;
                };
                let range = pieces[0].range.start..pieces[pieces.len() - 1].range.end;
                let output = trace.text[range.clone()].trim();
                let is_whole = !output.contains('\n') && !output.contains(": ");
                for place in scalars(&trace.text, range) {
                    let text = &trace.text[place.clone()];
                    let is_namespace = text == namespace && pipeline.to_lowercase().contains("namespace");
                    for pipeline in [Some(if is_namespace { NAMESPACE } else { pipeline }), None] {
                        let print = prints.entry(text).or_default().entry(Reverse(pipeline)).or_default();
                        print.actions.extend(is_whole.then_some(spot));
                        print.places.push((position, place.clone()));
                    }
                }
            }
        }
        Self {
            render,
            namespace,
            pipe,
            prints,
        }
    }

    /// The parts of a new scalar that follow what actions print, in order.
    fn parts(&self, target: WantedResult, path: &Path, scalar: &str) -> Vec<(Range<usize>, &Print)> {
        let mut candidates: Vec<_> = phrases(scalar)
            .into_iter()
            .flat_map(|text| self.prints.get_key_value(text))
            .flat_map(|(text, prints)| prints.values().map(move |print| (text, print)))
            .collect();
        candidates.sort_by_key(|(text, _)| Reverse(text.len()));
        let mut parts: Vec<(Range<usize>, &Print)> = Vec::new();
        for (text, print) in candidates {
            let stand_in = stand_in(text);
            let namespace = if print.is_namespace { &stand_in } else { self.namespace };
            let piped = print
                .altered
                .get_or_init(|| (self.pipe)(self.altered(print, &stand_in), namespace));
            let result = match target {
                WantedResult::Change(position) => piped.changes.get(&position).map(|change| &*change.after),
                WantedResult::Addition(number) => piped.additions.get(number).map(|addition| &addition.value),
                WantedResult::Default => None,
            };
            let followed = result.map(|result| path.get(result).printed()).unwrap_or_default();
            let mut at = 0;
            for between in followed
                .split_inclusive(&stand_in)
                .filter(|_| followed.replace(&stand_in, text) == scalar)
            {
                let Some(before) = between.strip_suffix(&stand_in) else {
                    break;
                };
                let range = at + before.len()..at + before.len() + text.len();
                at = range.end;
                if !parts
                    .iter()
                    .any(|(taken, _)| taken.start < range.end && range.start < taken.end)
                {
                    parts.push((range, print));
                }
            }
        }
        parts.sort_by_key(|(range, _)| range.start);
        parts
    }

    fn altered(&self, print: &Print, stand_in: &str) -> Vec<Value> {
        let altered = |position: usize, object: &RenderedObject| {
            let mut places = print.places.iter().rev().filter(|(own, _)| *own == position).peekable();
            let mut text = places.peek().and(object.document.as_ref())?.trace.text.clone();
            places.for_each(|(_, place)| text.replace_range(place.clone(), stand_in));
            Some(object.prefix.get(&yaml::read(&text).ok()?).clone())
        };
        let objects = self.render.objects.iter().enumerate();
        objects
            .map(|(position, object)| altered(position, object).unwrap_or_else(|| object.value.clone()))
            .collect()
    }
}

fn pipeline_of<'c>(chart: &'c Chart, piece: &TracedPiece) -> Option<(Spot, &'c str)> {
    let spot = piece.outer_action()?;
    let template = chart.template(spot.file)?;
    let action = template.action_at(spot.at)?;
    Some((
        spot,
        template
            .without_quote(action)
            .unwrap_or(&template.text[action.body.clone()]),
    ))
}

/// The value on each line of some output, without its key, dash and quotes.
fn scalars(text: &str, range: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    let mut start = range.start;
    text[range].split_inclusive('\n').filter_map(move |line| {
        start += line.len();
        let value = line.trim_start();
        let value = value
            .split_once(": ")
            .map(|(_, value)| value)
            .or(value.strip_prefix("- "))
            .unwrap_or(value);
        let value = value.trim_start_matches(['"', '\'']);
        let length = value.trim_end().trim_end_matches(['"', '\'']).len();
        (length > 0).then(|| start - value.len()..start - value.len() + length)
    })
}

/// Each part of a scalar that cuts no word in two, and is short enough to be a name or an address.
fn phrases(scalar: &str) -> BTreeSet<&str> {
    const LONGEST: usize = 256;
    let is_in_word =
        |at: usize| scalar[..at].ends_with(char::is_alphanumeric) && scalar[at..].starts_with(char::is_alphanumeric);
    let cuts: Vec<usize> = (0..=scalar.len())
        .filter(|&at| scalar.is_char_boundary(at) && !is_in_word(at))
        .collect();
    let from = |(number, &start): (usize, &usize)| {
        cuts[number + 1..]
            .iter()
            .take_while(move |&&end| end - start <= LONGEST)
            .map(move |&end| &scalar[start..end])
    };
    cuts.iter().enumerate().flat_map(from).chain([scalar]).collect()
}

/// Another value of the same type, which is still a valid port or name.
fn stand_in(text: &str) -> String {
    if text.parse::<i64>().is_ok() {
        "54321".to_owned()
    } else {
        format!("{text}zq")
    }
}

/// The actions that placeholders stand for while new text is printed.
#[derive(Default)]
pub struct Actions(Vec<String>);

impl Actions {
    fn placeholder(number: usize) -> String {
        format!("lbfixaction{number}x")
    }

    /// Braces in the text itself are escaped.
    pub fn put_into(&self, text: &str) -> String {
        let text = text.replace("{{", "{{ \"{{\" }}");
        self.0.iter().enumerate().fold(text, |text, (number, action)| {
            text.replace(&Self::placeholder(number), action)
        })
    }
}

impl Replay<'_> {
    /// A new value, with a placeholder for each part of a new scalar that comes from an action.
    pub(super) fn with_placeholders(
        &self,
        path: &Path,
        place: &Insertion,
        is_new: &dyn Fn(&Value) -> bool,
    ) -> Attempted<(Value, Actions)> {
        let (mut value, mut actions) = (path.get(self.after).clone(), Actions::default());
        let mut pending = vec![(path.clone(), &mut value)];
        while let Some((path, value)) = pending.pop() {
            match value {
                Value::Object(fields) => pending.extend(fields.iter_mut().map(|(key, inner)| (path.key(key), inner))),
                Value::Array(items) => {
                    pending.extend(items.iter_mut().enumerate().map(|(at, item)| (path.index(at), item)))
                }
                Value::String(_) | Value::Number(_) if is_new(value) => {
                    let mut text = value.printed();
                    for (range, print) in self
                        .setting
                        .derivations
                        .parts(self.target, &path, &text.clone())
                        .into_iter()
                        .rev()
                    {
                        let needs_quotes =
                            value.is_string() && range.len() == text.len() && !yaml::is_safe_unquoted(&text, false);
                        let pipeline = self.usable_pipeline(print, place, &path)?;
                        text.replace_range(range, &Actions::placeholder(actions.0.len()));
                        actions.0.push(format!(
                            "{{{{ {pipeline}{} }}}}",
                            if needs_quotes { " | quote" } else { "" }
                        ));
                        *value = text.clone().into();
                    }
                }
                _ => {}
            }
        }
        Ok((value, actions))
    }

    fn usable_pipeline(&self, print: &Print, place: &Insertion, path: &Path) -> Attempted<&str> {
        let usable = |&spot: &Spot| {
            let template = self.chart.template(spot.file)?;
            let action = template.action_at(spot.at)?;
            let is_variable =
                |word: &ActionWord| word.text.starts_with('$') && !word.text.starts_with("$.") && word.text != "$";
            let means_the_same_anywhere = template.dot_of(action.branch) == ROOT
                && place.node.template.dot_of(place.branch) == ROOT
                && self.chart.files[spot.file].owner == self.chart.files[place.node.file].owner
                && !template.words(action).iter().any(is_variable);
            let pipeline = template
                .without_quote(action)
                .unwrap_or(&template.text[action.body.clone()]);
            // Under `if .Values.class`, the class is known to be set.
            let is_here = |branch: usize| spot.file == place.node.file && template.is_within(place.branch, branch);
            let is_guarded = template
                .around(action.branch)
                .any(|branch| template.condition(branch) == pipeline && !is_here(branch));
            (!is_guarded && (place.sees(spot) || means_the_same_anywhere)).then_some(pipeline)
        };
        let namespace = if place.node.template.dot_of(place.branch) == ROOT {
            NAMESPACE
        } else {
            "$.Release.Namespace"
        };
        print
            .actions
            .iter()
            .find_map(usable)
            .or(print.is_namespace.then_some(namespace))
            .ok_or_else(|| {
                let printer = print.places.first().and_then(|(position, range)| {
                    self.setting.derivations.render.objects[*position]
                        .document
                        .as_ref()?
                        .trace
                        .piece_at(range.start)?
                        .outer_action()
                });
                Obstacle::new(
                    printer,
                    format!(
                        "the new {} follows from this action, which cannot be repeated there",
                        named(path)
                    ),
                )
            })
    }
}
