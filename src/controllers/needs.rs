//! The access that a controller needs at its version and flags.

use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;

use serde::Deserialize;

use super::controller::Controller;
use crate::data;
use crate::k8s::names;
use crate::k8s::rbac::access::ApiRequest;
use crate::k8s::workload::catalog::Releases;
use crate::k8s::workload::flags::{Flag, Flags};
use crate::model::{Version, is_placeholder};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct AccessProfile {
    #[serde(default)]
    releases: Releases,
    exempt: Option<Exempt>,
    #[serde(default)]
    defaults: HashMap<String, String>,
    sections: Vec<AccessSection>,
}

/// A way to run the image that the sections do not describe.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Exempt {
    r#if: String,
    #[serde(default)]
    releases: Releases,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct AccessSection {
    #[serde(default)]
    releases: Releases,
    #[serde(default)]
    defaults: HashMap<String, String>,
    provider: Option<String>,
    experimental: Option<Experimental>,
    watch_flag: Option<String>,
    watch_list_flag: Option<String>,
    also_watches: Option<String>,
    selector_flag: Option<String>,
    needs: Vec<AccessNeed>,
}

/// A second switch, which a provider needed in its first releases.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Experimental {
    flag: String,
    before: Version,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
struct AccessNeed {
    scope: String,
    name: Option<String>,
    suffix: Option<String>,
    object: Option<String>,
    group: String,
    resources: Vec<String>,
    verbs: Vec<String>,
    r#if: Vec<String>,
    unless: Vec<String>,
    if_defined: bool,
    from: Option<Version>,
    before: Option<Version>,
}

static PROFILES: LazyLock<HashMap<String, AccessProfile>> =
    LazyLock::new(|| data::load(include_str!("../../overlays/access.yaml")));

#[derive(Default)]
pub struct Needs {
    pub requests: Vec<ApiRequest>,
    /// Flag values that are known only at run time, each with a request wide enough for whatever they turn out to be.
    pub unresolved: Vec<(String, ApiRequest)>,
    /// Every need depends on a provider, and the flags show none.
    pub providers_are_hidden: bool,
}

/// None if there is no data for the product at this version, or for the way that it is run.
/// `defined` has the names of the input's CustomResourceDefinitions.
pub fn of(controller: &Controller, version: Version, defined: &HashSet<String>) -> Option<Needs> {
    let profile = PROFILES
        .get(&controller.product.name)
        .filter(|profile| profile.releases.contains(version))?;
    let is_exempt =
        |exempt: &Exempt| exempt.releases.contains(version) && holds(controller, &exempt.r#if) == Some(true);
    if profile.exempt.as_ref().is_some_and(is_exempt) {
        return None;
    }
    let mut needs = Needs {
        providers_are_hidden: profile.sections.iter().all(|section| section.provider.is_some())
            && !controller
                .flags
                .0
                .iter()
                .any(|flag| flag.name.starts_with("providers.kubernetes")),
        ..Needs::default()
    };
    for section in &profile.sections {
        let default = |flag: &str| {
            section
                .defaults
                .get(flag)
                .or(profile.defaults.get(flag))
                .map(String::as_str)
        };
        let is_on = |flag: &String| holds(controller, flag).unwrap_or_else(|| default(flag).is_some());
        let value = |flag: &str| controller.flags.non_empty(flag).or(default(flag));
        if !section.applies(version, is_on) {
            continue;
        }
        let watched = section.watched(&controller.flags);
        for need in &section.needs {
            let is_wanted = need.r#if.iter().all(is_on) && !need.unless.iter().any(is_on);
            if is_wanted
                && (Releases {
                    from: need.from,
                    before: need.before,
                })
                .contains(version)
            {
                needs.add(need, controller.workload.namespace(), &watched, &value, defined);
            }
        }
    }
    Some(needs)
}

/// Judges `flag`, `flag=item`, `$VARIABLE` or `$VARIABLE=value`. None for a plain flag that is not given.
fn holds(controller: &Controller, condition: &str) -> Option<bool> {
    let (name, wanted) = condition
        .split_once('=')
        .map_or((condition, None), |(name, wanted)| (name, Some(wanted)));
    if let Some(name) = name.strip_prefix('$') {
        let variable = controller
            .container()
            .env()
            .rev()
            .find(|variable| variable.name().text() == name);
        let value = variable.map(|variable| variable.literal().text());
        return Some(value.is_some_and(|value| wanted.is_none_or(|wanted| value.eq_ignore_ascii_case(wanted))));
    }
    let Some(wanted) = wanted else {
        return controller.flags.is_on(name);
    };
    let mut items = repeated_values(&controller.flags, name)
        .into_iter()
        .flat_map(|list| list.split(','));
    Some(items.any(|item| item.trim().eq_ignore_ascii_case(wanted)))
}

impl AccessSection {
    fn applies(&self, version: Version, is_on: impl Fn(&String) -> bool) -> bool {
        self.releases.contains(version)
            && self.provider.as_ref().is_none_or(&is_on)
            && self
                .experimental
                .as_ref()
                .is_none_or(|switch| version >= switch.before || is_on(&switch.flag))
    }

    /// The watched namespaces; None stands for all. Those of a selector are given in words, which are no name, and so
    /// count as known only at run time.
    fn watched(&self, flags: &Flags) -> Vec<Option<String>> {
        if let Some(selector) = self.selector_flag.as_ref().and_then(|name| flags.non_empty(name)) {
            return vec![Some(format!("the namespaces that match {selector}"))];
        }
        let mut lists: Vec<&str> = self
            .watch_flag
            .iter()
            .filter_map(|name| flags.non_empty(name))
            .collect();
        if let Some(name) = &self.watch_list_flag {
            lists.extend(repeated_values(flags, name));
        }
        if lists.is_empty() {
            return vec![None];
        }
        let object = self
            .also_watches
            .as_ref()
            .and_then(|name| flags.non_empty(name)?.split_once('/'));
        lists.extend(object.map(|(namespace, _)| namespace));
        lists
            .iter()
            .flat_map(|list| list.split(','))
            .map(|one| Some(one.trim().to_owned()))
            .collect()
    }
}

/// Each value of a list flag. Arguments replace a variable of the same name.
fn repeated_values<'a>(flags: &'a Flags, name: &str) -> Vec<&'a str> {
    let mut repeats: Vec<&Flag> = flags.0.iter().filter(|flag| flag.name == name).collect();
    if repeats.iter().any(|flag| flag.position.is_some()) {
        repeats.retain(|flag| flag.position.is_some());
    }
    repeats
        .iter()
        .filter_map(|flag| flag.value.as_deref())
        .filter(|value| !value.is_empty())
        .collect()
}

/// Fills in each `{flag}`. None if one of them is not set.
fn fill<'a>(template: &str, value: &impl Fn(&str) -> Option<&'a str>) -> Option<String> {
    let mut filled = String::new();
    for (position, text) in template.split(['{', '}']).enumerate() {
        let is_flag = position % 2 == 1;
        filled += if is_flag { value(text)? } else { text };
    }
    Some(filled)
}

/// The suffix takes the place of a `%s`, or else follows a dash.
fn with_suffix(name: &str, suffix: &str) -> String {
    if name.contains("%s") {
        name.replacen("%s", suffix, 1)
    } else {
        format!("{name}-{suffix}")
    }
}

impl Needs {
    /// Adds nothing, and returns None, if the need names a flag that is not set.
    fn add<'a>(
        &mut self,
        need: &AccessNeed,
        home: &str,
        watched: &[Option<String>],
        value: &impl Fn(&str) -> Option<&'a str>,
        defined: &HashSet<String>,
    ) -> Option<()> {
        let mut name = match (&need.name, &need.suffix) {
            (Some(name), Some(suffix)) => Some(with_suffix(&fill(name, value)?, &fill(suffix, value)?)),
            (Some(name), None) => Some(fill(name, value)?),
            (None, _) => None,
        };
        let namespaces = match (&need.object, need.scope.as_str()) {
            (Some(object), _) => {
                let object = fill(object, value)?;
                let (namespace, own_name) = object.split_once('/').unwrap_or((home, &object));
                name = Some(own_name.to_owned());
                vec![Some(namespace.to_owned())]
            }
            (_, "watched") => watched.to_vec(),
            (_, "cluster") => vec![None],
            (_, "pod") => vec![Some(home.to_owned())],
            (_, namespace) => vec![Some(fill(namespace, value)?)],
        };
        let unknown_name = name.take_if(|name| is_placeholder(name));
        for mut namespace in namespaces {
            let unknown_namespace = namespace.take_if(|namespace| namespace != home && !names::is_dns_label(namespace));
            for request in need.requests(&namespace, &name, defined) {
                match unknown_namespace.as_ref().or(unknown_name.as_ref()) {
                    Some(unknown) => self.unresolved.push((unknown.clone(), request)),
                    None => self.requests.push(request),
                }
            }
        }
        Some(())
    }
}

impl AccessNeed {
    fn requests(
        &self,
        namespace: &Option<String>,
        name: &Option<String>,
        defined: &HashSet<String>,
    ) -> Vec<ApiRequest> {
        let exists = |resource: &&String| !self.if_defined || defined.contains(&format!("{resource}.{}", self.group));
        let resources = self.resources.iter().filter(exists);
        let pairs = resources.flat_map(|resource| self.verbs.iter().map(move |verb| (resource, verb)));
        let request = |(resource, verb): (&String, &String)| ApiRequest {
            namespace: namespace.clone(),
            group: self.group.clone(),
            resource: resource.clone(),
            name: name.clone(),
            verb: verb.clone(),
        };
        pairs.map(request).collect()
    }
}
