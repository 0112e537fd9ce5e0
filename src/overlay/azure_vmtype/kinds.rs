//! The kinds of Cluster API and of its Azure provider.

use crate::k8s::kinds::kind;
use crate::model::Kind;

const CORE: &[&str] = &["cluster.x-k8s.io", "exp.cluster.x-k8s.io"];
const BOOTSTRAP: &[&str] = &["bootstrap.cluster.x-k8s.io"];
pub const CONTROL_PLANE_GROUPS: &[&str] = &["controlplane.cluster.x-k8s.io"];
const INFRASTRUCTURE: &str = "infrastructure.cluster.x-k8s.io";

/// Names the Cluster that an object belongs to.
pub const CLUSTER_LABEL: &str = "cluster.x-k8s.io/cluster-name";

pub const CLUSTER: Kind = kind("Cluster", CORE);
pub const CLUSTER_CLASS: Kind = kind("ClusterClass", CORE);
pub const MACHINE: Kind = kind("Machine", CORE);
const MACHINE_DEPLOYMENT: Kind = kind("MachineDeployment", CORE);
const MACHINE_POOL: Kind = kind("MachinePool", CORE);
const MACHINE_SET: Kind = kind("MachineSet", CORE);

const CONFIG: Kind = kind("KubeadmConfig", BOOTSTRAP);
const CONFIG_TEMPLATE: Kind = kind("KubeadmConfigTemplate", BOOTSTRAP);
const CONTROL_PLANE: Kind = kind("KubeadmControlPlane", CONTROL_PLANE_GROUPS);
pub const CONTROL_PLANE_TEMPLATE: Kind = kind("KubeadmControlPlaneTemplate", CONTROL_PLANE_GROUPS);

pub const AZURE_CLUSTER: Kind = kind("AzureCluster", &[INFRASTRUCTURE]);
const AZURE_MACHINE: Kind = kind("AzureMachine", &[INFRASTRUCTURE]);
const AZURE_MACHINE_TEMPLATE: Kind = kind("AzureMachineTemplate", &[INFRASTRUCTURE]);
pub const AZURE_MACHINE_POOL: Kind = kind(
    "AzureMachinePool",
    &[INFRASTRUCTURE, "exp.infrastructure.cluster.x-k8s.io"],
);

pub const ALL: &[Kind] = &[
    CLUSTER,
    CLUSTER_CLASS,
    MACHINE,
    MACHINE_DEPLOYMENT,
    MACHINE_POOL,
    MACHINE_SET,
    CONFIG,
    CONFIG_TEMPLATE,
    CONTROL_PLANE,
    CONTROL_PLANE_TEMPLATE,
    AZURE_CLUSTER,
    AZURE_MACHINE,
    AZURE_MACHINE_TEMPLATE,
    AZURE_MACHINE_POOL,
];

/// Each kind with the place of its kubeadm settings, which is the same in every version.
pub const CONFIGS: [(Kind, &str); 4] = [
    (CONFIG, "spec"),
    (CONFIG_TEMPLATE, "spec.template.spec"),
    (CONTROL_PLANE, "spec.kubeadmConfigSpec"),
    (CONTROL_PLANE_TEMPLATE, "spec.template.spec.kubeadmConfigSpec"),
];

/// The kinds that pair a config with the infrastructure that boots with it.
pub const OWNERS: [Kind; 5] = [MACHINE, MACHINE_SET, MACHINE_DEPLOYMENT, MACHINE_POOL, CLUSTER_CLASS];

/// The kinds of single VM, each with the place of its operating system.
pub const SINGLE_VMS: [(Kind, &str); 2] = [
    (AZURE_MACHINE, "spec.osDisk.osType"),
    (AZURE_MACHINE_TEMPLATE, "spec.template.spec.osDisk.osType"),
];

/// What a reference to a scale set gives as its kind.
pub const SCALE_SETS: [&str; 2] = [AZURE_MACHINE_POOL.name, "AzureMachinePoolTemplate"];
