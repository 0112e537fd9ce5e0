//! Typed, borrowed views of objects. A field that several modules read is spelled only here, so a typo does not compile.
//!
//! A view is a [`Field`] with a type. It knows where it stands, so it can be given wherever a `Path` is taken:
//!
//! ```text
//! for rule in Ingress::of(object).rules() {
//!     if rule.host().text().is_empty() {
//!         findings.push(object.finding(code, rule.host(), "it has no host"));
//!     }
//! }
//! ```
//!
//! A missing or mistyped field reads as empty; the schema is what reports the mistyped ones.
//! `new` takes any value, and the view's paths start there.
//! `of` builds the object's tree, so filter on the header, `workload::Summary` or `service::Summary` first.

mod autoscaler;
mod common;
mod field;
mod gateway;
mod ingress;
mod istio;
mod istio_routing;
mod neighbours;
mod network;
mod pod;
mod rbac;
mod service;
mod traefik;
mod webhook;
mod workload;

pub use autoscaler::Autoscaler;
pub use common::{ConfigMap, LabelSelector, Metadata, ObjectReference, StringMap};
pub use field::Field;
pub use gateway::{
    Gateway, GatewayClass, Listener, ReferenceGrant, Route, RouteMatch, RouteRule, TargetedPolicy, ValueMatch,
    matches_of,
};
pub use ingress::{
    BackendPort, CLASS_ANNOTATION, HttpPath, Ingress, IngressBackend, IngressClass, IngressRule, IngressTls,
    NGINX_PREFIX,
};
pub use istio::{ComponentSpec, GatewayValues, IstioOperator, K8sOverlay, OverlayPatch};
pub use istio_routing::{
    Destination, DestinationRule, IstioGateway, IstioMatch, IstioRoute, IstioServer, StringMatch, VirtualService,
};
pub use neighbours::{Certificate, Definition, FlaggerCanary, Issuer, NginxRollout, NginxValues, Secret, SecretMaker};
pub use network::{AddressPool, AlbParameters, NetworkPolicy, PolicyPort, TargetGroupBinding};
pub use pod::{Container, PodSpec, PodTemplate};
pub use rbac::{Binding, PolicyRule, Role};
pub use service::{Endpoints, Service, ServicePort};
pub use traefik::{IngressRoute, TraefikRule, TraefikService};
pub use webhook::{Webhook, WebhookConfiguration, WebhookRule};
pub use workload::{BudgetSpec, Strategy, Workload};
