//! RBAC rules, judged as the API server judges them.

use serde_json::{Value, json};

use crate::k8s::view::{Field, PolicyRule};
use crate::wording::listed;

/// One call to the API server.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct ApiRequest {
    /// None for all namespaces, and for a resource that has none.
    pub namespace: Option<String>,
    pub group: String,
    pub resource: String,
    pub name: Option<String>,
    pub verb: String,
}

impl ApiRequest {
    pub fn is_allowed_by(&self, rule: &Value) -> bool {
        let rule = PolicyRule::new(rule);
        has(rule.verbs(), &self.verb)
            && has(rule.api_groups(), &self.group)
            && self.is_among_resources(rule)
            && self.is_among_names(rule)
    }

    fn is_among_resources(&self, rule: PolicyRule) -> bool {
        let subresource = self.resource.split_once('/').map(|(_, subresource)| subresource);
        has(rule.resources(), &self.resource)
            || subresource.is_some_and(|subresource| has(rule.resources(), &format!("*/{subresource}")))
    }

    /// A create, or a list of a collection, carries no name, so a rule with names never allows it.
    fn is_among_names(&self, rule: PolicyRule) -> bool {
        let names = rule.resource_names();
        names.list().is_empty() || names.texts().any(|name| Some(name) == self.name.as_deref())
    }
}

fn has(list: Field, wanted: &str) -> bool {
    list.texts().any(|given| given == wanted || given == "*")
}

fn allows_url(rule: &Value, verb: &str, url: &str) -> bool {
    let rule = PolicyRule::new(rule);
    let fits = |given: &str| given == url || given.strip_suffix('*').is_some_and(|prefix| url.starts_with(prefix));
    has(rule.verbs(), verb) && rule.non_resource_urls().texts().any(fits)
}

/// Whether the rules allow all that `wanted` allows.
pub fn covers(rules: &[&Value], wanted: &Value) -> bool {
    let wanted = PolicyRule::new(wanted);
    let covers_url = |verb: &str, url: &str| rules.iter().any(|rule| allows_url(rule, verb, url));
    wanted.verbs().texts().all(|verb| {
        wanted.non_resource_urls().texts().all(|url| covers_url(verb, url)) && covers_resources(rules, wanted, verb)
    })
}

fn covers_resources(rules: &[&Value], wanted: PolicyRule, verb: &str) -> bool {
    let mut names: Vec<Option<&str>> = wanted.resource_names().texts().map(Some).collect();
    if names.is_empty() {
        names.push(None);
    }
    for group in wanted.api_groups().texts() {
        for resource in wanted.resources().texts() {
            for name in &names {
                let request = ApiRequest {
                    namespace: None,
                    group: group.to_owned(),
                    resource: resource.to_owned(),
                    name: name.map(str::to_owned),
                    verb: verb.to_owned(),
                };
                if !rules.iter().any(|rule| request.is_allowed_by(rule)) {
                    return false;
                }
            }
        }
    }
    true
}

/// Few rules that allow these requests and nothing else. Their namespaces are the caller's concern.
pub fn rules_for<'a>(requests: impl IntoIterator<Item = &'a ApiRequest>) -> Vec<Value> {
    let rules = requests.into_iter().map(NewRule::allowing).collect();
    let rules = merge_on(rules, |rule| &mut rule.verbs);
    let rules = merge_on(rules, |rule| &mut rule.names);
    let rules = merge_on(rules, |rule| &mut rule.resources);
    rules.iter().map(NewRule::to_value).collect()
}

#[derive(PartialEq)]
struct NewRule<'a> {
    group: &'a str,
    resources: Vec<&'a str>,
    /// Not the same as `names` being empty while that list is set aside for a merge.
    is_for_any_name: bool,
    names: Vec<&'a str>,
    verbs: Vec<&'a str>,
}

impl<'a> NewRule<'a> {
    fn allowing(request: &'a ApiRequest) -> Self {
        Self {
            group: &request.group,
            resources: vec![&request.resource],
            is_for_any_name: request.name.is_none(),
            names: request.name.as_deref().into_iter().collect(),
            verbs: vec![&request.verb],
        }
    }

    fn to_value(&self) -> Value {
        if self.is_for_any_name {
            return json!({"apiGroups": [self.group], "resources": self.resources, "verbs": self.verbs});
        }
        json!({"apiGroups": [self.group], "resources": self.resources, "resourceNames": self.names, "verbs": self.verbs})
    }
}

/// Joins the rules that differ only in this list, which allows nothing new.
fn merge_on<'a>(
    rules: Vec<NewRule<'a>>,
    list_of: for<'r> fn(&'r mut NewRule<'a>) -> &'r mut Vec<&'a str>,
) -> Vec<NewRule<'a>> {
    // Each rule without the list, and what the list will be.
    let mut merged: Vec<(NewRule, Vec<&str>)> = Vec::new();
    for mut rule in rules {
        let mut items = std::mem::take(list_of(&mut rule));
        match merged.iter_mut().find(|(other, _)| *other == rule) {
            Some((_, list)) => {
                items.retain(|item| !list.contains(item));
                list.extend(items);
            }
            None => merged.push((rule, items)),
        }
    }
    let restore = |(mut rule, list)| {
        *list_of(&mut rule) = list;
        rule
    };
    merged.into_iter().map(restore).collect()
}

/// Rules in a few words: `list/watch endpointslices (discovery.k8s.io); get configmaps named lock`.
pub fn describe(rules: &[Value]) -> String {
    let parts: Vec<String> = rules.iter().map(|rule| describe_one(PolicyRule::new(rule))).collect();
    parts.join("; ")
}

fn describe_one(rule: PolicyRule) -> String {
    let verbs: Vec<&str> = rule.verbs().texts().collect();
    let resources = listed(rule.resources().texts().chain(rule.non_resource_urls().texts()));
    let mut text = format!("{} {resources}", verbs.join("/"));
    let groups: Vec<&str> = rule.api_groups().texts().filter(|group| !group.is_empty()).collect();
    if !groups.is_empty() {
        text += &format!(" ({})", groups.join(", "));
    }
    let names = listed(rule.resource_names().texts());
    if !names.is_empty() {
        text += &format!(" named {names}");
    }
    text
}
