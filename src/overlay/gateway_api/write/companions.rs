//! The objects that routes and listeners need beside them. Each is written once, and not at all if the input has it.

use std::collections::{BTreeMap, HashMap, HashSet};

use serde_json::{Value, json};

use super::metadata;
use super::names::{FreeNames, with_suffix};
use crate::k8s::kinds::{self, GATEWAY_GROUP};
use crate::k8s::names::NamespacedName;
use crate::k8s::view::{Certificate, Field, ReferenceGrant, TargetedPolicy};
use crate::model::{Fields, Id, Kind, Object};
use crate::overlay::gateway_api::emit::Emitter;
use crate::overlay::gateway_api::emit::rules::{Extension, compact};
use crate::overlay::gateway_api::existing::Existing;
use crate::routing::{Backend, BackendTls};

pub const API_VERSION: &str = "gateway.networking.k8s.io/v1";
/// The version that every release of the CRDs serves.
const GRANT_VERSION: &str = "gateway.networking.k8s.io/v1beta1";

/// The kind and namespace that may refer, and the kind and object that they may refer to. An empty name is any.
type GrantKey = (String, String, String, NamespacedName);

pub struct Companions<'e> {
    pub names: FreeNames<'e>,
    /// By the Ingress that they follow.
    pub objects: BTreeMap<Id, (Object, Vec<Value>)>,
    /// By the Ingress whose routes they are attached to. They come first, as a route is open until its policy is there.
    pub policies: BTreeMap<Id, Vec<Value>>,
    /// Those that go with the Gateway.
    pub of_gateway: Vec<Value>,
    /// The kind, namespace and `spec` of each policy of the input.
    attached: HashSet<(String, String, Value)>,
    /// The name of each, by its kind, namespace and `spec`, and the name that it would have without a number.
    extensions: HashMap<((String, String, Value), String), String>,
    grants: HashSet<GrantKey>,
    /// Each Service and port name that has a BackendTLSPolicy. An empty name is every port.
    secured: HashSet<(NamespacedName, String)>,
    /// The `issuerRef` of each Secret that a Certificate fills.
    pub renewed: HashMap<NamespacedName, Value>,
}

impl<'e> Companions<'e> {
    pub fn besides(emitter: &'e dyn Emitter, existing: &Existing) -> Self {
        let key = |object: &Object| {
            (
                object.kind().to_owned(),
                object.namespace().to_owned(),
                object["spec"].clone(),
            )
        };
        let extension = |object: &Object| {
            let unnumbered = object
                .name()
                .trim_end_matches(|c: char| c.is_ascii_digit())
                .trim_end_matches('-');
            ((key(object), unnumbered.to_owned()), object.name().to_owned())
        };
        let renewal = |object: &Object| {
            let view = Certificate::of(object);
            (
                NamespacedName::new(object.namespace(), view.secret_name().text()),
                view.issuer().value().clone(),
            )
        };
        let mut secured = HashSet::new();
        for policy in existing.of_kind(kinds::BACKEND_TLS_POLICY) {
            let targets = TargetedPolicy::of(policy).targets();
            secured.extend(targets.map(|to| {
                (
                    NamespacedName::new(policy.namespace(), to.name().text()),
                    to.section_name().text().to_owned(),
                )
            }));
        }
        Self {
            names: FreeNames::besides(emitter, existing.all()),
            objects: BTreeMap::new(),
            policies: BTreeMap::new(),
            of_gateway: Vec::new(),
            attached: existing.extensions().map(key).collect(),
            extensions: existing.extensions().map(extension).collect(),
            grants: existing.of_kind(kinds::REFERENCE_GRANT).flat_map(grants_of).collect(),
            secured,
            renewed: existing.of_kind(kinds::CERTIFICATE).map(renewal).collect(),
        }
    }

    /// Returns its name. `namespace` need not be the Ingress's.
    fn add(
        &mut self,
        ingress: &Object,
        namespace: &str,
        (api_version, kind): (&str, Kind),
        wanted: &str,
        spec: Value,
    ) -> String {
        let name = self.names.take(kind.name, namespace, wanted);
        let mut metadata = metadata::beside(ingress, &name);
        if namespace != ingress.namespace() {
            metadata["namespace"] = namespace.into();
        }
        let object = json!({"apiVersion": api_version, "kind": kind.name, "metadata": metadata, "spec": spec});
        self.objects
            .entry(ingress.id)
            .or_insert_with(|| (ingress.clone(), Vec::new()))
            .1
            .push(object);
        name
    }

    /// Returns its name. Two Ingresses with equal settings get one each, as they may be deployed apart.
    pub fn extension(&mut self, ingress: &Object, extension: &Extension) -> String {
        let mut spec = extension.spec.clone();
        if let Some((pointer, inner)) = &extension.inner
            && let Some(name) = spec.pointer_mut(pointer)
        {
            *name = self.extension(ingress, inner).into();
        }
        let key = (
            extension.kind.name.to_owned(),
            ingress.namespace().to_owned(),
            spec.clone(),
        );
        let wanted = with_suffix(ingress.name(), &format!("-{}", extension.purpose));
        if let Some(name) = self.extensions.get(&(key.clone(), wanted.clone())) {
            return name.clone();
        }
        let name = self.add(
            ingress,
            ingress.namespace(),
            (&extension.api_version(), extension.kind),
            &wanted,
            spec,
        );
        self.extensions.insert((key, wanted), name.clone());
        name
    }

    /// Attaches a policy to some of an Ingress's routes.
    pub fn route_policy(&mut self, ingress: &Object, policy: &Extension, targets: Vec<Value>) {
        let wanted = with_suffix(ingress.name(), &format!("-{}", policy.purpose));
        let object = self.policy(ingress, (ingress.namespace(), &wanted), policy, targets, |name| {
            metadata::beside(ingress, name)
        });
        self.policies.entry(ingress.id).or_default().extend(object);
    }

    /// Attaches a policy to a Gateway or to one of its listeners. A ReferenceGrant goes with `ingress`.
    pub fn gateway_policy(
        &mut self,
        ingress: &Object,
        gateway: &Value,
        namespace: &str,
        listener: Option<&str>,
        policy: &Extension,
    ) {
        let name = gateway["metadata"]["name"].text();
        let target = compact(
            json!({"group": GATEWAY_GROUP, "kind": kinds::GATEWAY.name, "name": name, "sectionName": listener}),
        );
        let wanted = with_suffix(name, &format!("-{}", listener.unwrap_or(&policy.purpose)));
        let object = self.policy(ingress, (namespace, &wanted), policy, vec![target], |name| {
            metadata::beside_gateway(gateway, name)
        });
        self.of_gateway.extend(object);
    }

    /// None if the input has it.
    fn policy(
        &mut self,
        ingress: &Object,
        (namespace, wanted): (&str, &str),
        policy: &Extension,
        targets: Vec<Value>,
        metadata: impl Fn(&str) -> Value,
    ) -> Option<Value> {
        if let Some((kind, referent)) = &policy.referent {
            self.grant(ingress, (policy.kind, namespace), *kind, referent);
        }
        let mut spec = json!({"targetRefs": targets});
        policy.spec.fields().for_each(|(key, value)| spec[key] = value.clone());
        let is_new = self
            .attached
            .insert((policy.kind.name.to_owned(), namespace.to_owned(), spec.clone()));
        let name = is_new.then(|| self.names.take(policy.kind.name, namespace, wanted))?;
        Some(
            json!({"apiVersion": policy.api_version(), "kind": policy.kind.name, "metadata": metadata(&name), "spec": spec}),
        )
    }

    /// Lets objects of a kind in one namespace refer to just this object in another.
    pub fn grant(
        &mut self,
        ingress: &Object,
        (from_kind, from_namespace): (Kind, &str),
        to_kind: Kind,
        to: &NamespacedName,
    ) {
        let grant = |name: &str| {
            (
                from_kind.name.to_owned(),
                from_namespace.to_owned(),
                to_kind.name.to_owned(),
                NamespacedName::new(&to.namespace, name),
            )
        };
        if from_namespace == to.namespace || self.grants.contains(&grant("")) || !self.grants.insert(grant(&to.name)) {
            return;
        }
        let spec = json!({
            "from": [{"group": from_kind.groups[0], "kind": from_kind.name, "namespace": from_namespace}],
            "to": [{"group": "", "kind": to_kind.name, "name": to.name}],
        });
        self.add(
            ingress,
            &to.namespace,
            (GRANT_VERSION, kinds::REFERENCE_GRANT),
            &to.name,
            spec,
        );
    }

    pub fn backend_tls(&mut self, ingress: &Object, backend: &Backend, tls: &BackendTls) {
        let (service, port) = (&backend.service, backend.port_name().unwrap_or_default().to_owned());
        if self.secured.contains(&(service.clone(), String::new())) || !self.secured.insert((service.clone(), port)) {
            return;
        }
        let spec = json!({
            "targetRefs": [compact(json!({"group": "", "kind": "Service", "name": service.name, "sectionName": backend.port_name()}))],
            "validation": {"hostname": tls.hostname, "caCertificateRefs": [{"group": "", "kind": "Secret", "name": tls.authority_secret}]},
        });
        self.add(
            ingress,
            &service.namespace,
            (API_VERSION, kinds::BACKEND_TLS_POLICY),
            &service.name,
            spec,
        );
    }

    /// The kind of each.
    pub fn kinds(&self) -> Vec<&str> {
        let all = self
            .objects
            .values()
            .flat_map(|(_, objects)| objects)
            .chain(&self.of_gateway);
        all.map(|object| object["kind"].text()).collect()
    }

    pub fn certificate(&mut self, ingress: &Object, secret: &NamespacedName, spec: Value) {
        self.renewed.insert(secret.clone(), spec["issuerRef"].clone());
        self.add(
            ingress,
            &secret.namespace,
            ("cert-manager.io/v1", kinds::CERTIFICATE),
            &secret.name,
            spec,
        );
    }
}

fn grants_of(object: &Object) -> Vec<GrantKey> {
    let view = ReferenceGrant::of(object);
    let pairs = view.from().flat_map(|from| view.to().map(move |to| (from, to)));
    let text = |field: Field| field.text().to_owned();
    pairs
        .map(|(from, to)| {
            (
                text(from.kind()),
                text(from.namespace()),
                text(to.kind()),
                NamespacedName::new(object.namespace(), to.name().text()),
            )
        })
        .collect()
}
