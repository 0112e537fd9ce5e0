//! Traefik's own kinds, which its IngressRoutes, its Ingresses and its routes of Gateway API all name.

pub mod expression;
pub mod ingress_routes;
mod middlewares;

use std::collections::HashMap;

use crate::engine::Stream;
use crate::k8s::kinds::{self, kind};
use crate::model::{Kind, Object};

pub const MIDDLEWARE: Kind = kind("Middleware", &["traefik.io"]);
pub const SERVICE: Kind = kind("TraefikService", &["traefik.io"]);
pub const TRANSPORT: Kind = kind("ServersTransport", &["traefik.io"]);
const TLS_OPTION: Kind = kind("TLSOption", &["traefik.io"]);
/// Traefik takes no empty list of addresses, and no client has this one.
pub const NOBODY: &str = "0.0.0.0/32";
/// What stands for the wildcard of an origin, in a regular expression.
pub const ONE_LABEL: &str = "[A-Za-z0-9-]+";

pub struct TraefikObjects<'s> {
    stream: &'s Stream,
    /// By their kinds and joined names.
    objects: HashMap<(String, String), Vec<Object>>,
}

/// Traefik knows an object by its namespace and name with hyphens between their words, so `mall/admin-web` and
/// `mall-admin/web` are one to it. From `Normalize` in pkg/provider/configuration.go.
pub fn joined_name(namespace: &str, name: &str) -> String {
    let words = [namespace, name]
        .into_iter()
        .flat_map(|part| part.split(|c: char| !c.is_alphanumeric()));
    words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("-")
}

impl<'s> TraefikObjects<'s> {
    pub fn new(stream: &'s Stream) -> Self {
        let is_wanted = |object: &Object| {
            let kinds = [MIDDLEWARE, SERVICE, TRANSPORT, TLS_OPTION];
            kinds.iter().any(|kind| kind.name == object.kind()) && kinds::TRAEFIK_GROUPS.contains(&object.group())
        };
        let mut objects = HashMap::<_, Vec<_>>::new();
        for object in stream.matching(is_wanted) {
            let key = (object.kind().to_owned(), joined_name(object.namespace(), object.name()));
            objects.entry(key).or_default().push(object);
        }
        Self { stream, objects }
    }

    pub fn beside(&self, from: &Object, kind: Kind, name: &str) -> Option<&Object> {
        self.find(from, kind, from.namespace(), name)
    }

    /// `name` may be a joined one, as in `mall-auth@kubernetescrd`. None as well if two have that, as either may count.
    fn find(&self, from: &Object, kind: Kind, namespace: &str, name: &str) -> Option<&Object> {
        let joined = |namespace| match name.split_once('@') {
            Some((joined, "kubernetescrd")) => Some(joined.to_owned()),
            Some(_) => None,
            None => Some(joined_name(namespace, name)),
        };
        let of_kind = |joined: Option<String>| self.objects.get(&(kind.name.to_owned(), joined?));
        // Where no namespace is stated, it is the one that the objects are applied to.
        let in_default = || joined(namespace)?.strip_prefix("default-").map(str::to_owned);
        let all = of_kind(joined(namespace)).or_else(|| of_kind(in_default()).filter(|_| name.contains('@')))?;
        // A Traefik that serves Gateway API reads the newer group alone.
        let is_read = |object: &Object| from.group() != kinds::GATEWAY_GROUP || object.is(kind);
        let mut related = all
            .iter()
            .filter(|object| is_read(object) && self.stream.are_related(object, from));
        let first = related.next()?;
        related.all(|other| other["spec"] == first["spec"]).then_some(first)
    }
}
