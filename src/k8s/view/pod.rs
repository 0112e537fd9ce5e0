//! Pod templates and what is in them.

use super::common::{LabelSelector, Metadata, Requirement, StringMap};
use super::field::{Field, views};

const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";

views! {
    pub struct PodTemplate: new;
    pub struct PodSpec;
    pub struct PodAffinityTerm;
    /// Of a pod or of a container.
    pub struct SecurityContext;
    pub struct Container: new;
    pub struct EnvVar;
    pub struct ContainerPort;
    pub struct VolumeMount;
    pub struct Volume;
}

impl<'a> PodTemplate<'a> {
    #[inline]
    pub fn spec(self) -> PodSpec<'a> {
        PodSpec(self.key("spec"))
    }

    #[inline]
    pub fn labels(self) -> StringMap<'a> {
        Metadata::inside(self.0).labels()
    }

    #[inline]
    pub fn annotations(self) -> StringMap<'a> {
        Metadata::inside(self.0).annotations()
    }
}

impl<'a> PodSpec<'a> {
    pub fn init_containers(self) -> impl Iterator<Item = Container<'a>> {
        self.key("initContainers").items().map(Container)
    }

    pub fn volume_list(self) -> Field<'a> {
        self.key("volumes")
    }

    pub fn service_account_name(self) -> Field<'a> {
        self.key("serviceAccountName")
    }

    pub fn deprecated_service_account(self) -> Field<'a> {
        self.key("serviceAccount")
    }

    pub fn host_network(self) -> Field<'a> {
        self.key("hostNetwork")
    }

    pub fn node_name(self) -> Field<'a> {
        self.key("nodeName")
    }

    pub fn node_selector(self) -> StringMap<'a> {
        StringMap(self.key("nodeSelector"))
    }

    pub fn node_affinity(self) -> Field<'a> {
        self.key("affinity").key("nodeAffinity")
    }

    pub fn anti_affinity(self) -> Field<'a> {
        self.key("affinity").key("podAntiAffinity")
    }

    pub fn security_context(self) -> SecurityContext<'a> {
        SecurityContext(self.key("securityContext"))
    }

    #[inline]
    pub fn container(self, index: usize) -> Container<'a> {
        Container(self.key("containers").item(index))
    }

    #[inline]
    pub fn containers(self) -> impl Iterator<Item = Container<'a>> {
        self.key("containers").items().map(Container)
    }

    pub fn volumes(self) -> impl Iterator<Item = Volume<'a>> {
        self.volume_list().items().map(Volume)
    }

    /// The expressions of every term that the scheduler must honour.
    pub fn required_node_affinity(self) -> impl Iterator<Item = Requirement<'a>> {
        self.required_node_terms().flat_map(LabelSelector::match_expressions)
    }

    pub fn required_anti_affinity(self) -> impl Iterator<Item = PodAffinityTerm<'a>> {
        self.anti_affinity().key(REQUIRED).items().map(PodAffinityTerm)
    }

    /// The init containers too, since a sidecar may be one.
    pub fn all_containers(self) -> impl Iterator<Item = Container<'a>> {
        self.containers().chain(self.init_containers())
    }

    /// The `key` of each toleration. One that is empty tolerates every taint.
    pub fn tolerated_keys(self) -> impl Iterator<Item = Field<'a>> {
        self.key("tolerations").items().map(|toleration| toleration.key("key"))
    }

    /// A node must fit one of them.
    pub fn required_node_terms(self) -> impl Iterator<Item = LabelSelector<'a>> {
        self.node_affinity()
            .key(REQUIRED)
            .key("nodeSelectorTerms")
            .items()
            .map(LabelSelector)
    }
}

impl<'a> PodAffinityTerm<'a> {
    pub fn label_selector(self) -> LabelSelector<'a> {
        LabelSelector(self.key("labelSelector"))
    }

    pub fn match_label_keys(self) -> Field<'a> {
        self.key("matchLabelKeys")
    }

    pub fn topology_key(self) -> Field<'a> {
        self.key("topologyKey")
    }
}

impl<'a> SecurityContext<'a> {
    pub fn run_as_user(self) -> Field<'a> {
        self.key("runAsUser")
    }

    pub fn added_capabilities(self) -> Field<'a> {
        self.key("capabilities").key("add")
    }

    pub fn dropped_capabilities(self) -> Field<'a> {
        self.key("capabilities").key("drop")
    }
}

impl<'a> Container<'a> {
    #[inline]
    pub fn name(self) -> Field<'a> {
        self.key("name")
    }

    #[inline]
    pub fn image(self) -> Field<'a> {
        self.key("image")
    }

    #[inline]
    pub fn command(self) -> Field<'a> {
        self.key("command")
    }

    #[inline]
    pub fn args(self) -> Field<'a> {
        self.key("args")
    }

    pub fn env_list(self) -> Field<'a> {
        self.key("env")
    }

    #[inline]
    pub fn ports(self) -> impl Iterator<Item = ContainerPort<'a>> {
        self.key("ports").items().map(ContainerPort)
    }

    pub fn volume_mounts(self) -> impl Iterator<Item = VolumeMount<'a>> {
        self.key("volumeMounts").items().map(VolumeMount)
    }

    pub fn security_context(self) -> SecurityContext<'a> {
        SecurityContext(self.key("securityContext"))
    }

    pub fn readiness_path(self) -> Field<'a> {
        self.key("readinessProbe").key("httpGet").key("path")
    }

    pub fn env(self) -> impl DoubleEndedIterator<Item = EnvVar<'a>> {
        self.env_list().items().map(EnvVar)
    }

    pub fn probes(self) -> impl Iterator<Item = Field<'a>> {
        ["readinessProbe", "livenessProbe", "startupProbe"]
            .map(|probe| self.key(probe))
            .into_iter()
    }

    pub fn probed_ports(self) -> impl Iterator<Item = Field<'a>> {
        let actions = self
            .probes()
            .flat_map(|probe| ["httpGet", "tcpSocket", "grpc"].map(|action| probe.key(action)));
        actions.map(|action| action.key("port")).filter(|port| !port.is_null())
    }

    /// For each item of `envFrom`, the name of its ConfigMap. It is null for a Secret.
    pub fn env_sources(self) -> impl Iterator<Item = Field<'a>> {
        self.key("envFrom")
            .items()
            .map(|source| source.key("configMapRef").key("name"))
    }

    /// Of the ConfigMaps that its environment comes from.
    pub fn config_map_names(self) -> impl Iterator<Item = Field<'a>> {
        let single = self
            .env()
            .map(|variable| variable.key("valueFrom").key("configMapKeyRef").key("name"));
        self.env_sources().chain(single)
    }
}

impl<'a> EnvVar<'a> {
    #[inline]
    pub fn name(self) -> Field<'a> {
        self.key("name")
    }

    /// Its `value`.
    pub fn literal(self) -> Field<'a> {
        self.key("value")
    }

    pub fn field_path(self) -> Field<'a> {
        self.key("valueFrom").key("fieldRef").key("fieldPath")
    }
}

impl<'a> ContainerPort<'a> {
    #[inline]
    pub fn name(self) -> Field<'a> {
        self.key("name")
    }

    pub fn host_port(self) -> Field<'a> {
        self.key("hostPort")
    }

    pub fn protocol(self) -> &'a str {
        self.key("protocol").as_str().unwrap_or("TCP")
    }

    pub fn number(self) -> Field<'a> {
        self.key("containerPort")
    }
}

impl<'a> VolumeMount<'a> {
    #[inline]
    pub fn name(self) -> Field<'a> {
        self.key("name")
    }

    pub fn mount_path(self) -> Field<'a> {
        self.key("mountPath")
    }

    pub fn sub_path(self) -> Field<'a> {
        self.key("subPath")
    }
}

impl<'a> Volume<'a> {
    #[inline]
    pub fn name(self) -> Field<'a> {
        self.key("name")
    }

    pub fn claim_name(self) -> Field<'a> {
        self.key("persistentVolumeClaim").key("claimName")
    }

    pub fn secret_name(self) -> Field<'a> {
        self.key("secret").key("secretName")
    }

    pub fn config_map_name(self) -> Field<'a> {
        self.key("configMap").key("name")
    }

    /// The key that its ConfigMap's `items` put at this file, if they do.
    pub fn config_map_key(self, file: &str) -> Option<Field<'a>> {
        let mut items = self.key("configMap").key("items").items();
        items
            .find(|item| item.key("path").as_str() == Some(file))
            .map(|item| item.key("key"))
    }
}
