//! How findings speak of an account and the access that it lacks.

use super::grant::ScopedRules;
use crate::engine::Lookup;
use crate::k8s::kinds;
use crate::k8s::rbac::access;
use crate::k8s::rbac::account::Account;
use crate::k8s::view::{Binding, Workload};
use crate::model::{Finding, Object, Path, code};

pub fn account_field(owner: &Object) -> Path {
    if owner.is(kinds::SERVICE_ACCOUNT) {
        return "metadata.name".into();
    }
    Workload::of(owner).pod().service_account_name().path()
}

/// Why the input does not show what the account has, if it does not.
/// `lead_in` goes before the rules: "Traefik 3.1.7 needs".
pub fn unbound(account: &Account, owner: &Object, lead_in: &str, missing: &[ScopedRules]) -> Option<Finding> {
    let finding = |code, problem: &str| {
        let message = format!(
            "ServiceAccount {} {problem}, so nothing was added; {lead_in} {}",
            account.name,
            describe(missing)
        );
        owner.finding(code, account_field(owner), message)
    };
    if let Some(grant) = account.unknown_grant() {
        let role = Binding::of(&grant.binding).role_ref();
        let bound = format!("is bound to {} {}", role.kind().text(), role.name().text());
        return Some(match grant.role {
            Lookup::Ambiguous => finding(
                code::AMBIGUOUS_REFERENCE,
                &format!("{bound}, which has more than one definition"),
            )
            .help("run lbfix on one environment at a time"),
            _ => finding(code::RBAC_UNKNOWN_ROLE, &format!("{bound}, which is not in the input"))
                .help("include that role in the input, or check that it allows this"),
        });
    }
    if account.is_bound() {
        return None;
    }
    let help = match owner.stated_namespace() {
        "" => "include its roles and bindings in the input, and give its namespace with -n",
        _ => "include its roles and bindings in the input, or check that the cluster allows this",
    };
    Some(finding(code::RBAC_NO_BINDING, "has no binding in the input").help(help))
}

pub fn describe(scoped: &[ScopedRules]) -> String {
    let part = |ScopedRules { namespace, rules }: &ScopedRules| match namespace {
        Some(namespace) => format!("[in {namespace}: {}]", access::describe(rules)),
        None => format!("[cluster-wide: {}]", access::describe(rules)),
    };
    scoped.iter().map(part).collect::<Vec<_>>().join(" ")
}
