//! What a ServiceAccount may do, and through which bindings and roles.

use std::collections::{BTreeSet, HashMap, HashSet};

use rayon::prelude::*;
use serde_json::{Value, json};

use super::access::Request;
use super::selector::Selector;
use super::{kinds, workload};
use crate::model::{Arrival, Body, Fields, Group, Id, Lookup, Object, Standing, Stream};

const ACCOUNT_USER: &str = "system:serviceaccount:";

/// Bindings by subject and by role.
#[derive(Default)]
pub struct Bindings {
    by_subject: HashMap<(&'static str, String), Group>,
    /// By namespace and name; a ClusterRole's namespace is empty.
    by_role: HashMap<(String, String), Vec<Id>>,
    cluster_roles: Vec<Id>,
    aggregations: Vec<Selector>,
    indexed: usize,
}

pub struct Account {
    pub namespace: String,
    pub name: String,
    /// The user names that bindings may know it by.
    users: Vec<String>,
    pub grants: Vec<Grant>,
}

/// One binding of an account.
pub struct Grant {
    pub binding: Object,
    pub role: Lookup,
    /// None if the role is not in the input, so that they are unknown.
    pub rules: Option<Vec<Value>>,
    /// Names the account itself, and not a group that it is in.
    pub is_direct: bool,
}

impl Grant {
    /// None for the whole cluster.
    pub fn namespace(&self) -> Option<&str> {
        self.binding.is(kinds::ROLE_BINDING).then(|| self.binding.namespace())
    }
}

impl Account {
    /// The rules that are known to apply in a namespace, or everywhere.
    pub fn rules_in<'a>(&'a self, namespace: Option<&'a str>) -> impl Iterator<Item = &'a Value> {
        let grants =
            self.grants.iter().filter(move |grant| grant.namespace().is_none() || grant.namespace() == namespace);
        grants.flat_map(|grant| grant.rules.iter().flatten())
    }

    pub fn may(&self, request: &Request) -> bool {
        self.rules_in(request.namespace.as_deref()).any(|rule| request.is_allowed_by(rule))
    }

    pub fn is_bound(&self) -> bool {
        self.grants.iter().any(|grant| grant.is_direct)
    }

    pub fn unknown_grant(&self) -> Option<&Grant> {
        self.grants.iter().find(|grant| grant.rules.is_none())
    }
}

fn subject_key(subject: &Value, binding: &Object) -> (&'static str, String) {
    let name = subject["name"].text();
    match (subject["kind"].text(), subject["namespace"].text()) {
        ("ServiceAccount", "") if binding.is(kinds::ROLE_BINDING) => {
            ("User", format!("{ACCOUNT_USER}{}:{name}", binding.namespace()))
        }
        ("ServiceAccount", namespace) => ("User", format!("{ACCOUNT_USER}{namespace}:{name}")),
        ("Group", _) => ("Group", name.to_owned()),
        _ => ("User", name.to_owned()),
    }
}

pub fn role_of(stream: &Stream, binding: &Object) -> Lookup {
    let reference = &binding["roleRef"];
    let kind = if reference["kind"] == "Role" { kinds::ROLE } else { kinds::CLUSTER_ROLE };
    stream.find_near(binding, kind, reference["name"].text())
}

fn aggregation(role: &Object) -> impl Iterator<Item = Selector> {
    role["aggregationRule"]["clusterRoleSelectors"].items().iter().map(Selector::from_api)
}

pub fn is_aggregated(role: &Object) -> bool {
    !role["aggregationRule"].is_null()
}

impl Bindings {
    /// Indexes the objects that have come since the last call.
    pub fn refresh(&mut self, stream: &Stream) {
        for object in stream.added_since(&mut self.indexed).filter(|object| object.standing == Standing::Manifest) {
            if object.is(kinds::CLUSTER_ROLE) {
                self.aggregations.extend(aggregation(&object));
                self.cluster_roles.push(object.id);
            } else if object.is(kinds::ROLE_BINDING) || object.is(kinds::CLUSTER_ROLE_BINDING) {
                let role = &object["roleRef"];
                let namespace = if role["kind"] == "Role" { object.namespace() } else { "" };
                self.by_role.entry((namespace.to_owned(), role["name"].text().to_owned())).or_default().push(object.id);
                for subject in object["subjects"].items() {
                    self.by_subject.entry(subject_key(subject, &object)).or_default().insert(stream, &object);
                }
            }
        }
    }

    /// The account of a workload, or a ServiceAccount itself.
    pub fn account(&self, stream: &Stream, owner: &Object) -> Account {
        let pod = workload::pod(owner);
        let stated =
            [&pod["serviceAccountName"], &pod["serviceAccount"]].into_iter().map(Value::text).find(|n| !n.is_empty());
        let name = if owner.is(kinds::SERVICE_ACCOUNT) { owner.name() } else { stated.unwrap_or("default") };
        let object = stream.find_near(owner, kinds::SERVICE_ACCOUNT, name).found();
        let identities = object.as_ref().map_or_else(|| vec![(owner.namespace(), name)], Object::identities);
        // A ClusterRoleBinding's subject may lack its namespace until kustomize fills in that of the ServiceAccount.
        let unplaced = identities.iter().filter(|_| object.is_some()).map(|&(_, name)| ("", name));
        let user = |(namespace, name)| format!("{ACCOUNT_USER}{namespace}:{name}");
        let users: Vec<String> = identities.iter().copied().chain(unplaced).map(user).collect();
        let groups = [
            format!("system:serviceaccounts:{}", owner.namespace()),
            "system:serviceaccounts".into(),
            "system:authenticated".into(),
        ];

        let mut seen = HashSet::new();
        let mut grants = Vec::new();
        for key in users.iter().map(|user| ("User", user.clone())).chain(groups.map(|group| ("Group", group))) {
            let bindings = self.by_subject.get(&key).into_iter().flat_map(|group| group.related(stream, owner));
            let bindings = bindings.filter(|binding| seen.insert(binding.id));
            grants.extend(bindings.map(|binding| self.grant(stream, owner, binding, key.0 == "User")));
        }
        Account { namespace: owner.namespace().to_owned(), name: identities[0].1.to_owned(), users, grants }
    }

    fn grant(&self, stream: &Stream, owner: &Object, binding: Object, is_direct: bool) -> Grant {
        // Of two equally near bindings of one name, either may be the one that counts.
        let role = if stream.resolves_to(owner, &binding) { role_of(stream, &binding) } else { Lookup::Ambiguous };
        let reference = &binding["roleRef"];
        let rules = match &role {
            Lookup::Found(role) => Some(self.rules(stream, role)),
            _ if reference["kind"] == "ClusterRole" && reference["name"] == "cluster-admin" => Some(vec![
                json!({"apiGroups": ["*"], "resources": ["*"], "verbs": ["*"]}),
                json!({"nonResourceURLs": ["*"], "verbs": ["*"]}),
            ]),
            _ => None,
        };
        Grant { binding, role, rules, is_direct }
    }

    /// The controller manager overwrites an aggregated role's own rules with those of the roles that it selects.
    pub fn rules(&self, stream: &Stream, role: &Object) -> Vec<Value> {
        let (mut rules, mut pending, mut visited) = (Vec::new(), vec![role.clone()], HashSet::new());
        while let Some(role) = pending.pop() {
            if !visited.insert(role.id) {
                continue;
            }
            if !is_aggregated(&role) {
                rules.extend_from_slice(role["rules"].items());
            }
            for selector in aggregation(&role) {
                let is_part =
                    |part: &Object| selector.matches(&part["metadata"]["labels"]) && stream.are_related(&role, part);
                pending.extend(self.cluster_roles.iter().filter_map(|&id| stream.get(id)).filter(is_part));
            }
        }
        rules
    }

    /// The bindings that refer to the role, or may.
    pub fn of_role<'a>(&'a self, stream: &'a Stream, role: &'a Object) -> impl Iterator<Item = Object> {
        let key = |(namespace, name): (&str, &str)| {
            (if role.is(kinds::ROLE) { namespace } else { "" }.to_owned(), name.to_owned())
        };
        let keys: BTreeSet<(String, String)> = role.identities().into_iter().map(key).collect();
        let named =
            keys.into_iter().filter_map(|key| self.by_role.get(&key)).flatten().filter_map(|&id| stream.get(id));
        named.filter(|binding| match role_of(stream, binding) {
            Lookup::Found(found) => found.id == role.id,
            lookup => matches!(lookup, Lookup::Ambiguous),
        })
    }

    /// Whether a rule added to the role would reach this account and nobody else.
    pub fn is_private(&self, stream: &Stream, role: &Object, account: &Account) -> bool {
        let labels = &role["metadata"]["labels"];
        let feeds_another = role.is(kinds::CLUSTER_ROLE)
            && (labels.fields().any(|(key, _)| key.contains("aggregate-to"))
                || self.aggregations.iter().any(|s| s.matches(labels)));
        // The roles that come with Kubernetes have holders that no input shows.
        let is_built_in = labels["kubernetes.io/bootstrapping"] == "rbac-defaults";
        let is_only_its = |binding: Object| {
            binding["subjects"].items().iter().all(|subject| account.users.contains(&subject_key(subject, &binding).1))
        };
        !is_aggregated(role) && !feeds_another && !is_built_in && self.of_role(stream, role).all(is_only_its)
    }
}

/// The namespace of objects that state none. Helm leaves it off a ServiceAccount but has to write it in the
/// binding's subject, so if all such subjects agree, that is the one.
pub fn infer_namespace(objects: &[Arrival]) -> Option<String> {
    let of_kinds = |kinds: &'static [&str]| {
        let whole = objects.par_iter().filter(|object| object.standing != Standing::Instruction);
        whole.map(|object| &object.body).filter(move |body| kinds.contains(&&*body.header.kind))
    };
    let subjects: HashSet<(String, String)> =
        of_kinds(&["RoleBinding", "ClusterRoleBinding"]).flat_map_iter(bound_accounts).collect();
    if subjects.is_empty() {
        return None;
    }
    let accounts_in = |namespaces: &HashSet<&str>| -> HashSet<(String, String)> {
        let holders = of_kinds(&["ServiceAccount", "Deployment", "DaemonSet"]);
        holders.filter(|body| namespaces.contains(&*body.header.namespace)).map(held_account).collect()
    };
    let unplaced = accounts_in(&HashSet::from([""]));
    let mut fitting: Vec<_> =
        subjects.iter().filter(|(_, name)| unplaced.contains(&(String::new(), name.clone()))).collect();
    let placed = accounts_in(&fitting.iter().map(|(namespace, _)| namespace.as_str()).collect());
    fitting.retain(|subject| !placed.contains(*subject));
    let namespaces: BTreeSet<&String> = fitting.iter().map(|(namespace, _)| namespace).collect();
    namespaces.first().filter(|_| namespaces.len() == 1).map(|&namespace| namespace.clone())
}

/// The namespace and name of each service account that a binding names with a namespace.
fn bound_accounts(binding: &Body) -> Vec<(String, String)> {
    let binding = binding.peek();
    let accounts = binding["subjects"].items().iter().filter(|subject| subject["kind"] == "ServiceAccount");
    let named = accounts.map(|subject| (subject["namespace"].text().to_owned(), subject["name"].text().to_owned()));
    named.filter(|(namespace, _)| !namespace.is_empty()).collect()
}

/// The stated namespace and the name of a service account, or of the one that a workload runs as.
fn held_account(holder: &Body) -> (String, String) {
    let name = match &*holder.header.kind {
        "ServiceAccount" => holder.header.name.to_string(),
        _ => holder.peek()["spec"]["template"]["spec"]["serviceAccountName"].text().to_owned(),
    };
    (holder.header.namespace.to_string(), name)
}
