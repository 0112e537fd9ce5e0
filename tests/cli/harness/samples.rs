//! Manifests that several tests use.

/// `ingress-v1` turns this into [`NEW_INGRESS`].
pub const OLD_INGRESS: &str = "\
# Grüße from the shop 🛒
apiVersion: networking.k8s.io/v1beta1
kind: Ingress
metadata:
  name: shop
spec:
  rules:
  - host: shop.example.com
    http:
      paths:
      - path: /
        pathType: Prefix
        backend:
          serviceName: web # the storefront
          servicePort: 80
";

pub const NEW_INGRESS: &str = "\
# Grüße from the shop 🛒
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: shop
spec:
  rules:
  - host: shop.example.com
    http:
      paths:
      - path: /
        pathType: Prefix
        backend:
          service:
            name: web # the storefront
            port:
              number: 80
";

/// The Service behind those Ingresses. With a port other than 80, `traffic-path` warns.
pub fn service(port: u16) -> String {
    format!("apiVersion: v1\nkind: Service\nmetadata:\n  name: web\nspec:\n  ports:\n  - port: {port}\n")
}

/// Nothing replaces it, so it is an `api-removed` error.
pub const REMOVED_API: &str = "\
apiVersion: policy/v1beta1
kind: PodSecurityPolicy
metadata:
  name: restricted
spec:
  privileged: false
";

/// Converted only when `daemonset` is given it as a target.
pub const DEPLOYMENT: &str = "\
apiVersion: apps/v1
kind: Deployment
metadata:
  name: edge
spec:
  replicas: 2
  selector:
    matchLabels:
      app: edge
  template:
    metadata:
      labels:
        app: edge
    spec:
      containers:
      - name: proxy
        image: registry.example.com/proxy:1
";

pub const AUTOSCALER: &str = "\
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: edge-by-cpu
spec:
  scaleTargetRef:
    apiVersion: apps/v1
    kind: Deployment
    name: edge
  maxReplicas: 5
";

/// An ingress-nginx that needs EndpointSlices, which [`ROLE`] lacks.
pub const CONTROLLER: &str = "\
apiVersion: apps/v1
kind: Deployment
metadata:
  name: gate
  namespace: edge
spec:
  selector:
    matchLabels:
      app: gate
  template:
    metadata:
      labels:
        app: gate
    spec:
      serviceAccountName: gate
      containers:
      - name: controller
        image: registry.k8s.io/ingress-nginx/controller:v1.15.1
        args:
        - /nginx-ingress-controller
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: gate
  namespace: edge
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: gate
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: gate
subjects:
- kind: ServiceAccount
  name: gate
  namespace: edge
";

pub const ROLE: &str = r#"apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: gate
rules:
- apiGroups: [""]
  resources: [configmaps, endpoints, namespaces, nodes, pods, secrets, services]
  verbs: [get, list, watch]
- apiGroups: [""]
  resources: [events]
  verbs: [create, patch]
- apiGroups: [networking.k8s.io]
  resources: [ingresses, ingressclasses]
  verbs: [get, list, watch]
- apiGroups: [networking.k8s.io]
  resources: [ingresses/status]
  verbs: [update]
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [create, get, update]
"#;

pub fn new_ingress_of_class_nginx() -> String {
    NEW_INGRESS.replace("spec:\n", "spec:\n  ingressClassName: nginx\n")
}

/// Beside [`CONTROLLER`], this makes `ingress-class` add the IngressClass `nginx`.
pub fn ingress_of_class_nginx() -> String {
    OLD_INGRESS.replace(
        "  name: shop\n",
        "  name: shop\n  annotations:\n    kubernetes.io/ingress.class: nginx\n",
    )
}

/// An `LbFix` whose `spec` is this text, from line 5 on.
pub fn config(spec: &str) -> String {
    format!(
        "apiVersion: lbfix.dev/v1\nkind: LbFix\nmetadata: {{name: lbfix}}\nspec:\n{}",
        indented(spec)
    )
}

pub fn stream(documents: &[&str]) -> String {
    documents.join("---\n")
}

/// A `List` or `ResourceList` of these documents.
pub fn list(kind: &str, items: &[&str]) -> String {
    let api_version = if kind == "List" {
        "v1"
    } else {
        "config.kubernetes.io/v1"
    };
    let items: String = items.iter().map(|item| format!("-{}", &indented(item)[1..])).collect();
    format!("apiVersion: {api_version}\nkind: {kind}\nitems:\n{items}")
}

pub fn indented(text: &str) -> String {
    text.lines().map(|line| format!("  {line}\n")).collect()
}

pub fn utf16(text: &str, bytes_of: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(bytes_of).collect()
}
