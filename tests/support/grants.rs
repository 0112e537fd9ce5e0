//! The lines of a `grants.txt`, and a model of Kubernetes' RBAC authorizer that answers them.

use serde_json::Value;

use super::object::{items, kind, name, namespace, text};

const CLUSTER_SCOPED: [&str; 3] = ["nodes", "ingressclasses", "customresourcedefinitions"];

/// One request, and whether it must be allowed.
pub struct Grant<'a> {
    pub line: &'a str,
    pub must_allow: bool,
    /// The account's namespace.
    pub home: &'a str,
    pub account: &'a str,
    pub verb: &'a str,
    pub group: &'a str,
    /// With its subresource, as in `ingresses/status`.
    pub resource: &'a str,
    pub name: Option<&'a str>,
    /// None for the whole cluster.
    pub namespace: Option<&'a str>,
}

pub fn parse(text: &str) -> Vec<Grant<'_>> {
    let lines = text
        .lines()
        .map(|line| line.split('#').next().unwrap_or_default().trim());
    lines.filter(|line| !line.is_empty()).map(Grant::parse).collect()
}

impl<'a> Grant<'a> {
    fn parse(line: &'a str) -> Self {
        let words: Vec<_> = line.split_whitespace().collect();
        let [sign @ ("+" | "-"), account, verb, group, resource, ref rest @ ..] = words[..] else {
            panic!("not a grant: {line}");
        };
        let (home, account) = account
            .split_once('/')
            .unwrap_or_else(|| panic!("no NAMESPACE/ACCOUNT in: {line}"));
        let scope = rest.iter().find_map(|word| word.strip_prefix('@')).unwrap_or(home);
        Self {
            line,
            must_allow: sign == "+",
            home,
            account,
            verb,
            group: if group == "core" { "" } else { group },
            resource,
            name: rest.iter().copied().find(|word| !word.starts_with('@')),
            namespace: (scope != "*" && !CLUSTER_SCOPED.contains(&resource)).then_some(scope),
        }
    }

    pub fn user(&self) -> String {
        format!("system:serviceaccount:{}:{}", self.home, self.account)
    }

    pub fn groups(&self) -> [String; 3] {
        [
            "system:authenticated".into(),
            "system:serviceaccounts".into(),
            format!("system:serviceaccounts:{}", self.home),
        ]
    }

    /// Objects that state no namespace are taken to be in the account's.
    pub fn is_allowed_by(&self, objects: &[Value]) -> bool {
        let applies = |object: &&Value| {
            kind(object).starts_with("Cluster") || Some(namespace(object).unwrap_or(self.home)) == self.namespace
        };
        let bindings = objects
            .iter()
            .filter(|object| matches!(kind(object), "RoleBinding" | "ClusterRoleBinding"));
        let references = bindings
            .filter(applies)
            .filter(|binding| self.is_bound_by(binding))
            .map(|b| &b["roleRef"]);
        let mut roles = references.flat_map(|reference| {
            let is_named = |role: &&Value| (kind(role), name(role)) == (kind(reference), text(&reference["name"]));
            objects.iter().filter(is_named).filter(applies)
        });
        roles.any(|role| rules(role, objects).into_iter().any(|rule| self.matches(rule)))
    }

    fn is_bound_by(&self, binding: &Value) -> bool {
        let implied = (kind(binding) == "RoleBinding").then(|| namespace(binding).unwrap_or(self.home));
        items(&binding["subjects"])
            .iter()
            .any(|subject| match (kind(subject), text(&subject["name"])) {
                ("ServiceAccount", name) => {
                    name == self.account && subject["namespace"].as_str().or(implied) == Some(self.home)
                }
                ("User", name) => name == self.user(),
                ("Group", name) => self.groups().iter().any(|group| group == name),
                _ => false,
            })
    }

    fn matches(&self, rule: &Value) -> bool {
        let lists = |key: &str, wanted: &str| items(&rule[key]).iter().any(|item| item == wanted);
        let covers = |key: &str, wanted: &str| lists(key, wanted) || lists(key, "*");
        let any_parent = self
            .resource
            .split_once('/')
            .map(|(_, subresource)| format!("*/{subresource}"));
        covers("verbs", self.verb)
            && covers("apiGroups", self.group)
            && (covers("resources", self.resource) || any_parent.is_some_and(|wanted| lists("resources", &wanted)))
            && (items(&rule["resourceNames"]).is_empty() || self.name.is_some_and(|name| lists("resourceNames", name)))
    }
}

/// An aggregated role's own rules do not count: the controller overwrites them.
pub fn rules<'a>(role: &'a Value, objects: &'a [Value]) -> Vec<&'a Value> {
    let Some(selectors) = role["aggregationRule"]["clusterRoleSelectors"].as_array() else {
        return items(&role["rules"]).iter().collect();
    };
    let parts = objects
        .iter()
        .filter(|part| kind(part) == "ClusterRole" && *part != role);
    let selected = parts.filter(|part| {
        selectors
            .iter()
            .any(|selector| selects(selector, &part["metadata"]["labels"]))
    });
    selected.flat_map(|part| rules(part, objects)).collect()
}

fn selects(selector: &Value, labels: &Value) -> bool {
    let holds = |term: &Value| {
        let label = &labels[text(&term["key"])];
        let found = if items(&term["values"]).is_empty() {
            !label.is_null()
        } else {
            items(&term["values"]).contains(label)
        };
        found == matches!(text(&term["operator"]), "In" | "Exists")
    };
    selector["matchLabels"]
        .as_object()
        .into_iter()
        .flatten()
        .all(|(key, value)| labels[key] == *value)
        && items(&selector["matchExpressions"]).iter().all(holds)
}
