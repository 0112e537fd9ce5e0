//! kustomize's `target`: which objects a config entry applies to.

use regex::Regex;
use schemars::JsonSchema;
use serde::Deserialize;

use super::selector::Selector;
use crate::engine::Context;
use crate::model::{Finding, Object, Purpose, code, group_and_version};
use crate::schema;
use crate::wording::{Command, did_you_mean};

/// kustomize's stand-in for the namespace of a cluster-scoped object, which `.*` matches and no real name does.
pub const NO_NAMESPACE: &str = "_non_namespaceable_";

/// A regular expression that must match the whole text.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(with = "String")]
pub struct WholeRegex {
    pub text: String,
    matcher: Matcher,
}

#[derive(Clone, Debug)]
enum Matcher {
    /// A plain word, which needs no compiling.
    Exact,
    /// Its only special characters are dots, as in the names of most images and definitions.
    Dotted,
    Regex(Regex),
}

impl TryFrom<String> for WholeRegex {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let invalid = |error: regex::Error| {
            let error = error.to_string();
            let reason = error.rsplit("error: ").next().unwrap_or_default();
            format!("{text:?} is not a regular expression: {reason}; for any text write `.*`")
        };
        let is_word = text.chars().all(|c| c.is_alphanumeric() || "-_:/@.".contains(c));
        // Compiled bare first: in the anchoring group, a stray `)` could pass.
        let compile = || Regex::new(&text).and_then(|_| Regex::new(&format!("^(?:{text})$")));
        let matcher = match is_word {
            true if text.contains('.') => Matcher::Dotted,
            true => Matcher::Exact,
            false => Matcher::Regex(compile().map_err(invalid)?),
        };
        Ok(Self { text, matcher })
    }
}

impl WholeRegex {
    /// One that matches just this text, whatever signs it has.
    pub fn exact(text: String) -> Self {
        Self {
            text,
            matcher: Matcher::Exact,
        }
    }

    pub fn is_exact(&self) -> bool {
        matches!(self.matcher, Matcher::Exact)
    }

    pub fn matches(&self, text: &str) -> bool {
        match &self.matcher {
            Matcher::Exact => self.text == text,
            Matcher::Dotted => {
                let fits = |(own, other): (char, char)| own == other || (own == '.' && other != '\n');
                self.text.chars().zip(text.chars()).all(fits) && self.text.chars().count() == text.chars().count()
            }
            Matcher::Regex(regex) => regex.is_match(text),
        }
    }
}

/// Which objects an entry applies to. Every key that is given must match.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Target {
    pub group: Option<WholeRegex>,
    pub version: Option<WholeRegex>,
    pub kind: Option<WholeRegex>,
    pub name: Option<WholeRegex>,
    pub namespace: Option<WholeRegex>,
    pub label_selector: Option<Selector>,
    pub annotation_selector: Option<Selector>,
}

/// As in kustomize, an empty pattern is no condition.
fn allows(pattern: &Option<WholeRegex>, text: &str) -> bool {
    pattern
        .as_ref()
        .is_none_or(|pattern| pattern.text.is_empty() || pattern.matches(text))
}

/// The flag that aims the daemonset overlay at this very name. A target's name is a regular expression.
pub fn daemonset_flag(name: &str) -> Command {
    Command::set("daemonset.target.name", &regex::escape(name).replace(r"\-", "-"))
}

impl Target {
    pub fn matches(&self, object: &Object) -> bool {
        self.matches_as(object, object.api_version(), object.kind())
    }

    /// Whether the object would match if it had this type.
    pub fn matches_as(&self, object: &Object, api_version: &str, kind: &str) -> bool {
        let is_given =
            |pattern: &Option<WholeRegex>, text: &str| pattern.as_ref().is_some_and(|pattern| pattern.text == text);
        let is_reachable = match object.purpose {
            Purpose::Manifest => true,
            Purpose::LocalConfig => is_given(&self.name, object.name()),
            Purpose::Host => is_given(&self.kind, kind),
            Purpose::Fragment | Purpose::LooseFile | Purpose::Evidence | Purpose::Instruction => false,
        };
        is_reachable && self.matches_type(api_version, kind) && self.matches_metadata(object)
    }

    /// The name, namespace, labels and annotations alone.
    pub fn matches_metadata(&self, object: &Object) -> bool {
        let selects = |selector: &Option<Selector>, key: &str| {
            selector.as_ref().is_none_or(|s| s.matches(&object["metadata"][key]))
        };
        let has_no_namespace = self.namespace.is_some() && schema::is_cluster_scoped(object.group(), object.kind());
        let is_named = |(namespace, name): &(&str, &str)| {
            self.matches_name(if has_no_namespace { NO_NAMESPACE } else { namespace }, name)
        };
        object.identities().iter().any(is_named)
            && selects(&self.label_selector, "labels")
            && selects(&self.annotation_selector, "annotations")
    }

    pub fn matches_type(&self, api_version: &str, kind: &str) -> bool {
        let (group, version) = group_and_version(api_version);
        allows(&self.kind, kind) && allows(&self.group, group) && allows(&self.version, version)
    }

    pub fn matches_name(&self, namespace: &str, name: &str) -> bool {
        allows(&self.name, name) && allows(&self.namespace, namespace)
    }

    /// The objects that match now, or did in the input before an overlay changed their type. Those with the
    /// skip annotation are among them: they count as a match, but the caller must leave them alone.
    pub fn select(&self, cx: &Context) -> Vec<Object> {
        cx.stream.matching(|object| self.selects(object, cx))
    }

    pub fn selects(&self, object: &Object, cx: &Context) -> bool {
        let matched_as =
            |was: &Object| was.kind() == object.kind() && self.matches_as(object, was.api_version(), was.kind());
        self.matches(object) || cx.stream.history(object.id).original.as_ref().is_some_and(matched_as)
    }

    /// The one name that the target can match, if it gives a word and no regular expression.
    pub fn plain_name(&self) -> Option<&str> {
        let name = self.name.as_ref()?;
        (name.is_exact() && !name.text.is_empty()).then_some(&name.text)
    }

    /// The error for a target that matches none of the `candidates`, which are `what` the overlay works on.
    pub fn unmatched(&self, cx: &Context, what: &str, candidates: &[Object]) -> Finding {
        let patterns = [
            ("group", &self.group),
            ("version", &self.version),
            ("kind", &self.kind),
            ("namespace", &self.namespace),
            ("name", &self.name),
        ];
        let selectors = [
            ("labelSelector", &self.label_selector),
            ("annotationSelector", &self.annotation_selector),
        ];
        let terms = (patterns
            .iter()
            .filter_map(|(key, pattern)| Some((key, &pattern.as_ref()?.text))))
        .chain(
            selectors
                .iter()
                .filter_map(|(key, selector)| Some((key, &selector.as_ref()?.text))),
        );
        let terms: Vec<String> = terms.map(|(key, text)| format!("{key}: {text}")).collect();
        let message = format!(
            "the {} target {{{}}} matches no {what} in the input",
            cx.overlay,
            terms.join(", ")
        );

        let mut names: Vec<&str> = candidates
            .iter()
            .map(Object::name)
            .filter(|name| !name.is_empty())
            .collect();
        names.sort_unstable();
        names.dedup();
        let guess = match &self.name {
            Some(name) if !names.is_empty() && !names.iter().any(|known| name.matches(known)) => {
                did_you_mean(&name.text, names)
            }
            _ => "correct the target".to_owned(),
        };
        Finding::new(code::TARGET_UNMATCHED, message).help(format!("{guess} (`optional: true` allows no match)"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn patterns_are_anchored() {
        let pattern = WholeRegex::try_from("a|b.".to_owned()).unwrap();
        assert!(pattern.matches("a") && pattern.matches("bc") && !pattern.matches("ax") && !pattern.matches("xbc"));
        assert!(WholeRegex::try_from("a)|(b".to_owned()).is_err());
    }
}
