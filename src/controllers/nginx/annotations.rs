//! What ingress-nginx makes of an Ingress's annotations, by the facts in overlays/nginx-annotations.yaml.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::net::IpAddr;
use std::sync::{LazyLock, OnceLock};

use ipnet::IpNet;
use regex::bytes::{Regex, RegexBuilder};
use serde::Deserialize;

use super::settings::NginxSettings;
use crate::data;
use crate::k8s::names::fits_any;
use crate::k8s::view::Ingress;
use crate::k8s::workload::flags::parse_bool;
use crate::model::{Fields, Object, Path, Problem, is_filled_in_later};

/// The variables that stand for the request's host.
pub const OWN_HOST: [&str; 3] = ["$host", "$http_host", "$best_http_host"];

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct AnnotationFacts {
    pub annotations: Purposes,
    pub settings: Purposes,
    parameters: BTreeMap<String, Vec<String>>,
    pub front_end: HashSet<String>,
    pub cors: CorsDefaults,
    validation: ValidationFacts,
    formats: HashMap<String, ValueFormat>,
    risks: HashMap<String, Vec<String>>,
    suspect_text: String,
    pub balancer_guards: HashMap<String, String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Purposes {
    guards: HashSet<String>,
    routing: HashSet<String>,
    tuning: HashSet<String>,
    #[serde(default)]
    retired: HashSet<String>,
}

/// What an annotation or a setting is there for.
#[derive(Clone, Copy, PartialEq)]
pub enum KeyPurpose {
    Guards,
    Routes,
    Tunes,
    Retired,
    Unknown,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct CorsDefaults {
    pub methods: Vec<String>,
    pub headers: Vec<String>,
    pub max_age: u32,
}

/// The format of each annotation, by what becomes of one that fails it.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ValidationFacts {
    drops: HashMap<String, String>,
    closes: HashMap<String, String>,
    ignores: HashMap<String, String>,
}

/// Compiled when a value first needs it.
#[derive(Deserialize)]
#[serde(transparent)]
struct ValueFormat {
    pattern: String,
    #[serde(skip)]
    compiled: OnceLock<Option<Regex>>,
}

pub fn facts() -> &'static AnnotationFacts {
    static FACTS: LazyLock<AnnotationFacts> =
        LazyLock::new(|| data::load(include_str!("../../../overlays/nginx-annotations.yaml")));
    &FACTS
}

impl Purposes {
    pub fn of(&self, name: &str) -> KeyPurpose {
        let lists = [
            (&self.guards, KeyPurpose::Guards),
            (&self.routing, KeyPurpose::Routes),
            (&self.tuning, KeyPurpose::Tunes),
            (&self.retired, KeyPurpose::Retired),
        ];
        lists
            .into_iter()
            .find(|(names, _)| names.contains(name))
            .map_or(KeyPurpose::Unknown, |(_, purpose)| purpose)
    }

    /// A known name that is a slip or two away.
    pub fn near(&self, name: &str) -> Option<&str> {
        let known = self.guards.iter().chain(&self.routing).chain(&self.tuning);
        let plausible = known.filter(|known| known.len().abs_diff(name.len()) <= 2);
        let (distance, nearest) = plausible
            .map(|known| (strsim::osa_distance(known, name), known))
            .min()?;
        (distance <= 2).then_some(nearest)
    }
}

impl AnnotationFacts {
    /// The annotation or setting without which this one means nothing: `auth-url` for `auth-signin`.
    pub fn head_of(&self, name: &str) -> Option<&str> {
        let is_its = |(head, parameters): &(&String, &Vec<String>)| *head != name && fits_any(parameters, name);
        self.parameters.iter().find(is_its).map(|(head, _)| head.as_str())
    }

    pub fn has_format(&self, format: &str, value: &str) -> bool {
        match format {
            "flag" => parse_bool(value).is_some(),
            "integer" => value.parse::<i64>().is_ok(),
            "addresses" => address_list(value).is_some(),
            _ => {
                let compiled = self.formats.get(format).and_then(|format| {
                    format
                        .compiled
                        .get_or_init(|| ascii_regex(&format!("^(?:{})$", format.pattern)))
                        .as_ref()
                });
                compiled.is_some_and(|regex| regex.is_match(value.as_bytes()))
            }
        }
    }
}

fn ascii_regex(pattern: &str) -> Option<Regex> {
    RegexBuilder::new(pattern).unicode(false).build().ok()
}

pub fn is_suspect(path: &str) -> bool {
    static SUSPECT: LazyLock<Option<Regex>> = LazyLock::new(|| ascii_regex(&facts().suspect_text));
    SUSPECT.as_ref().is_some_and(|regex| regex.is_match(path.as_bytes()))
}

/// None if an entry is no address or range. An empty entry is none.
pub fn address_list(text: &str) -> Option<Vec<IpNet>> {
    let range = |text: &str| {
        text.parse()
            .ok()
            .or_else(|| text.parse::<IpAddr>().ok().map(IpNet::from))
    };
    text.split(',').map(|entry| range(entry.trim())).collect()
}

/// nginx's sizes: a number, with `k`, `m` or `g` for the powers of 1024.
pub fn bytes(text: &str) -> Option<u64> {
    let text = text.to_lowercase();
    let with_unit = [('k', 10), ('m', 20), ('g', 30)]
        .into_iter()
        .find_map(|(unit, shift)| Some((text.strip_suffix(unit)?, shift)));
    let (digits, shift) = with_unit.unwrap_or((&text, 0));
    digits.parse::<u32>().ok().map(|number| u64::from(number) << shift)
}

/// Whether nginx would fill something in. `${DOMAIN}`, in capitals, is for an earlier step such as Flux.
pub fn has_variable(text: &str) -> bool {
    let is_placeholder = |rest: &str| {
        let name = rest.strip_prefix('{').and_then(|rest| rest.split_once('}'));
        name.is_some_and(|(name, _)| name.starts_with(|c: char| c.is_ascii_uppercase()))
    };
    !text.split('$').skip(1).all(is_placeholder)
}

pub fn comma_list(text: &str) -> impl Iterator<Item = &str> {
    text.split(',').map(str::trim).filter(|item| !item.is_empty())
}

/// Whether the value switches its annotation or setting off.
pub fn is_off(value: &str) -> bool {
    value.is_empty() || value == "off" || parse_bool(value) == Some(false)
}

/// Those of one Ingress that its controller reads.
pub struct Annotations<'a> {
    ingress: &'a Object,
    settings: &'a NginxSettings,
    /// By the name after the prefix, as they are written.
    pub given: BTreeMap<&'a str, &'a str>,
}

impl<'a> Annotations<'a> {
    pub fn of(ingress: &'a Object, settings: &'a NginxSettings) -> Self {
        let own = |(key, value): (&'a str, &'a serde_json::Value)| {
            Some((key.strip_prefix(settings.prefix())?.strip_prefix('/')?, value.text()))
        };
        let given = Ingress::of(ingress).annotations().entries().filter_map(own).collect();
        Self {
            ingress,
            settings,
            given,
        }
    }

    pub fn field(&self, name: &str) -> Path {
        Ingress::of(self.ingress)
            .annotations()
            .path()
            .key(&format!("{}/{name}", self.settings.prefix()))
    }

    /// The annotations whose value fails its format. A parameter is not looked at without its head.
    fn failing(&self, formats: &'static HashMap<String, String>) -> impl Iterator<Item = &'a str> {
        let fails = move |(name, value): &(&&'a str, &&'a str)| {
            formats.get(**name).is_some_and(|format| {
                self.settings.validates_annotations()
                    && !value.is_empty()
                    && !is_filled_in_later(value)
                    && facts().head_of(name).is_none_or(|head| self.given.contains_key(head))
                    && !facts().has_format(format, value)
            })
        };
        self.given.iter().filter(fails).map(|(name, _)| *name)
    }

    /// Those that count as absent.
    pub fn ignored(&self) -> Vec<&'a str> {
        self.failing(&facts().validation.ignores).collect()
    }

    /// The one for which the Ingress's paths answer 503.
    pub fn closing(&self) -> Option<&'a str> {
        self.failing(&facts().validation.closes).next()
    }

    /// Why the controller leaves the whole Ingress out. From `Extract` in internal/ingress/annotations/annotations.go.
    pub fn why_dropped(&self) -> Option<Problem> {
        let at = |name: &str, message: String, help: &str| Problem::new(message).at(self.field(name)).help(help);
        if let Some(name) = self.failing(&facts().validation.drops).next() {
            let since = if self.settings.version.is_none() {
                ", from 1.12 on"
            } else {
                ""
            };
            return Some(at(
                name,
                format!("the value of {name} fails its validation{since}"),
                "correct the value, or remove the annotation",
            ));
        }
        let too_risky = self
            .settings
            .forbidden_risks()
            .iter()
            .filter_map(|risk| facts().risks.get(*risk));
        for names in too_risky {
            if let Some(name) = self.given.keys().find(|name| fits_any(names, name)) {
                return Some(at(
                    name,
                    format!("{name} is above the controller's annotations-risk-level"),
                    "remove the annotation",
                ));
            }
        }
        let words = self.settings.value("annotation-value-word-blocklist")?;
        let (name, _) = self
            .given
            .iter()
            .find(|(_, value)| comma_list(words).any(|word| value.contains(word)))?;
        Some(at(
            name,
            format!("{name} has a word of the controller's annotation-value-word-blocklist"),
            "correct the value",
        ))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_format_that_is_named_takes_some_values_and_refuses_others() {
        let ValidationFacts { drops, closes, ignores } = &facts().validation;
        let samples = [
            "true",
            "1",
            "10.0.0.0/8",
            "basic",
            "ewma",
            "close",
            "GET",
            "https",
            "any",
            "auth-map",
        ];
        for format in drops.values().chain(closes.values()).chain(ignores.values()) {
            assert!(
                samples.iter().any(|value| facts().has_format(format, value)),
                "{format}"
            );
            assert!(!facts().has_format(format, "a\n;"), "{format}");
        }
        assert!(is_suspect("/etc/passwd") && !is_suspect("/etc/roots"));
    }
}
