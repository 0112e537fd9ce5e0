//! What stands around an Ingress: Secrets, cert-manager, the tools that steer it, and the values of ingress-nginx's chart.

use base64::prelude::{BASE64_STANDARD, Engine};

use super::common::{Metadata, ObjectReference, StringMap};
use super::field::{Field, views};

views! {
    pub struct Secret: of, new;
    pub struct Certificate: of;
    /// An Issuer or a ClusterIssuer.
    pub struct Issuer: of;
    /// An Argo Rollout, as far as it routes through ingress-nginx.
    pub struct NginxRollout: of;
    pub struct FlaggerCanary: of;
    /// The values of ingress-nginx's chart.
    pub struct NginxValues: new;
    /// An ExternalSecret or a SealedSecret.
    pub struct SecretMaker: of;
    /// A CustomResourceDefinition.
    pub struct Definition: of;
}

impl<'a> Secret<'a> {
    /// None if it lacks the key, or if its `data` there is no text in Base64.
    pub fn text_of(self, key: &str) -> Option<String> {
        let decoded = || String::from_utf8(BASE64_STANDARD.decode(self.key("data").value()[key].as_str()?).ok()?).ok();
        self.key("stringData").value()[key]
            .as_str()
            .map(str::to_owned)
            .or_else(decoded)
    }

    /// Those that have a value.
    pub fn keys(self) -> impl Iterator<Item = &'a str> {
        let entries = ["data", "stringData"]
            .into_iter()
            .flat_map(move |map| StringMap(self.key(map)).entries());
        entries.filter(|(_, value)| !value.is_null()).map(|(key, _)| key)
    }
}

impl<'a> Certificate<'a> {
    pub fn secret_name(self) -> Field<'a> {
        self.key("spec").key("secretName")
    }

    pub fn dns_names(self) -> Field<'a> {
        self.key("spec").key("dnsNames")
    }

    pub fn issuer(self) -> ObjectReference<'a> {
        ObjectReference(self.key("spec").key("issuerRef"))
    }

    pub fn secret_annotations(self) -> StringMap<'a> {
        StringMap(self.key("spec").key("secretTemplate").key("annotations"))
    }
}

impl<'a> Issuer<'a> {
    /// The solver that answers HTTP-01 challenges through an Ingress, unless another does through a route.
    pub fn lone_ingress_solver(self) -> Option<Field<'a>> {
        let solvers = || {
            self.key("spec")
                .key("acme")
                .key("solvers")
                .items()
                .map(|solver| solver.key("http01"))
        };
        let has_route_solver = solvers().any(|solver| !solver.key("gatewayHTTPRoute").is_null());
        solvers()
            .map(|solver| solver.key("ingress"))
            .find(|ingress| ingress.is_present() && !has_route_solver)
    }
}

impl<'a> NginxRollout<'a> {
    pub fn stable_ingresses(self) -> impl Iterator<Item = &'a str> {
        let nginx = self
            .key("spec")
            .key("strategy")
            .key("canary")
            .key("trafficRouting")
            .key("nginx");
        nginx
            .key("stableIngress")
            .as_str()
            .into_iter()
            .chain(nginx.key("stableIngresses").texts())
    }
}

impl<'a> FlaggerCanary<'a> {
    pub fn ingress(self) -> ObjectReference<'a> {
        ObjectReference(self.key("spec").key("ingressRef"))
    }
}

impl<'a> NginxValues<'a> {
    /// One of the values under `controller`.
    pub fn of_controller(self, keys: &[&'static str]) -> Field<'a> {
        keys.iter().fold(self.key("controller"), |field, key| field.key(key))
    }

    /// The same for a map of strings.
    pub fn map(self, keys: &[&'static str]) -> StringMap<'a> {
        StringMap(self.of_controller(keys))
    }

    /// `tcp` or `udp`: the Service that each port is forwarded to.
    pub fn forwarded_ports(self, protocol: &'static str) -> StringMap<'a> {
        StringMap(self.key(protocol))
    }

    pub fn image_tag(self) -> Field<'a> {
        self.key("controller").key("image").key("tag")
    }

    pub fn image_digest(self) -> Field<'a> {
        self.key("controller").key("image").key("digest")
    }

    pub fn webhook_enabled(self) -> Field<'a> {
        self.key("controller").key("admissionWebhooks").key("enabled")
    }
}

impl<'a> SecretMaker<'a> {
    /// Absent if the Secret has the object's own name.
    pub fn secret_name(self) -> Field<'a> {
        self.key("spec").key("target").key("name")
    }

    /// The keys of the annotations that it gives the Secret.
    pub fn secret_annotations(self) -> impl Iterator<Item = &'a str> {
        let spec = self.key("spec");
        let templates = [spec.key("template"), spec.key("target").key("template")];
        templates
            .into_iter()
            .flat_map(|template| Metadata::inside(template).annotations().keys())
    }
}

impl<'a> Definition<'a> {
    pub fn kind(self) -> Field<'a> {
        self.key("spec").key("names").key("kind")
    }

    pub fn served_versions(self) -> impl Iterator<Item = Field<'a>> {
        let served = self
            .key("spec")
            .key("versions")
            .items()
            .filter(|version| version.key("served").is_true());
        served.map(|version| version.key("name"))
    }
}
