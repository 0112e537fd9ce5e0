//! Roles and bindings, of a namespace or of the cluster.

use super::common::{LabelSelector, ObjectReference};
use super::field::{Field, views};

views! {
    pub struct Role: of, new;
    pub struct PolicyRule: new;
    pub struct Binding: of, new;
}

impl<'a> Role<'a> {
    pub fn rule_list(self) -> Field<'a> {
        self.key("rules")
    }

    pub fn aggregation_rule(self) -> Field<'a> {
        self.key("aggregationRule")
    }

    pub fn is_aggregated(self) -> bool {
        !self.aggregation_rule().is_null()
    }

    pub fn aggregation_selectors(self) -> impl Iterator<Item = LabelSelector<'a>> {
        self.aggregation_rule()
            .key("clusterRoleSelectors")
            .items()
            .map(LabelSelector)
    }

    pub fn rules(self) -> impl Iterator<Item = PolicyRule<'a>> {
        self.rule_list().items().map(PolicyRule)
    }
}

impl<'a> PolicyRule<'a> {
    pub fn api_groups(self) -> Field<'a> {
        self.key("apiGroups")
    }

    pub fn resources(self) -> Field<'a> {
        self.key("resources")
    }

    pub fn resource_names(self) -> Field<'a> {
        self.key("resourceNames")
    }

    pub fn non_resource_urls(self) -> Field<'a> {
        self.key("nonResourceURLs")
    }

    pub fn verbs(self) -> Field<'a> {
        self.key("verbs")
    }
}

impl<'a> Binding<'a> {
    pub fn role_ref(self) -> ObjectReference<'a> {
        ObjectReference(self.key("roleRef"))
    }

    pub fn subject_list(self) -> Field<'a> {
        self.key("subjects")
    }

    pub fn subjects(self) -> impl Iterator<Item = ObjectReference<'a>> {
        self.subject_list().items().map(ObjectReference)
    }
}
