//! Traefik's IngressRoutes and TraefikServices.

use super::common::{Metadata, ObjectReference};
use super::field::{Field, views};
use super::ingress::CLASS_ANNOTATION;

views! {
    pub struct IngressRoute: of;
    /// An item of its `routes`.
    pub struct TraefikRule;
    pub struct TraefikService: of;
}

impl<'a> IngressRoute<'a> {
    /// Empty if it has none.
    pub fn class(self) -> &'a str {
        let annotation = Metadata::inside(self.0).annotations().get(CLASS_ANNOTATION);
        self.key("spec")
            .key("ingressClassName")
            .as_str()
            .unwrap_or(annotation.text())
    }

    pub fn entry_points(self) -> Field<'a> {
        self.key("spec").key("entryPoints")
    }

    /// The IngressRoutes that a request passes first.
    pub fn parents(self) -> Field<'a> {
        self.key("spec").key("parentRefs")
    }

    pub fn tls(self) -> Field<'a> {
        self.key("spec").key("tls")
    }

    pub fn secret_name(self) -> Field<'a> {
        self.tls().key("secretName")
    }

    pub fn tls_options(self) -> ObjectReference<'a> {
        ObjectReference(self.tls().key("options"))
    }

    pub fn rules(self) -> impl Iterator<Item = TraefikRule<'a>> {
        self.key("spec").key("routes").items().map(TraefikRule)
    }
}

impl<'a> TraefikRule<'a> {
    /// Its `match`.
    pub fn expression(self) -> Field<'a> {
        self.key("match")
    }

    pub fn syntax(self) -> Field<'a> {
        self.key("syntax")
    }

    pub fn priority(self) -> Field<'a> {
        self.key("priority")
    }

    pub fn middlewares(self) -> impl Iterator<Item = ObjectReference<'a>> {
        self.key("middlewares").items().map(ObjectReference)
    }

    pub fn services(self) -> impl Iterator<Item = ObjectReference<'a>> {
        self.key("services").items().map(ObjectReference)
    }
}

impl<'a> TraefikService<'a> {
    pub fn weighted(self) -> impl Iterator<Item = ObjectReference<'a>> {
        self.key("spec")
            .key("weighted")
            .key("services")
            .items()
            .map(ObjectReference)
    }
}
