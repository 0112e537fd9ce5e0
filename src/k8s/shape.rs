//! The types of the built-in fields that lbfix reads, so that a mistyped one is reported and not taken as empty.

use serde_json::Value;

use super::names::is_placeholder;
use crate::model::{Finding, Object, Path, Standing, Step, code, is_host_annotation, type_of};
use Shape::{Annotations, Any, Bool, Int, IntOrText, List, Map, Record, Text};

pub enum Shape {
    Any,
    Bool,
    Int,
    IntOrText,
    Text,
    List(&'static Shape),
    Map(&'static Shape),
    /// A map of strings, in which a host's own may be numbers.
    Annotations,
    /// Fields that are not listed are not checked.
    Record(&'static [(&'static str, Shape)]),
}

const TEXTS: Shape = List(&Text);
const LABELS: Shape = Map(&Text);
const RECORDS: Shape = List(&Record(&[]));
const OWNER: Shape = Record(&[("kind", Text), ("name", Text), ("controller", Bool)]);
const METADATA: Shape = Record(&[
    ("ownerReferences", List(&OWNER)),
    ("name", Text),
    ("namespace", Text),
    ("labels", LABELS),
    ("annotations", Annotations),
]);
const EXPRESSION: Shape = Record(&[("key", Text), ("operator", Text), ("values", TEXTS)]);
const SELECTOR: Shape = Record(&[("matchLabels", LABELS), ("matchExpressions", List(&EXPRESSION))]);
const SECURITY: Shape = Record(&[("runAsUser", Int), ("capabilities", Record(&[("add", TEXTS), ("drop", TEXTS)]))]);
const CONTAINER: Shape = Record(&[
    ("name", Text),
    ("image", Text),
    ("command", TEXTS),
    ("args", TEXTS),
    ("env", List(&Record(&[("name", Text), ("value", Text), ("valueFrom", Map(&Map(&Any)))]))),
    ("ports", List(&Record(&[("name", Text), ("containerPort", Int), ("hostPort", Int), ("protocol", Text)]))),
    ("securityContext", SECURITY),
    ("volumeMounts", List(&Record(&[("name", Text), ("mountPath", Text), ("subPath", Text)]))),
]);
const VOLUME: Shape = Record(&[
    ("name", Text),
    ("configMap", Record(&[("name", Text), ("items", RECORDS)])),
    ("persistentVolumeClaim", Record(&[("claimName", Text)])),
]);
const POD_TERMS: Shape = List(&Record(&[("labelSelector", SELECTOR), ("topologyKey", Text)]));
const AFFINITY: Shape =
    Record(&[("podAntiAffinity", Record(&[("requiredDuringSchedulingIgnoredDuringExecution", POD_TERMS)]))]);
const POD: Shape = Record(&[
    ("containers", List(&CONTAINER)),
    ("initContainers", List(&CONTAINER)),
    ("serviceAccountName", Text),
    ("hostNetwork", Bool),
    ("affinity", AFFINITY),
    ("nodeSelector", LABELS),
    ("tolerations", RECORDS),
    ("securityContext", SECURITY),
    ("volumes", List(&VOLUME)),
]);
const STRATEGY: Shape =
    Record(&[("type", Text), ("rollingUpdate", Record(&[("maxSurge", IntOrText), ("maxUnavailable", IntOrText)]))]);
const WORKLOAD: Shape = Record(&[
    ("replicas", Int),
    ("paused", Bool),
    ("selector", SELECTOR),
    ("strategy", STRATEGY),
    ("updateStrategy", STRATEGY),
    ("template", Record(&[("metadata", METADATA), ("spec", POD)])),
]);
const SERVICE: Shape = Record(&[
    ("type", Text),
    ("selector", LABELS),
    ("externalTrafficPolicy", Text),
    ("externalIPs", TEXTS),
    ("ports", List(&Record(&[("name", Text), ("port", Int), ("targetPort", IntOrText), ("protocol", Text)]))),
]);
const BACKEND: Shape = Record(&[
    ("serviceName", Text),
    ("servicePort", IntOrText),
    ("service", Record(&[("name", Text)])),
    ("resource", LABELS),
]);
const INGRESS_PATH: Shape = Record(&[("path", Text), ("pathType", Text), ("backend", BACKEND)]);
const INGRESS: Shape = Record(&[
    ("ingressClassName", Text),
    ("backend", BACKEND),
    ("defaultBackend", BACKEND),
    ("tls", List(&Record(&[("hosts", TEXTS), ("secretName", Text)]))),
    ("rules", List(&Record(&[("host", Text), ("http", Record(&[("paths", List(&INGRESS_PATH))]))]))),
]);
const RULES: Shape = List(&Map(&TEXTS));
const WEBHOOK: Shape = Record(&[
    ("name", Text),
    ("sideEffects", Text),
    ("failurePolicy", Text),
    ("matchPolicy", Text),
    ("timeoutSeconds", Int),
    ("admissionReviewVersions", TEXTS),
    ("clientConfig", Record(&[("service", Record(&[("name", Text), ("namespace", Text), ("path", Text)]))])),
    ("rules", List(&Record(&[("apiGroups", TEXTS), ("apiVersions", TEXTS), ("resources", TEXTS)]))),
]);
const VALIDATION: Shape = Record(&[("openAPIV3Schema", Record(&[]))]);
const DEFINITION_VERSION: Shape = Record(&[
    ("name", Text),
    ("schema", VALIDATION),
    ("subresources", Map(&Any)),
    ("additionalPrinterColumns", RECORDS),
]);
const DEFINITION: Shape = Record(&[
    ("group", Text),
    ("scope", Text),
    ("version", Text),
    ("versions", List(&DEFINITION_VERSION)),
    ("validation", VALIDATION),
    ("subresources", Map(&Any)),
    ("additionalPrinterColumns", RECORDS),
    ("preserveUnknownFields", Bool),
    ("conversion", Record(&[])),
]);
const METRIC: Shape = Record(&[
    ("type", Text),
    ("resource", Record(&[("name", Text), ("targetAverageUtilization", Int)])),
    ("containerResource", Record(&[])),
    ("pods", Record(&[])),
    ("object", Record(&[])),
    ("external", Record(&[])),
]);
const OVERLAYS: Shape = List(&Record(&[("kind", Text), ("name", Text), ("patches", List(&Record(&[("path", Text)])))]));
const ISTIO_K8S: Shape =
    Record(&[("overlays", OVERLAYS), ("strategy", STRATEGY), ("nodeSelector", LABELS), ("tolerations", RECORDS)]);
const COMPONENT: Shape = Record(&[("name", Text), ("namespace", Text), ("enabled", Bool), ("k8s", ISTIO_K8S)]);
const COMPONENTS: Shape = Record(&[
    ("base", COMPONENT),
    ("pilot", COMPONENT),
    ("cni", COMPONENT),
    ("ztunnel", COMPONENT),
    ("istiodRemote", COMPONENT),
    ("ingressGateways", List(&COMPONENT)),
    ("egressGateways", List(&COMPONENT)),
]);
const ISTIO_OPERATOR: Shape =
    Record(&[("namespace", Text), ("profile", Text), ("components", COMPONENTS), ("values", Record(&[]))]);

/// The fields beside `metadata`, for the kinds that an overlay reads.
fn fields(group: &str, kind: &str) -> Option<&'static [(&'static str, Shape)]> {
    Some(match (group, kind) {
        ("apps" | "extensions", "Deployment" | "DaemonSet" | "StatefulSet" | "ReplicaSet") | ("batch", "Job") => {
            &[("spec", WORKLOAD)]
        }
        ("", "Pod") => &[("spec", POD)],
        ("", "Service") => &[("spec", SERVICE)],
        ("", "ConfigMap") => &[("data", LABELS)],
        ("", "Node" | "ServiceAccount") => &[],
        ("", "PersistentVolumeClaim") => &[("spec", Record(&[("accessModes", TEXTS)]))],
        ("networking.k8s.io" | "extensions", "Ingress") => &[("spec", INGRESS)],
        ("networking.k8s.io", "IngressClass") => &[("spec", Record(&[("controller", Text)]))],
        ("rbac.authorization.k8s.io", "Role" | "ClusterRole") => {
            &[("rules", RULES), ("aggregationRule", Record(&[("clusterRoleSelectors", List(&SELECTOR))]))]
        }
        ("rbac.authorization.k8s.io", _) => &[("roleRef", LABELS), ("subjects", List(&LABELS))],
        ("admissionregistration.k8s.io", _) => &[("webhooks", List(&WEBHOOK))],
        ("apiextensions.k8s.io", _) => &[("spec", DEFINITION)],
        ("autoscaling", _) => &[("spec", Record(&[("scaleTargetRef", LABELS), ("metrics", List(&METRIC))]))],
        ("keda.sh", "ScaledObject") => &[("spec", Record(&[("scaleTargetRef", LABELS)]))],
        ("autoscaling.k8s.io", "VerticalPodAutoscaler") => &[("spec", Record(&[("targetRef", LABELS)]))],
        ("batch", "CronJob") => {
            &[("spec", Record(&[("schedule", Text), ("timeZone", Text), ("jobTemplate", Record(&[]))]))]
        }
        ("policy", "PodDisruptionBudget") => {
            &[("spec", Record(&[("selector", SELECTOR), ("minAvailable", IntOrText), ("maxUnavailable", IntOrText)]))]
        }
        ("install.istio.io" | "operator.istio.io", "IstioOperator") => &[("spec", ISTIO_OPERATOR)],
        _ => return None,
    })
}

pub fn is_known(group: &str, kind: &str) -> bool {
    fields(group, kind).is_some()
}

/// The first mistyped field: its path, inside out, and what it must be.
type Misfit = (Vec<Step>, &'static str);

impl Shape {
    fn misfit(&self, value: &Value) -> Option<Misfit> {
        let below = |step: Step, (mut path, needed): Misfit| {
            path.push(step);
            (path, needed)
        };
        let needed = match (self, value) {
            (Any, _) | (_, Value::Null) | (Text | IntOrText, Value::String(_)) | (Bool, Value::Bool(_)) => return None,
            (Int | IntOrText, _) if value.is_i64() => return None,
            (Int | Bool, Value::String(text)) if is_placeholder(text) => return None,
            (List(item), Value::Array(items)) => {
                let misfit = |value: &Value| match (item, value) {
                    (Record(_) | Map(_), Value::Null) => Some((Vec::new(), "a map")),
                    (Text, Value::Null) => Some((Vec::new(), "a string")),
                    _ => item.misfit(value),
                };
                return items.iter().enumerate().find_map(|(index, v)| Some(below(Step::Index(index), misfit(v)?)));
            }
            (Map(shape), Value::Object(map)) => {
                return map
                    .iter()
                    .find_map(|(key, value)| shape.misfit(value).map(|found| below(Step::key(key), found)));
            }
            (Annotations, Value::Object(map)) => {
                let mut own = map.iter().filter(|(key, value)| !(value.is_u64() && is_host_annotation(key)));
                return own.find_map(|(key, value)| Text.misfit(value).map(|found| below(Step::key(key), found)));
            }
            (Record(fields), Value::Object(map)) => {
                let shape = |key: &str| fields.iter().find(|(name, _)| *name == key).map(|(_, shape)| shape);
                return map
                    .iter()
                    .find_map(|(key, value)| shape(key)?.misfit(value).map(|found| below(Step::key(key), found)));
            }
            (Bool, _) => "true or false",
            (Int, _) => "a whole number",
            (IntOrText, _) => "a whole number or a string",
            (Text, _) => "a string",
            (List(_), _) => "a list",
            (Map(_) | Annotations | Record(_), _) => "a map",
        };
        Some((Vec::new(), needed))
    }
}

/// The path, message and way out for the first mistyped field of a value.
pub fn misfit(group: &str, kind: &str, object: &Value) -> Option<(Path, String, String)> {
    let found = fields(group, kind).and_then(|fields| Record(fields).misfit(object));
    Record(&[("metadata", METADATA)]).misfit(object).or(found).map(|found| explain(found, object))
}

fn explain((mut steps, needed): Misfit, object: &Value) -> (Path, String, String) {
    steps.reverse();
    let path = Path(steps);
    let value = path.get(object);
    let help = match value {
        Value::Bool(_) | Value::Number(_) if needed == "a string" => "put quotes around it".to_owned(),
        Value::String(text) if text.parse::<i64>().is_ok() && needed == "a whole number" => {
            "remove its quotes".to_owned()
        }
        _ => format!("write it as {needed}, or remove it"),
    };
    let message = format!("{path} must be {needed} but is {}, so the object is invalid", type_of(value));
    (path, message, help)
}

/// Checks a custom resource's `spec` against the shape that one overlay reads.
pub fn check_spec(object: &Object, shape: Shape) -> Result<(), Finding> {
    check_field(object, &"spec".into(), shape)
}

pub fn check_field(object: &Object, field: &Path, shape: Shape) -> Result<(), Finding> {
    let Some((mut steps, needed)) = shape.misfit(field.get(object.value())) else { return Ok(()) };
    steps.extend(field.0.iter().rev().cloned());
    let (path, message, help) = explain((steps, needed), object.value());
    Err(object.finding(code::WRONG_TYPE, path, message).help(help))
}

pub fn check(object: &Object) -> Result<(), Finding> {
    // A patch may hold directives such as `$patch: delete` where the object has none.
    match misfit(object.group(), object.kind(), object.value()).filter(|_| object.standing != Standing::Fragment) {
        Some((path, message, help)) => Err(object.finding(code::WRONG_TYPE, path, message).help(help)),
        None => Ok(()),
    }
}
