//! What a report may show of an error of Helm's or kustomize's.
//!
//! Those quote values in any manner, so nothing is masked out of them. Only what is known to be no value is taken:
//! the programs' own phrases, the names of the files that they were given, and the chart's own messages.

use std::sync::LazyLock;

use regex::Regex;
use serde::Deserialize;

use crate::data;
use crate::model::file_names::file_name;

const MOST_PHRASES: usize = 3;
const LONGEST_MESSAGE: usize = 200;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Phrases {
    both: Vec<String>,
    helm: Vec<String>,
    kustomize: Vec<String>,
}

static PHRASES: LazyLock<Phrases> = LazyLock::new(|| data::load(include_str!("../../overlays/complaints.yaml")));

/// `files` are the paths in the chart, and `messages` the strings that its templates give to `required` or `fail`.
pub fn of_helm<'a>(
    stderr: &str,
    files: impl Iterator<Item = &'a str>,
    messages: impl Iterator<Item = &'a str>,
) -> String {
    static LINE: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(r"^:[0-9]{1,6}\b").ok());
    static VALUE: LazyLock<Option<Regex>> =
        LazyLock::new(|| Regex::new(r"at <(\$?\.Values(?:\.[[:word:]]{1,40}){1,9})>").ok());
    let error = from_the_error_on(stderr);
    // The innermost template comes last.
    let mention = |file: &'a str| {
        let ends: Vec<usize> = error
            .match_indices(&format!("/{file}"))
            .map(|(at, found)| at + found.len())
            .collect();
        let line = ends.iter().rev().find_map(|&end| LINE.as_ref()?.find(&error[end..]));
        Some((
            *ends.last()?,
            file.len(),
            format!("{file}{}", line.map_or("", |line| line.as_str())),
        ))
    };
    let place = files.filter_map(mention).max().map(|(.., place)| place);
    let value = VALUE
        .as_ref()
        .and_then(|value| Some(value.captures_iter(error).last()?[1].to_owned()));
    let message = messages
        .filter(|message| error.contains(message))
        .max_by_key(|message| message.len());
    let message = message.map(|message| message[..message.floor_char_boundary(LONGEST_MESSAGE)].to_owned());
    let causes = phrases(error, &PHRASES.helm).into_iter().chain(message).collect();
    joined(place.into_iter().chain(value), causes)
}

/// `files` are the names of those that the build reads.
pub fn of_kustomize<'a>(stderr: &str, files: impl Iterator<Item = &'a String>) -> String {
    let error = from_the_error_on(stderr);
    let mentions = files.filter_map(|file| Some((error.rfind(file_name(file))?, file_name(file))));
    let place = mentions.max().map(|(_, file)| file.to_owned());
    joined(place.into_iter(), phrases(error, &PHRASES.kustomize))
}

/// Without the warnings that come first.
fn from_the_error_on(stderr: &str) -> &str {
    stderr.find("Error: ").map_or(stderr, |start| &stderr[start..])
}

/// Those that come last, as each level of a program adds its own in front.
fn phrases(error: &str, own: &[String]) -> Vec<String> {
    let known = PHRASES.both.iter().chain(own);
    let mut found: Vec<(usize, &String)> = known
        .filter_map(|phrase| Some((error.rfind(phrase)?, phrase)))
        .collect();
    found.sort();
    found
        .iter()
        .skip(found.len().saturating_sub(MOST_PHRASES))
        .map(|(_, phrase)| (*phrase).clone())
        .collect()
}

fn joined(places: impl Iterator<Item = String>, mut causes: Vec<String>) -> String {
    if causes.is_empty() {
        causes.push("its words are not shown, as they may hold a value".to_owned());
    }
    places.chain(causes).collect::<Vec<_>>().join(": ")
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The errors are those of Helm 4.2 and 3.19.
    #[test]
    fn only_places_phrases_and_the_charts_own_words_are_taken() {
        let shown = |error: &str| {
            of_helm(
                error,
                ["templates/a.yaml", "values.yaml"].into_iter(),
                ["give a host, not"].into_iter(),
            )
        };
        assert_eq!(
            shown(
                "Error: YAML parse error on c/templates/a.yaml: error converting YAML to JSON: yaml: unknown anchor 'hunter2' referenced"
            ),
            "templates/a.yaml: YAML parse error: unknown anchor"
        );
        assert_eq!(
            shown("Error: execution error at (c/templates/a.yaml:3:5): give a host, not hunter2"),
            "templates/a.yaml:3: give a host, not"
        );
        assert_eq!(
            shown(
                r#"Error: template: c/templates/a.yaml:6:22: executing "c/templates/a.yaml" at <.Values.global.registry>: nil pointer evaluating interface {}.registry"#
            ),
            "templates/a.yaml:6: .Values.global.registry: nil pointer"
        );
        assert_eq!(
            shown("Error: hunter2"),
            "its words are not shown, as they may hold a value"
        );
    }
}
