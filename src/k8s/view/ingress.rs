//! Ingresses, in the form of `networking.k8s.io/v1`, and their classes.

use super::common::{Metadata, ObjectReference, StringMap};
use super::field::{Field, views};

/// Of ingress-nginx's annotations, unless `--annotations-prefix` gives another.
pub const NGINX_PREFIX: &str = "nginx.ingress.kubernetes.io";
pub const CLASS_ANNOTATION: &str = "kubernetes.io/ingress.class";

views! {
    pub struct Ingress: of, new;
    pub struct IngressTls;
    pub struct IngressRule;
    /// One entry of a rule's `http.paths`.
    pub struct HttpPath: new;
    pub struct IngressBackend;
    pub struct ServiceBackend;
    pub struct BackendPort: new;
    pub struct IngressClass: of;
}

impl<'a> Ingress<'a> {
    #[inline]
    pub fn spec(self) -> Field<'a> {
        self.key("spec")
    }

    #[inline]
    pub fn annotations(self) -> StringMap<'a> {
        Metadata::inside(self.0).annotations()
    }

    #[inline]
    pub fn class_annotation(self) -> Field<'a> {
        self.annotations().get(CLASS_ANNOTATION)
    }

    #[inline]
    pub fn class_field(self) -> Field<'a> {
        self.spec().key("ingressClassName")
    }

    /// Where it names its class, if it does. The field comes before the annotation.
    #[inline]
    pub fn class(self) -> Option<Field<'a>> {
        [self.class_field(), self.class_annotation()]
            .into_iter()
            .find(|class| class.as_str().is_some())
    }

    #[inline]
    pub fn default_backend(self) -> IngressBackend<'a> {
        IngressBackend(self.spec().key("defaultBackend"))
    }

    #[inline]
    pub fn tls(self) -> impl Iterator<Item = IngressTls<'a>> {
        self.spec().key("tls").items().map(IngressTls)
    }

    #[inline]
    pub fn rules(self) -> impl Iterator<Item = IngressRule<'a>> {
        self.spec().key("rules").items().map(IngressRule)
    }

    /// Those of all the rules.
    #[inline]
    pub fn paths(self) -> impl Iterator<Item = HttpPath<'a>> {
        self.rules().flat_map(IngressRule::paths)
    }

    /// The default backend, if there is one, and that of each path.
    #[inline]
    pub fn backends(self) -> impl Iterator<Item = IngressBackend<'a>> {
        let default = Some(self.default_backend()).filter(|backend| !backend.is_null());
        default.into_iter().chain(self.paths().map(HttpPath::backend))
    }
}

impl<'a> IngressTls<'a> {
    #[inline]
    pub fn hosts(self) -> Field<'a> {
        self.key("hosts")
    }

    #[inline]
    pub fn secret_name(self) -> Field<'a> {
        self.key("secretName")
    }
}

impl<'a> IngressRule<'a> {
    #[inline]
    pub fn host(self) -> Field<'a> {
        self.key("host")
    }

    #[inline]
    pub fn http(self) -> Field<'a> {
        self.key("http")
    }

    #[inline]
    pub fn paths(self) -> impl Iterator<Item = HttpPath<'a>> {
        self.http().key("paths").items().map(HttpPath)
    }
}

impl<'a> HttpPath<'a> {
    /// Its `path`. [`Field::path`] is where the entry stands.
    #[inline]
    pub fn url_path(self) -> Field<'a> {
        self.key("path")
    }

    #[inline]
    pub fn path_type(self) -> Field<'a> {
        self.key("pathType")
    }

    #[inline]
    pub fn backend(self) -> IngressBackend<'a> {
        IngressBackend(self.key("backend"))
    }

    /// Its `path`, which is `/` if it is empty.
    #[inline]
    pub fn text_or_root(self) -> &'a str {
        Some(self.url_path().text())
            .filter(|text| !text.is_empty())
            .unwrap_or("/")
    }

    #[inline]
    pub fn is_exact(self) -> bool {
        self.path_type().text() == "Exact"
    }

    /// Whether its type takes the path as it is written, and never as a pattern.
    #[inline]
    pub fn is_literal(self) -> bool {
        matches!(self.path_type().text(), "Exact" | "Prefix")
    }
}

impl<'a> IngressBackend<'a> {
    #[inline]
    pub fn service(self) -> ServiceBackend<'a> {
        ServiceBackend(self.key("service"))
    }

    #[inline]
    pub fn resource(self) -> ObjectReference<'a> {
        ObjectReference(self.key("resource"))
    }
}

impl<'a> ServiceBackend<'a> {
    #[inline]
    pub fn name(self) -> Field<'a> {
        self.key("name")
    }

    #[inline]
    pub fn port(self) -> BackendPort<'a> {
        BackendPort(self.key("port"))
    }
}

impl<'a> BackendPort<'a> {
    #[inline]
    pub fn name(self) -> Field<'a> {
        self.key("name")
    }

    #[inline]
    pub fn number(self) -> Field<'a> {
        self.key("number")
    }

    /// The name, or else the number.
    #[inline]
    pub fn given(self) -> Field<'a> {
        if self.name().text().is_empty() {
            self.number()
        } else {
            self.name()
        }
    }
}

impl<'a> IngressClass<'a> {
    #[inline]
    pub fn controller(self) -> Field<'a> {
        self.key("spec").key("controller")
    }

    #[inline]
    pub fn parameters(self) -> Field<'a> {
        self.key("spec").key("parameters")
    }

    #[inline]
    pub fn is_default(self) -> bool {
        Metadata::inside(self.0)
            .annotations()
            .get("ingressclass.kubernetes.io/is-default-class")
            .text()
            == "true"
    }

    #[inline]
    pub fn parameters_name(self) -> Field<'a> {
        self.parameters().key("name")
    }
}
