//! Annotations that the reader of the class does not know: another controller's, or nginx's under another prefix.

use super::source::{Behaviour, IngressProxy};
use super::traefik;
use crate::controllers::nginx::annotations::{self, KeyPurpose};
use crate::controllers::nginx::{self, NGINX_PREFIX};
use crate::controllers::vendor::{self, AnnotationOwner};
use crate::k8s::view::Ingress;
use crate::model::{Fields, Object, Problem, Severity};
use crate::routing::caveat::Caveats;
use crate::routing::{Effect, Policy, Provenance, kind};
use crate::wording::listed_up_to;

/// What ingress-nginx read before 0.9, and other controllers still do.
const OLD_PREFIX: &str = "ingress.kubernetes.io";

pub fn read(proxy: &IngressProxy, ingress: &Object, behaviour: &mut Behaviour, caveats: &mut Caveats) {
    let annotations = Ingress::of(ingress).annotations();
    let mut ignored = Vec::new();
    for key in annotations.keys() {
        let (prefix, name) = key.split_once('/').unwrap_or((key, ""));
        if proxy.is_nginx() && prefix == proxy.settings.prefix() {
            continue;
        }
        if let Some(policies) = traefik::annotation(proxy, ingress, key) {
            behaviour.evident.extend(policies.iter().cloned());
            behaviour.policies.extend(policies);
            continue;
        }
        let owner = vendor::owner_of(key);
        let message = if proxy.is_nginx() && (owner.is_none() || prefix == OLD_PREFIX) && may_be_own_guard(proxy, name)
        {
            format!(
                "{key} is a guard if the controller's --annotations-prefix is {prefix}, which the input does not show"
            )
        } else {
            let owner = match owner {
                Some(owner) if is_ignored(proxy, ingress, owner, prefix) => None,
                Some(owner) => Some(owner.name.as_str()),
                // Other controllers have learnt to read these.
                None if prefix == NGINX_PREFIX => (!proxy.is_nginx()).then_some("ingress-nginx"),
                None => continue,
            };
            let Some(owner) = owner else {
                ignored.push(key);
                continue;
            };
            format!("{key} is for {owner}, and may give the Ingress its meaning")
        };
        let field = annotations.path().key(key);
        caveats.unread(key, ingress, Problem::new(message).at(&field));
        let effect = Effect::Unread {
            text: format!("{key}={}", annotations.value()[key].printed()),
            may_guard: true,
        };
        let policy = Policy::new(key, effect, Provenance::new(ingress, field));
        behaviour
            .evident
            .extend(vendor::sounds_like_guard(key).then(|| policy.clone()));
        behaviour.policies.push(policy);
    }
    if let Some(first) = ignored.first() {
        let message = format!(
            "ingress-nginx ignores {}, and so do the routes",
            listed_up_to(8, ignored.iter())
        );
        let problem = Problem::new(message)
            .at(annotations.path().key(first))
            .with_severity(Severity::Note);
        caveats.note(kind::IGNORED_ANNOTATION, ingress, problem.help("they can be removed"));
    }
}

fn may_be_own_guard(proxy: &IngressProxy, name: &str) -> bool {
    !proxy.settings.knows_flags() && annotations::facts().annotations.of(name) == KeyPurpose::Guards
}

/// Whether the Ingress is surely served by an ingress-nginx that does not read the annotation.
fn is_ignored(proxy: &IngressProxy, ingress: &Object, owner: &AnnotationOwner, prefix: &str) -> bool {
    let is_doubtful = (owner.shares_class_name || prefix == OLD_PREFIX) && !nginx::has_annotation(ingress);
    proxy.is_nginx() && Ingress::of(ingress).class().is_some() && (proxy.is_certain || !is_doubtful)
}
