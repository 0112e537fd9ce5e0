//! Between the subjects of bindings and the workloads that run as them.

use std::collections::HashMap;

use super::Graph;
use crate::engine::Group;
use crate::k8s::kinds;
use crate::k8s::rbac::account::account_name;
use crate::k8s::view::Binding;
use crate::model::Object;

/// Both are by the name of the ServiceAccount, whatever its namespace.
#[derive(Default)]
pub struct Accounts {
    workloads: HashMap<String, Group>,
    bindings: HashMap<String, Group>,
}

impl Graph<'_> {
    /// The workloads that belong with `near` and run as an account of this name.
    pub fn running_as<'a>(&'a self, name: &str, near: &'a Object) -> impl Iterator<Item = Object> + use<'a> {
        self.members(self.accounts().workloads.get(name), near)
    }

    /// The bindings that belong with `near` and name an account of this name.
    pub fn binding<'a>(&'a self, name: &str, near: &'a Object) -> impl Iterator<Item = Object> + use<'a> {
        self.members(self.accounts().bindings.get(name), near)
    }

    fn members<'a>(&'a self, group: Option<&'a Group>, near: &'a Object) -> impl Iterator<Item = Object> + use<'a> {
        let related = group.into_iter().flat_map(|group| group.related(self.stream, near));
        related.filter(|member| self.are_together(near, member))
    }

    fn accounts(&self) -> &Accounts {
        self.accounts.get_or_init(|| {
            let mut accounts = Accounts::default();
            for workload in &self.workloads {
                accounts
                    .workloads
                    .entry(account_name(workload))
                    .or_default()
                    .insert(self.stream, workload);
            }
            for binding in &self.bindings {
                let subjects = Binding::of(binding).subjects();
                for subject in subjects.filter(|subject| subject.kind().text() == kinds::SERVICE_ACCOUNT.name) {
                    accounts
                        .bindings
                        .entry(subject.name().text().to_owned())
                        .or_default()
                        .insert(self.stream, binding);
                }
            }
            accounts
        })
    }
}
