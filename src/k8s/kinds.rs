//! The kinds that overlays share. One that only a single overlay knows is declared in that overlay's folder.

use crate::model::{Kind, Object};

/// The API server gives each Namespace this label.
pub const NAMESPACE_NAME_LABEL: &str = "kubernetes.io/metadata.name";

pub const fn kind(name: &'static str, groups: &'static [&'static str]) -> Kind {
    Kind { name, groups }
}

const CORE: &[&str] = &[""];
const APPS: &[&str] = &["apps", "extensions"];
const NETWORKING: &[&str] = &["networking.k8s.io", "extensions"];
const RBAC: &[&str] = &["rbac.authorization.k8s.io"];

pub const CLAIM: Kind = kind("PersistentVolumeClaim", CORE);
pub const CONFIG_MAP: Kind = kind("ConfigMap", CORE);
pub const ENDPOINTS: Kind = kind("Endpoints", CORE);
pub const NAMESPACE: Kind = kind("Namespace", CORE);
pub const NODE: Kind = kind("Node", CORE);
pub const POD: Kind = kind("Pod", CORE);
pub const REPLICATION_CONTROLLER: Kind = kind("ReplicationController", CORE);
pub const SECRET: Kind = kind("Secret", CORE);
pub const SERVICE: Kind = kind("Service", CORE);
pub const SERVICE_ACCOUNT: Kind = kind("ServiceAccount", CORE);

pub const DAEMON_SET: Kind = kind("DaemonSet", APPS);
pub const DEPLOYMENT: Kind = kind("Deployment", APPS);
pub const REPLICA_SET: Kind = kind("ReplicaSet", APPS);
pub const STATEFUL_SET: Kind = kind("StatefulSet", APPS);
pub const DEPLOYMENT_CONFIG: Kind = kind("DeploymentConfig", &["apps.openshift.io", ""]);
pub const ROLLOUT: Kind = kind("Rollout", &["argoproj.io"]);
pub const JOB: Kind = kind("Job", &["batch"]);

/// The [`WORKLOADS`] and the given kinds as one constant, for an overlay's `READS`. Rust cannot join constant slices.
macro_rules! workloads_and {
    ($($other:expr),* $(,)?) => {{
        use $crate::k8s::kinds::*;
        &[
            DAEMON_SET,
            DEPLOYMENT,
            STATEFUL_SET,
            REPLICA_SET,
            REPLICATION_CONTROLLER,
            POD,
            ROLLOUT,
            DEPLOYMENT_CONFIG,
            $($other),*
        ]
    }};
}
pub(crate) use workloads_and;

/// Everything that runs pods which a Service can select.
pub const WORKLOADS: &[Kind] = workloads_and![];

pub const AUTOSCALER: Kind = kind("HorizontalPodAutoscaler", &["autoscaling"]);
pub const BUDGET: Kind = kind("PodDisruptionBudget", &["policy"]);
pub const SCALED_OBJECT: Kind = kind("ScaledObject", &["keda.sh", "keda.k8s.io"]);
pub const VERTICAL_AUTOSCALER: Kind = kind("VerticalPodAutoscaler", &["autoscaling.k8s.io"]);

pub const INGRESS: Kind = kind("Ingress", NETWORKING);
pub const INGRESS_CLASS: Kind = kind("IngressClass", NETWORKING);
pub const NETWORK_POLICY: Kind = kind("NetworkPolicy", NETWORKING);
pub const ISTIO_OPERATOR: Kind = kind("IstioOperator", &["install.istio.io", "operator.istio.io"]);
pub const VALIDATING_WEBHOOKS: Kind = kind("ValidatingWebhookConfiguration", &["admissionregistration.k8s.io"]);

pub const GATEWAY_GROUP: &str = "gateway.networking.k8s.io";
pub const BACKEND_TLS_POLICY: Kind = kind("BackendTLSPolicy", &[GATEWAY_GROUP]);
pub const GATEWAY: Kind = kind("Gateway", &[GATEWAY_GROUP]);
pub const GATEWAY_CLASS: Kind = kind("GatewayClass", &[GATEWAY_GROUP]);
pub const GRPC_ROUTE: Kind = kind("GRPCRoute", &[GATEWAY_GROUP]);
pub const HTTP_ROUTE: Kind = kind("HTTPRoute", &[GATEWAY_GROUP]);
pub const LISTENER_SET: Kind = kind("ListenerSet", &[GATEWAY_GROUP]);
pub const REFERENCE_GRANT: Kind = kind("ReferenceGrant", &[GATEWAY_GROUP]);
pub const TCP_ROUTE: Kind = kind("TCPRoute", &[GATEWAY_GROUP]);
pub const TLS_ROUTE: Kind = kind("TLSRoute", &[GATEWAY_GROUP]);
pub const UDP_ROUTE: Kind = kind("UDPRoute", &[GATEWAY_GROUP]);

pub const ISTIO_GROUP: &str = "networking.istio.io";
pub const DESTINATION_RULE: Kind = kind("DestinationRule", &[ISTIO_GROUP]);
pub const ISTIO_GATEWAY: Kind = kind("Gateway", &[ISTIO_GROUP]);
pub const VIRTUAL_SERVICE: Kind = kind("VirtualService", &[ISTIO_GROUP]);

pub const TRAEFIK_GROUPS: &[&str] = &["traefik.io", "traefik.containo.us"];
pub const INGRESS_ROUTE: Kind = kind("IngressRoute", TRAEFIK_GROUPS);

pub const ADDRESS_POOL: Kind = kind("IPAddressPool", &["metallb.io"]);
pub const ALB_PARAMETERS: Kind = kind("IngressClassParams", &["elbv2.k8s.aws"]);
pub const TARGET_GROUP_BINDING: Kind = kind("TargetGroupBinding", &["elbv2.k8s.aws", "eks.amazonaws.com"]);

pub const CERTIFICATE: Kind = kind("Certificate", &["cert-manager.io"]);
pub const CLUSTER_ISSUER: Kind = kind("ClusterIssuer", &["cert-manager.io"]);
pub const ISSUER: Kind = kind("Issuer", &["cert-manager.io"]);
pub const FLAGGER_CANARY: Kind = kind("Canary", &["flagger.app"]);
pub const HELM_RELEASE: Kind = kind("HelmRelease", &["helm.toolkit.fluxcd.io"]);
pub const GIT_REPOSITORY: Kind = kind("GitRepository", &["source.toolkit.fluxcd.io"]);
pub const OCI_REPOSITORY: Kind = kind("OCIRepository", &["source.toolkit.fluxcd.io"]);
pub const HELM_REPOSITORY: Kind = kind("HelmRepository", &["source.toolkit.fluxcd.io"]);
pub const FLUX_CHART: Kind = kind("HelmChart", &["source.toolkit.fluxcd.io"]);
pub const FLUX_KUSTOMIZATION: Kind = kind("Kustomization", &["kustomize.toolkit.fluxcd.io"]);
pub const RANCHER_CHART: Kind = kind("HelmChart", &["helm.cattle.io"]);
pub const RANCHER_CHART_CONFIG: Kind = kind("HelmChartConfig", &["helm.cattle.io"]);
pub const APPLICATION: Kind = kind("Application", &["argoproj.io"]);
pub const APP_PROJECT: Kind = kind("AppProject", &["argoproj.io"]);
pub const APPLICATION_SET: Kind = kind("ApplicationSet", &["argoproj.io"]);

pub const CLUSTER_ROLE: Kind = kind("ClusterRole", RBAC);
pub const CLUSTER_ROLE_BINDING: Kind = kind("ClusterRoleBinding", RBAC);
pub const ROLE: Kind = kind("Role", RBAC);
pub const ROLE_BINDING: Kind = kind("RoleBinding", RBAC);

pub const DEFINITION: &str = "CustomResourceDefinition";

/// Definitions are large, so no overlay's `READS` has them, which would have each one checked.
pub fn is_definition(object: &Object) -> bool {
    object.kind() == DEFINITION
}
