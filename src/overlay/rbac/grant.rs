//! Puts new rules where they reach the one they are meant for and nobody else.

use std::cmp::Reverse;

use serde_json::{Value, json};

use crate::engine::{Context, Edit, Lookup, Side};
use crate::k8s::kinds;
use crate::k8s::rbac::access;
use crate::k8s::rbac::account::{Account, Bindings};
use crate::k8s::view::{Binding, PolicyRule, Role};
use crate::model::{Finding, Kind, Object, Path, code};

const API_GROUP: &str = "rbac.authorization.k8s.io";
const API_VERSION: &str = "rbac.authorization.k8s.io/v1";

pub struct ScopedRules {
    /// None for the whole cluster.
    pub namespace: Option<String>,
    pub rules: Vec<Value>,
}

enum RuleHome {
    Role(Object),
    Dedicated {
        role: Value,
        binding: Value,
        beside: Object,
    },
}

/// Adds all the rules in one fix. `lead_in` starts the reason: "Traefik 3.1.7 needs".
pub fn to_account(
    cx: &mut Context,
    bindings: &Bindings,
    account: &Account,
    owner: &Object,
    rules: &[ScopedRules],
    lead_in: &str,
) {
    let mut planned = Vec::new();
    for ScopedRules { namespace, rules } in rules {
        match destination(cx, bindings, account, owner, namespace.as_deref(), rules) {
            Ok(destination) => planned.push((destination, rules, format!("{lead_in} {}", access::describe(rules)))),
            Err(finding) => return cx.report(finding),
        }
    }
    cx.fix(lead_in, |edit| {
        for (destination, rules, reason) in planned {
            match destination {
                RuleHome::Role(role) => {
                    edit.draft(&role)
                        .because(reason)
                        .list(Role::of(&role).rule_list())?
                        .extend_from_slice(rules);
                }
                RuleHome::Dedicated { role, binding, beside } => {
                    let why_new = format!("binds the new role to ServiceAccount {} alone", account.name);
                    edit.add(role, Side::After, &beside, Some(reason));
                    edit.add(binding, Side::After, &beside, Some(why_new));
                }
            }
        }
        Ok(())
    });
}

fn destination(
    cx: &Context,
    bindings: &Bindings,
    account: &Account,
    owner: &Object,
    namespace: Option<&str>,
    rules: &[Value],
) -> Result<RuleHome, Finding> {
    let (role_kind, binding_kind) = if namespace.is_some() {
        (kinds::ROLE, kinds::ROLE_BINDING)
    } else {
        (kinds::CLUSTER_ROLE, kinds::CLUSTER_ROLE_BINDING)
    };
    let in_scope = || account.direct.iter().filter(|grant| grant.namespace() == namespace);
    // Helm deletes a hook's objects, or never applies them again.
    let lasts = |object: &Object| object.annotation("helm.sh/hook").is_none();
    let is_open = |role: &Object| role.is(role_kind) && lasts(role) && cx.may_edit(role);
    let private_roles = in_scope()
        .filter(|grant| lasts(&grant.binding))
        .filter_map(|grant| match &grant.role {
            Lookup::Found(role) if is_open(role) && bindings.is_private(cx.stream, role, account) => Some(role),
            _ => None,
        });
    // The longest is the controller's main role, as opposed to one for a pod security policy or a lock.
    if let Some(role) = private_roles.min_by_key(|role| Reverse(Role::of(role).rule_list().list().len())) {
        return Ok(RuleHome::Role(role.clone()));
    }

    let knows_home = cx.stream.knows_namespace_of(owner);
    let is_home = namespace == Some(&account.namespace);
    if !knows_home && !is_home {
        let message = format!(
            "its account lacks {}, and a binding for that must name its namespace",
            access::describe(rules)
        );
        return Err(owner
            .finding(code::RBAC_CANNOT_ADD, Path::default(), message)
            .help("give the namespace with -n"));
    }
    let stem = if is_home {
        account.name.clone()
    } else {
        format!("{}-{}", account.namespace, account.name)
    };
    let name = free_name(
        cx,
        owner,
        &stem,
        namespace.unwrap_or_default(),
        [role_kind, binding_kind],
    );
    let stated = namespace.filter(|_| !is_home || !owner.stated_namespace().is_empty());
    let mut subject = json!({"kind": "ServiceAccount", "name": account.name});
    if knows_home {
        subject["namespace"] = account.namespace.as_str().into();
    }
    let beside = in_scope().chain(account.direct.iter()).next();
    Ok(RuleHome::Dedicated {
        role: role(role_kind.name, &name, stated, rules),
        binding: binding(
            binding_kind.name,
            &name,
            stated,
            role_ref(role_kind, &name),
            json!([subject]),
        ),
        beside: beside.map_or(owner, |grant| &grant.binding).clone(),
    })
}

/// Whether the name is one that lbfix gives.
pub fn is_dedicated(object: &Object) -> bool {
    object.name().contains("-lbfix")
}

fn free_name(cx: &Context, near: &Object, stem: &str, namespace: &str, kinds: [Kind; 2]) -> String {
    let is_free = |name: &String| {
        kinds
            .iter()
            .all(|&kind| matches!(cx.stream.find(near, kind, namespace, name), Lookup::Missing))
    };
    let numbered = (2..).map(|number| format!("{stem}-lbfix-{number}"));
    std::iter::once(format!("{stem}-lbfix"))
        .chain(numbered)
        .find(is_free)
        .unwrap_or_default()
}

fn header(kind: &str, name: &str, namespace: Option<&str>) -> Value {
    let metadata = namespace.map_or_else(
        || json!({"name": name}),
        |namespace| json!({"name": name, "namespace": namespace}),
    );
    json!({"apiVersion": API_VERSION, "kind": kind, "metadata": metadata})
}

fn role(kind: &str, name: &str, namespace: Option<&str>, rules: &[Value]) -> Value {
    let mut role = header(kind, name, namespace);
    role["rules"] = rules.into();
    role
}

fn role_ref(kind: Kind, name: &str) -> Value {
    json!({"apiGroup": API_GROUP, "kind": kind.name, "name": name})
}

fn binding(kind: &str, name: &str, namespace: Option<&str>, role_ref: Value, subjects: Value) -> Value {
    let mut binding = header(kind, name, namespace);
    binding["roleRef"] = role_ref;
    binding["subjects"] = subjects;
    binding
}

/// Adds the given rules that a role lacks. Those of an aggregated role would be overwritten,
/// so it gets a companion that is bound to the same subjects, or else one that it aggregates.
pub fn to_role(cx: &mut Context, bindings: &Bindings, target: &Object, given: &[Value]) {
    let name = format!("{}-lbfix", target.name());
    let companion = cx
        .stream
        .find_near(target, kinds::CLUSTER_ROLE, &name)
        .found()
        .filter(|_| Role::of(target).is_aggregated());
    let present: Vec<Value> = companion
        .iter()
        .chain([target])
        .flat_map(|role| bindings.rules(cx.stream, role))
        .collect();
    let present: Vec<&Value> = present.iter().collect();
    let missing: Vec<Value> = given
        .iter()
        .filter(|rule| !access::covers(&present, rule))
        .cloned()
        .collect();
    if missing.is_empty() {
        return;
    }
    cx.fix(&format!("the config grants {}", access::describe(&missing)), |edit| {
        if target.is(kinds::ROLE)
            && missing
                .iter()
                .any(|rule| PolicyRule::new(rule).non_resource_urls().is_present())
        {
            let finding = target.finding(
                code::INVALID_RESULT,
                Role::of(target).rule_list(),
                "a Role cannot grant nonResourceURLs",
            );
            return Err(finding.help("aim that rule at a ClusterRole"));
        }
        if companion.is_some() || !Role::of(target).is_aggregated() {
            let role = companion.as_ref().unwrap_or(target);
            edit.draft(role).list(Role::of(role).rule_list())?.extend(missing);
            return Ok(());
        }
        add_companion(edit, bindings, target, &name, &missing)
    });
}

fn add_companion(
    edit: &mut Edit,
    bindings: &Bindings,
    target: &Object,
    name: &str,
    rules: &[Value],
) -> Result<(), Finding> {
    let mut companion = role(kinds::CLUSTER_ROLE.name, name, None, rules);
    let existing: Vec<Object> = bindings.of_role(edit.stream, target).collect();
    if existing.is_empty() {
        companion["metadata"]["labels"] = aggregated_labels(target)?.clone();
    }
    edit.add(companion, Side::After, target, None);
    for old in existing {
        let namespace = Some(old.stated_namespace()).filter(|namespace| !namespace.is_empty());
        let own_name = format!("{}-lbfix", old.name());
        let subjects = Binding::of(&old).subject_list().value().clone();
        let new = binding(
            old.kind(),
            &own_name,
            namespace,
            role_ref(kinds::CLUSTER_ROLE, name),
            subjects,
        );
        edit.add(
            new,
            Side::After,
            &old,
            Some(format!("binds {name} to the subjects of the aggregated role")),
        );
    }
    Ok(())
}

/// Labels that make a role part of this aggregated one.
fn aggregated_labels(role: &Object) -> Result<&Value, Finding> {
    let view = Role::of(role);
    for selector in view.aggregation_selectors() {
        if selector.match_labels().is_present() && selector.match_expressions().next().is_none() {
            return Ok(selector.match_labels().value());
        }
    }
    let message = "its rules are aggregated, and it has neither bindings in the input nor plain labels to select by";
    let finding = role.finding(code::RBAC_CANNOT_ADD, view.aggregation_rule(), message);
    Err(finding.help("aim the entry at a role that it selects"))
}
