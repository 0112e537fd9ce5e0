//! Admission webhooks, validating or mutating.

use super::common::ObjectReference;
use super::field::{Field, views};

views! {
    pub struct WebhookConfiguration: of;
    pub struct Webhook;
    pub struct WebhookRule;
}

impl<'a> WebhookConfiguration<'a> {
    pub fn webhooks(self) -> impl Iterator<Item = Webhook<'a>> {
        self.key("webhooks").items().map(Webhook)
    }
}

impl<'a> Webhook<'a> {
    pub fn name(self) -> Field<'a> {
        self.key("name")
    }

    pub fn service(self) -> ObjectReference<'a> {
        ObjectReference(self.key("clientConfig").key("service"))
    }

    pub fn rules(self) -> impl Iterator<Item = WebhookRule<'a>> {
        self.key("rules").items().map(WebhookRule)
    }

    pub fn admission_review_versions(self) -> Field<'a> {
        self.key("admissionReviewVersions")
    }

    pub fn failure_policy(self) -> Field<'a> {
        self.key("failurePolicy")
    }

    pub fn match_policy(self) -> Field<'a> {
        self.key("matchPolicy")
    }

    pub fn side_effects(self) -> Field<'a> {
        self.key("sideEffects")
    }

    pub fn timeout_seconds(self) -> Field<'a> {
        self.key("timeoutSeconds")
    }

    pub fn service_path(self) -> Field<'a> {
        self.service().key("path")
    }
}

impl<'a> WebhookRule<'a> {
    pub fn api_groups(self) -> Field<'a> {
        self.key("apiGroups")
    }

    pub fn api_versions(self) -> Field<'a> {
        self.key("apiVersions")
    }

    pub fn resources(self) -> Field<'a> {
        self.key("resources")
    }
}
