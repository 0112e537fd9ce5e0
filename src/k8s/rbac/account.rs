//! What a ServiceAccount may do, and through which bindings and roles.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::rc::Rc;

use rayon::prelude::*;
use serde_json::{Value, json};

use super::access::ApiRequest;
use super::grant::{Grant, Grants};
use crate::engine::{Arrival, Group, Lookup, Stream, Viewpoint};
use crate::k8s::kinds;
use crate::k8s::selector::Selector;
use crate::k8s::view::{Binding, Metadata, ObjectReference, Role, Workload};
use crate::k8s::workload::WorkloadSummary;
use crate::model::{Body, Id, Kind, Object, Purpose};

/// Whom a binding names. A ServiceAccount is a user.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Subject {
    User(String),
    Group(String),
}

impl Subject {
    fn account(namespace: &str, name: &str) -> Self {
        Self::User(format!("system:serviceaccount:{namespace}:{name}"))
    }

    fn of(subject: ObjectReference, binding: &Object) -> Self {
        let name = subject.name().text();
        match (subject.kind().text(), subject.namespace().text()) {
            ("ServiceAccount", "") if binding.is(kinds::ROLE_BINDING) => Self::account(binding.namespace(), name),
            ("ServiceAccount", namespace) => Self::account(namespace, name),
            ("Group", _) => Self::Group(name.to_owned()),
            _ => Self::User(name.to_owned()),
        }
    }
}

pub struct Account {
    pub namespace: String,
    pub name: String,
    /// The users that bindings may know it as.
    users: Vec<Subject>,
    /// Through the bindings that name the account itself.
    pub direct: Grants,
    /// Through each group that it is in.
    of_groups: Vec<Rc<Grants>>,
}

impl Account {
    fn all_grants(&self) -> impl Iterator<Item = &Grants> {
        std::iter::once(&self.direct).chain(self.of_groups.iter().map(Rc::as_ref))
    }

    /// The rules that are known to apply in a namespace, or everywhere.
    pub fn rules_in<'a>(&'a self, namespace: Option<&'a str>) -> impl Iterator<Item = &'a Value> {
        self.all_grants().flat_map(move |grants| grants.rules_in(namespace))
    }

    pub fn may(&self, request: &ApiRequest) -> bool {
        self.all_grants().any(|grants| grants.allow(request))
    }

    pub fn is_bound(&self) -> bool {
        self.direct.iter().next().is_some()
    }

    /// The first whose role is not in the input.
    pub fn unknown_grant(&self) -> Option<&Grant> {
        self.all_grants().find_map(Grants::first_unknown)
    }
}

/// The namespace and name of a role. A ClusterRole's namespace is empty.
type RoleKey = (String, String);

/// Bindings by subject and by role.
#[derive(Default)]
pub struct Bindings {
    by_subject: HashMap<Subject, Group>,
    by_role: HashMap<RoleKey, Vec<Id>>,
    cluster_roles: Vec<Id>,
    aggregations: Vec<Selector>,
    /// How many of the stream's objects have been looked at.
    indexed: usize,
    /// Every account is in `system:authenticated`, so a group's grants are worked out once, not for each.
    group_grants: RefCell<HashMap<Subject, GroupGrants>>,
}

struct GroupGrants {
    grants: Rc<Grants>,
    /// That of the account which they were worked out for.
    viewpoint: Viewpoint,
    /// They hold for any account whose viewpoint is unique too, whatever its file.
    is_all_unique: bool,
}

impl GroupGrants {
    fn hold_for(&self, viewpoint: Viewpoint) -> bool {
        self.viewpoint == viewpoint || (self.is_all_unique && viewpoint.is_unique())
    }
}

fn names_a_role(binding: &Object) -> bool {
    Binding::of(binding).role_ref().kind().text() == kinds::ROLE.name
}

fn role_of(stream: &Stream, binding: &Object) -> Lookup {
    let kind = if names_a_role(binding) {
        kinds::ROLE
    } else {
        kinds::CLUSTER_ROLE
    };
    stream.find_near(binding, kind, Binding::of(binding).role_ref().name().text())
}

/// One for each name that the role is known by.
fn role_keys(role: &Object) -> BTreeSet<RoleKey> {
    let key = |(namespace, name): (&str, &str)| {
        let namespace = if role.is(kinds::ROLE) { namespace } else { "" };
        (namespace.to_owned(), name.to_owned())
    };
    role.identities().into_iter().map(key).collect()
}

fn aggregation(role: &Object) -> impl Iterator<Item = Selector> {
    Role::of(role).aggregation_selectors().map(Selector::from_api)
}

/// The name of a ServiceAccount, or of the one that a workload runs as.
pub fn account_name(owner: &Object) -> String {
    if owner.is(kinds::SERVICE_ACCOUNT) {
        return owner.name().to_owned();
    }
    let summary = WorkloadSummary::of(owner);
    if !summary.service_account_name.is_empty() {
        return summary.service_account_name.to_string();
    }
    match Workload::of(owner).pod().deprecated_service_account().text() {
        "" => "default".to_owned(),
        name => name.to_owned(),
    }
}

impl Bindings {
    /// Indexes the objects that have come since the last call.
    pub fn refresh(&mut self, stream: &Stream) {
        for object in stream
            .added_since(&mut self.indexed)
            .filter(|object| object.purpose == Purpose::Manifest)
        {
            if object.is(kinds::ROLE) || object.is(kinds::CLUSTER_ROLE) {
                self.add_role(&object);
            } else if object.is(kinds::ROLE_BINDING) || object.is(kinds::CLUSTER_ROLE_BINDING) {
                self.add_binding(stream, &object);
            }
        }
    }

    fn add_role(&mut self, role: &Object) {
        let is_awaited = || role_keys(role).iter().any(|key| self.by_role.contains_key(key));
        if !self.group_grants.borrow().is_empty() && (is_awaited() || self.is_aggregated_by_another(role)) {
            self.forget_group_grants();
        }
        if role.is(kinds::CLUSTER_ROLE) {
            self.aggregations.extend(aggregation(role));
            self.cluster_roles.push(role.id);
        }
    }

    fn add_binding(&mut self, stream: &Stream, binding: &Object) {
        let view = Binding::of(binding);
        let namespace = if names_a_role(binding) { binding.namespace() } else { "" };
        let role = (namespace.to_owned(), view.role_ref().name().text().to_owned());
        self.by_role.entry(role).or_default().push(binding.id);
        for subject in view.subjects() {
            let subject = Subject::of(subject, binding);
            self.group_grants.get_mut().remove(&subject);
            self.by_subject.entry(subject).or_default().insert(stream, binding);
        }
    }

    /// To be called after a change to a role that is not private to one account.
    pub fn forget_group_grants(&mut self) {
        self.group_grants.get_mut().clear();
    }

    /// The account of a workload, or a ServiceAccount itself.
    pub fn account(&self, stream: &Stream, owner: &Object) -> Account {
        let namespace = owner.namespace();
        let mut name = account_name(owner);
        let mut users = vec![Subject::account(namespace, &name)];
        let service_account = stream.find_near(owner, kinds::SERVICE_ACCOUNT, &name).found();
        if let Some(service_account) = &service_account {
            name = service_account.name().to_owned();
            let identities = service_account.identities();
            users = identities
                .iter()
                .map(|(namespace, name)| Subject::account(namespace, name))
                .collect();
            // A ClusterRoleBinding's subject may lack its namespace until kustomize fills in that of the ServiceAccount.
            users.extend(identities.iter().map(|(_, name)| Subject::account("", name)));
        }

        let mut seen = HashSet::new();
        let bindings = users.iter().flat_map(|user| self.of_subject(stream, owner, user));
        let bindings = bindings.filter(|binding| seen.insert(binding.id));
        let direct = Grants::new(bindings.map(|binding| self.grant(stream, owner, binding)).collect());

        let groups = [
            &format!("system:serviceaccounts:{namespace}"),
            "system:serviceaccounts",
            "system:authenticated",
        ];
        let of_groups = groups
            .map(|group| self.of_group(stream, owner, Subject::Group(group.to_owned())))
            .into();
        Account {
            namespace: namespace.to_owned(),
            name,
            users,
            direct,
            of_groups,
        }
    }

    fn of_subject<'a>(
        &'a self,
        stream: &'a Stream,
        owner: &'a Object,
        subject: &Subject,
    ) -> impl Iterator<Item = Object> + use<'a> {
        self.by_subject
            .get(subject)
            .into_iter()
            .flat_map(|bindings| bindings.related(stream, owner))
    }

    fn of_group(&self, stream: &Stream, owner: &Object, group: Subject) -> Rc<Grants> {
        let Some(all) = self.by_subject.get(&group) else {
            return Rc::default();
        };
        let viewpoint = Viewpoint::of(stream, owner);
        if let Some(known) = self.group_grants.borrow().get(&group)
            && known.hold_for(viewpoint)
        {
            return known.grants.clone();
        }
        let bindings: Vec<Object> = all.related(stream, owner).collect();
        let is_all_unique = viewpoint.is_unique()
            && bindings.len() == all.len()
            && bindings
                .iter()
                .all(|binding| Viewpoint::of(stream, binding).is_unique());
        let grants = bindings
            .into_iter()
            .map(|binding| self.grant(stream, owner, binding))
            .collect();
        let grants = Rc::new(Grants::new(grants));
        self.group_grants.borrow_mut().insert(
            group,
            GroupGrants {
                grants: grants.clone(),
                viewpoint,
                is_all_unique,
            },
        );
        grants
    }

    fn grant(&self, stream: &Stream, owner: &Object, binding: Object) -> Grant {
        // Of two equally near bindings of one name, either may be the one that counts.
        let role = if stream.resolves_to(owner, &binding) {
            role_of(stream, &binding)
        } else {
            Lookup::Ambiguous
        };
        let reference = Binding::of(&binding).role_ref();
        let is_admin =
            reference.kind().text() == kinds::CLUSTER_ROLE.name && reference.name().text() == "cluster-admin";
        let rules = match &role {
            Lookup::Found(role) => Some(self.rules(stream, role)),
            _ if is_admin => Some(vec![
                json!({"apiGroups": ["*"], "resources": ["*"], "verbs": ["*"]}),
                json!({"nonResourceURLs": ["*"], "verbs": ["*"]}),
            ]),
            _ => None,
        };
        Grant { binding, role, rules }
    }

    /// The controller manager overwrites an aggregated role's own rules with those of the roles that it selects.
    pub fn rules(&self, stream: &Stream, role: &Object) -> Vec<Value> {
        let mut rules = Vec::new();
        let mut pending = vec![role.clone()];
        let mut visited = HashSet::new();
        while let Some(role) = pending.pop() {
            if !visited.insert(role.id) {
                continue;
            }
            if !Role::of(&role).is_aggregated() {
                rules.extend_from_slice(Role::of(&role).rule_list().list());
            }
            for selector in aggregation(&role) {
                let is_part = |part: &Object| {
                    selector.matches(Metadata::of(part).labels().value()) && stream.are_related(&role, part)
                };
                pending.extend(
                    self.cluster_roles
                        .iter()
                        .filter_map(|&id| stream.get(id))
                        .filter(is_part),
                );
            }
        }
        rules
    }

    /// The bindings that refer to the role, or may.
    pub fn of_role<'a>(&'a self, stream: &'a Stream, role: &'a Object) -> impl Iterator<Item = Object> {
        let ids = role_keys(role)
            .into_iter()
            .filter_map(|key| self.by_role.get(&key))
            .flatten();
        ids.filter_map(|&id| stream.get(id))
            .filter(|binding| match role_of(stream, binding) {
                Lookup::Found(found) => found.id == role.id,
                Lookup::Ambiguous => true,
                Lookup::Missing => false,
            })
    }

    fn is_aggregated_by_another(&self, role: &Object) -> bool {
        if !role.is(kinds::CLUSTER_ROLE) {
            return false;
        }
        let labels = Metadata::of(role).labels();
        labels.keys().any(|key| key.contains("aggregate-to"))
            || self
                .aggregations
                .iter()
                .any(|selector| selector.matches(labels.value()))
    }

    /// Whether a rule added to the role would reach this account and nobody else.
    pub fn is_private(&self, stream: &Stream, role: &Object, account: &Account) -> bool {
        // The roles that come with Kubernetes have holders that no input shows.
        let is_built_in = Metadata::of(role).labels().get("kubernetes.io/bootstrapping").text() == "rbac-defaults";
        if is_built_in || Role::of(role).is_aggregated() || self.is_aggregated_by_another(role) {
            return false;
        }
        self.of_role(stream, role).all(|binding| {
            Binding::of(&binding)
                .subjects()
                .all(|subject| account.users.contains(&Subject::of(subject, &binding)))
        })
    }
}

/// The namespace of objects that state none. Helm leaves it off a ServiceAccount but has to write it in the
/// binding's subject, so if all such subjects agree, that is the one.
pub fn infer_namespace(objects: &[Arrival]) -> Option<String> {
    let of_kinds = |kinds: &'static [Kind]| {
        let whole = objects
            .par_iter()
            .filter(|object| object.purpose != Purpose::Instruction);
        whole
            .map(|object| &object.body)
            .filter(move |body| kinds.iter().any(|kind| kind.name == body.header.kind()))
    };
    let subjects: HashSet<(String, String)> = of_kinds(&[kinds::ROLE_BINDING, kinds::CLUSTER_ROLE_BINDING])
        .flat_map_iter(bound_accounts)
        .collect();
    if subjects.is_empty() {
        return None;
    }
    let accounts_in = |namespaces: &HashSet<&str>| -> HashSet<(String, String)> {
        let holders = of_kinds(&[kinds::SERVICE_ACCOUNT, kinds::DEPLOYMENT, kinds::DAEMON_SET]);
        holders
            .filter(|body| namespaces.contains(body.header.namespace()))
            .map(held_account)
            .collect()
    };
    let unplaced = accounts_in(&HashSet::from([""]));
    let mut fitting: Vec<_> = subjects
        .iter()
        .filter(|(_, name)| unplaced.contains(&(String::new(), name.clone())))
        .collect();
    let placed = accounts_in(&fitting.iter().map(|(namespace, _)| namespace.as_str()).collect());
    fitting.retain(|subject| !placed.contains(*subject));
    let namespaces: BTreeSet<&String> = fitting.iter().map(|(namespace, _)| namespace).collect();
    namespaces
        .first()
        .filter(|_| namespaces.len() == 1)
        .map(|&namespace| namespace.clone())
}

/// The namespace and name of each service account that a binding names with a namespace.
fn bound_accounts(binding: &Body) -> Vec<(String, String)> {
    let binding = binding.peek();
    let accounts = Binding::new(&binding)
        .subjects()
        .filter(|one| one.kind().text() == kinds::SERVICE_ACCOUNT.name);
    let named = accounts.map(|account| (account.namespace().text().to_owned(), account.name().text().to_owned()));
    named.filter(|(namespace, _)| !namespace.is_empty()).collect()
}

/// The stated namespace and the name of a service account, or of the one that a workload runs as.
fn held_account(holder: &Body) -> (String, String) {
    let name = if holder.header.kind() == kinds::SERVICE_ACCOUNT.name {
        holder.header.name().to_owned()
    } else {
        holder.summary(WorkloadSummary::new).service_account_name.to_string()
    };
    (holder.header.namespace().to_owned(), name)
}
