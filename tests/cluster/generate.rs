//! Seeded objects in removed APIs. Each is valid in its own version, and has an equivalent in the current one.

use fastrand::Rng;
use serde_json::{Value, json};

pub struct Generator(pub Rng);

impl Generator {
    /// One of the values in a JSON array. Null stands for an absent field.
    fn pick(&mut self, choices: Value) -> Value {
        self.0.choice(choices.as_array().unwrap()).unwrap().clone()
    }

    fn maybe(&mut self, make: impl FnOnce(&mut Self) -> Value) -> Value {
        if self.0.bool() { make(self) } else { Value::Null }
    }

    fn some(&mut self, most: usize, mut make: impl FnMut(&mut Self, usize) -> Value) -> Value {
        (0..self.0.usize(1..=most)).map(|index| make(self, index)).collect()
    }

    pub fn ingress(&mut self, name: &str) -> Value {
        let (has_backend, has_rules) = self.0.choice([(true, false), (false, true), (true, true)]).unwrap();
        let class = self.pick(json!([null, "nginx", "gce"]));
        let (annotation, field) = if self.0.bool() {
            (class, Value::Null)
        } else {
            (Value::Null, class)
        };
        json!({
            "apiVersion": self.pick(json!(["extensions/v1beta1", "networking.k8s.io/v1beta1"])),
            "kind": "Ingress",
            "metadata": {
                "name": name,
                "labels": self.pick(json!([null, {"app": "web", "serviceName": "web"}])),
                "annotations": {"kubernetes.io/ingress.class": annotation, "example.com/servicePort": "80"},
            },
            "spec": {
                "ingressClassName": field,
                "backend": has_backend.then(|| self.backend()),
                "tls": self.maybe(|this| this.some(2, |this, _| json!({
                    "hosts": this.pick(json!([null, ["example.com"], ["*.example.com", "shop.example.org"]])),
                    "secretName": this.pick(json!([null, "cert", "example.com-tls"])),
                }))),
                "rules": has_rules.then(|| self.some(3, |this, _| this.rule())),
            },
        })
    }

    fn rule(&mut self) -> Value {
        if self.0.u8(..8) == 0 {
            return json!({"host": "parked.example.com"});
        }
        let host = self.pick(json!([null, "example.com", "shop.example.org", "*.example.com"]));
        json!({"host": host, "http": {"paths": self.some(4, |this, _| this.path())}})
    }

    fn path(&mut self) -> Value {
        let path_type = self.pick(json!([null, null, null, "ImplementationSpecific", "Prefix", "Exact"]));
        let path = match path_type.as_str() {
            Some("Prefix" | "Exact") => self.pick(json!(["/", "/api", "/api/v1/", "/a.b"])),
            _ => self.pick(json!([
                null,
                "/",
                "/api",
                "/*",
                "/a(/|$)(.*)",
                "//a",
                "/a/../b",
                "/café",
                "/a #b"
            ])),
        };
        json!({"path": path, "pathType": path_type, "backend": self.backend()})
    }

    fn backend(&mut self) -> Value {
        if self.0.u8(..8) == 0 {
            let group = self.pick(json!([null, "example.com"]));
            return json!({"resource": {"apiGroup": group, "kind": "Bucket", "name": "assets"}});
        }
        json!({
            "serviceName": self.pick(json!(["web", "api-v2", "no", "null", "y"])),
            "servicePort": self.pick(json!([1, 80, 8443, 65535, "http", "use-annotation", "80a", "on", "1e3", "0x1f"])),
        })
    }

    pub fn webhooks(&mut self, name: &str) -> Value {
        json!({
            "apiVersion": "admissionregistration.k8s.io/v1beta1",
            "kind": self.pick(json!(["ValidatingWebhookConfiguration", "MutatingWebhookConfiguration"])),
            "metadata": {"name": name},
            "webhooks": self.some(3, Self::webhook),
        })
    }

    fn webhook(&mut self, index: usize) -> Value {
        let port = self.pick(json!([null, 8443]));
        json!({
            "name": format!("hook-{index}.example.com"),
            "clientConfig": {"service": {"namespace": "edge", "name": "admission", "port": port}},
            "rules": [{"apiGroups": ["example.com"], "apiVersions": ["v1"], "operations": ["*"], "resources": ["*"]}],
            "sideEffects": self.pick(json!(["None", "NoneOnDryRun"])),
            "failurePolicy": self.pick(json!([null, null, "Ignore", "Fail"])),
            "matchPolicy": self.pick(json!([null, null, "Exact", "Equivalent"])),
            "timeoutSeconds": self.pick(json!([null, null, 5, 30])),
            "admissionReviewVersions": self.pick(json!([null, null, ["v1beta1"], ["v1", "v1beta1"]])),
            "namespaceSelector": self.pick(json!([null, {"matchLabels": {"checked": "true"}}])),
        })
    }

    /// Prunes unknown fields, so that v1 can say the very same.
    pub fn definition(&mut self, name: &str) -> Value {
        let versions = self.pick(json!([
            null,
            [{"name": "v1", "served": true, "storage": true}],
            [{"name": "v1", "served": true, "storage": false}, {"name": "v2", "served": false, "storage": true}],
        ]));
        let scale = json!({"specReplicasPath": ".spec.size", "statusReplicasPath": ".status.size"});
        let size = json!({"type": "object", "properties": {"size": {"type": "integer", "minimum": 1}}});
        let column = json!({"name": "Size", "type": "integer", "JSONPath": ".spec.size"});
        json!({
            "apiVersion": "apiextensions.k8s.io/v1beta1",
            "kind": "CustomResourceDefinition",
            "metadata": {"name": format!("routes.{name}.example.com")},
            "spec": {
                "group": format!("{name}.example.com"),
                "names": {"kind": "Route", "plural": "routes"},
                "scope": self.pick(json!([null, "Namespaced", "Cluster"])),
                "version": (versions.is_null() || self.0.bool()).then_some("v1"),
                "versions": versions,
                "preserveUnknownFields": false,
                "validation": {"openAPIV3Schema": {"type": "object", "properties": {"spec": size, "status": size}}},
                "subresources": self.pick(json!([null, {"status": {}}, {"status": {}, "scale": scale}])),
                "additionalPrinterColumns": self.pick(json!([null, [column]])),
                "conversion": self.pick(json!([null, {"strategy": "None"}])),
            },
        })
    }

    pub fn autoscaler(&mut self, name: &str) -> Value {
        json!({
            "apiVersion": "autoscaling/v2beta1",
            "kind": "HorizontalPodAutoscaler",
            "metadata": {"name": name},
            "spec": {
                "scaleTargetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"},
                "minReplicas": self.pick(json!([null, 2])),
                "maxReplicas": 9,
                "metrics": self.maybe(|this| this.some(3, |this, _| this.metric())),
            },
        })
    }

    fn metric(&mut self) -> Value {
        let selector = self.pick(json!([null, {"matchLabels": {"verb": "GET"}}]));
        let amount = self.pick(json!([10, "500m", "1Gi"]));
        let ingress = json!({"apiVersion": "networking.k8s.io/v1", "kind": "Ingress", "name": "web"});
        let sources = [
            ("Resource", json!({"name": "cpu", "targetAverageUtilization": 70})),
            ("Resource", json!({"name": "memory", "targetAverageValue": amount})),
            (
                "Pods",
                json!({"metricName": "requests", "selector": selector, "targetAverageValue": amount}),
            ),
            (
                "Object",
                json!({"target": ingress, "metricName": "hits", "selector": selector, "targetValue": amount}),
            ),
            (
                "Object",
                json!({"target": ingress, "metricName": "hits", "targetValue": 1, "averageValue": amount}),
            ),
            (
                "External",
                json!({"metricName": "queue", "metricSelector": selector, "targetValue": amount}),
            ),
            (
                "External",
                json!({"metricName": "queue", "metricSelector": selector, "targetAverageValue": amount}),
            ),
        ];
        let (kind, source) = self.0.choice(sources).unwrap();
        json!({"type": kind, kind.to_lowercase(): source})
    }
}
