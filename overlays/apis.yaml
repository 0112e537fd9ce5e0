# Built-in APIs that Kubernetes has removed, up to 1.37. Beta versions are from the upstream deprecation guide and the
# lifecycle data of kubernetes/api, and the RBAC, PriorityClass and RuntimeClass alphas from the release notes. The
# releases before 1.9 were not checked against a source. Removals after 1.37 are upstream's plan.
#
# `versions` runs from newest to oldest. `since` is the first release that serves a version and `gone` the first that
# does not. A version with `manual` differs in more than lbfix converts, and says what to do.
groups:
  - admissionregistration.k8s.io
  - apiextensions.k8s.io
  - apiregistration.k8s.io
  - apps
  - auditregistration.k8s.io
  - authentication.k8s.io
  - authorization.k8s.io
  - autoscaling
  - batch
  - certificates.k8s.io
  - coordination.k8s.io
  - discovery.k8s.io
  - events.k8s.io
  - extensions
  - flowcontrol.apiserver.k8s.io
  - internal.apiserver.k8s.io
  - networking.k8s.io
  - node.k8s.io
  - policy
  - rbac.authorization.k8s.io
  - resource.k8s.io
  - scheduling.k8s.io
  - settings.k8s.io
  - storage.k8s.io
  - storagemigration.k8s.io

# Betas that came after 1.23 are off unless a cluster turns them on (KEP-3136). This release removed the last of the others.
lastDefaultBetaGone: "1.32"

lineages:
  - kinds: [Deployment, ReplicaSet, DaemonSet, StatefulSet, ControllerRevision]
    versions:
      - {name: apps/v1, since: "1.9"}
      - {name: apps/v1beta2, gone: "1.16"}
      - {name: apps/v1beta1, gone: "1.16"}
      - {name: extensions/v1beta1, gone: "1.16"}
  - kinds: [Ingress, IngressClass]
    versions:
      - {name: networking.k8s.io/v1, since: "1.19"}
      - {name: networking.k8s.io/v1beta1, gone: "1.22"}
      - {name: extensions/v1beta1, gone: "1.22"}
  - kinds: [NetworkPolicy]
    versions:
      - {name: networking.k8s.io/v1, since: "1.8"}
      - {name: extensions/v1beta1, gone: "1.16"}
  - kinds: [ServiceCIDR, IPAddress]
    versions:
      - {name: networking.k8s.io/v1, since: "1.33"}
      - {name: networking.k8s.io/v1beta1, gone: "1.37"}
      - {name: networking.k8s.io/v1alpha1, gone: "1.33", manual: compare its fields with the v1 reference}
  - kinds: [Role, ClusterRole, RoleBinding, ClusterRoleBinding]
    versions:
      - {name: rbac.authorization.k8s.io/v1, since: "1.8"}
      - {name: rbac.authorization.k8s.io/v1beta1, gone: "1.22"}
      - {name: rbac.authorization.k8s.io/v1alpha1, gone: "1.23"}
  - kinds: [PriorityClass]
    versions:
      - {name: scheduling.k8s.io/v1, since: "1.14"}
      - {name: scheduling.k8s.io/v1beta1, gone: "1.22"}
      - {name: scheduling.k8s.io/v1alpha1, gone: "1.23"}
  - kinds: [APIService]
    versions:
      - {name: apiregistration.k8s.io/v1, since: "1.10"}
      - {name: apiregistration.k8s.io/v1beta1, gone: "1.22"}
  - kinds: [MutatingWebhookConfiguration, ValidatingWebhookConfiguration]
    versions:
      - {name: admissionregistration.k8s.io/v1, since: "1.16"}
      - {name: admissionregistration.k8s.io/v1beta1, gone: "1.22"}
  - kinds: [ValidatingAdmissionPolicy, ValidatingAdmissionPolicyBinding]
    versions:
      - {name: admissionregistration.k8s.io/v1, since: "1.30"}
      - {name: admissionregistration.k8s.io/v1beta1, gone: "1.34"}
      - {name: admissionregistration.k8s.io/v1alpha1, gone: "1.32", manual: compare its fields with the v1 reference}
  - kinds: [CustomResourceDefinition]
    versions:
      - {name: apiextensions.k8s.io/v1, since: "1.16"}
      - {name: apiextensions.k8s.io/v1beta1, gone: "1.22"}
  - kinds: [PodDisruptionBudget]
    versions:
      - {name: policy/v1, since: "1.21"}
      - {name: policy/v1beta1, gone: "1.25"}
  - kinds: [CronJob]
    versions:
      - {name: batch/v1, since: "1.21"}
      - {name: batch/v1beta1, since: "1.8", gone: "1.25"}
      - {name: batch/v2alpha1, gone: "1.21", manual: "set its job history limits, which had no defaults, and use batch/v1"}
  - kinds: [HorizontalPodAutoscaler]
    versions:
      - {name: autoscaling/v2, since: "1.23"}
      - {name: autoscaling/v2beta2, gone: "1.26"}
      - {name: autoscaling/v2beta1, gone: "1.25"}
      - {name: extensions/v1beta1, gone: "1.6", manual: write it anew as autoscaling/v2}
  - kinds: [PodSecurityPolicy]
    instead: >-
      label the namespace for Pod Security Admission (pod-security.kubernetes.io/enforce) or use a policy engine, then
      delete this object and the rules that grant `use` of it
    versions:
      - {name: policy/v1beta1, since: "1.10", gone: "1.25"}
      - {name: extensions/v1beta1, gone: "1.16"}
  - kinds: [Lease]
    versions:
      - {name: coordination.k8s.io/v1, since: "1.14"}
      - {name: coordination.k8s.io/v1beta1, gone: "1.22"}
  - kinds: [RuntimeClass]
    versions:
      - {name: node.k8s.io/v1, since: "1.20"}
      - {name: node.k8s.io/v1beta1, gone: "1.25"}
      - {name: node.k8s.io/v1alpha1, gone: "1.24", manual: "move `spec.runtimeHandler` to `handler` under node.k8s.io/v1"}
  - kinds: [StorageClass]
    versions:
      - {name: storage.k8s.io/v1, since: "1.6"}
      - {name: storage.k8s.io/v1beta1, gone: "1.22"}
  - kinds: [VolumeAttachment]
    versions:
      - {name: storage.k8s.io/v1, since: "1.13"}
      - {name: storage.k8s.io/v1beta1, gone: "1.22"}
  - kinds: [VolumeAttributesClass]
    versions:
      - {name: storage.k8s.io/v1, since: "1.34"}
      - {name: storage.k8s.io/v1beta1, gone: "1.37"}
      - {name: storage.k8s.io/v1alpha1, gone: "1.35"}
  - kinds: [DeviceClass, ResourceClaim, ResourceClaimTemplate, ResourceSlice]
    versions:
      - {name: resource.k8s.io/v1, since: "1.34"}
      - {name: resource.k8s.io/v1beta2, gone: "1.39", manual: compare its fields with the v1 reference}
      - {name: resource.k8s.io/v1beta1, gone: "1.38", manual: compare its fields with the v1 reference}
  - kinds: [CSINode]
    versions:
      - {name: storage.k8s.io/v1, since: "1.17"}
      - {name: storage.k8s.io/v1beta1, gone: "1.22"}
  - kinds: [CSIDriver]
    versions:
      - {name: storage.k8s.io/v1, since: "1.19"}
      - {name: storage.k8s.io/v1beta1, gone: "1.22"}
  - kinds: [CSIStorageCapacity]
    versions:
      - {name: storage.k8s.io/v1, since: "1.24"}
      - {name: storage.k8s.io/v1beta1, gone: "1.27"}
  - kinds: [FlowSchema]
    versions:
      - {name: flowcontrol.apiserver.k8s.io/v1, since: "1.29"}
      - {name: flowcontrol.apiserver.k8s.io/v1beta3, since: "1.26", gone: "1.32"}
      - {name: flowcontrol.apiserver.k8s.io/v1beta2, since: "1.23", gone: "1.29"}
      - {name: flowcontrol.apiserver.k8s.io/v1beta1, gone: "1.26"}
  - kinds: [PriorityLevelConfiguration]
    versions:
      - {name: flowcontrol.apiserver.k8s.io/v1, since: "1.29"}
      - {name: flowcontrol.apiserver.k8s.io/v1beta3, since: "1.26", gone: "1.32"}
      - {name: flowcontrol.apiserver.k8s.io/v1beta2, since: "1.23", gone: "1.29"}
      - {name: flowcontrol.apiserver.k8s.io/v1beta1, gone: "1.26"}
  - kinds: [TokenReview]
    versions:
      - {name: authentication.k8s.io/v1, since: "1.6"}
      - {name: authentication.k8s.io/v1beta1, gone: "1.22"}
  - kinds: [SubjectAccessReview, LocalSubjectAccessReview, SelfSubjectAccessReview, SelfSubjectRulesReview]
    versions:
      - {name: authorization.k8s.io/v1, since: "1.6"}
      - {name: authorization.k8s.io/v1beta1, gone: "1.22", manual: "use v1, where `spec.group` is `spec.groups`"}
  - kinds: [CertificateSigningRequest]
    versions:
      - {name: certificates.k8s.io/v1, since: "1.19"}
      - {name: certificates.k8s.io/v1beta1, gone: "1.22", manual: "choose `spec.signerName` and `spec.usages`, which v1 requires"}
  - kinds: [EndpointSlice]
    versions:
      - {name: discovery.k8s.io/v1, since: "1.21"}
      - {name: discovery.k8s.io/v1beta1, gone: "1.25"}
  - kinds: [Event]
    versions:
      - {name: events.k8s.io/v1, since: "1.19"}
      - {name: events.k8s.io/v1beta1, gone: "1.25", manual: "drop it, or write it anew with the fields that v1 requires"}
  - kinds: [PodPreset]
    instead: put its settings into the pods, or inject them with a mutating webhook
    versions:
      - {name: settings.k8s.io/v1alpha1, gone: "1.20"}
  - kinds: [AuditSink]
    instead: configure the API server's audit webhook
    versions:
      - {name: auditregistration.k8s.io/v1alpha1, gone: "1.19"}
  - kinds: [InitializerConfiguration]
    instead: use a mutating webhook
    versions:
      - {name: admissionregistration.k8s.io/v1alpha1, gone: "1.14"}
  - kinds: [Job]
    versions:
      - {name: batch/v1, since: "1.2"}
      - {name: extensions/v1beta1, gone: "1.6", manual: use batch/v1 and remove its selector}
  - kinds: [ThirdPartyResource]
    instead: write a CustomResourceDefinition
    versions:
      - {name: extensions/v1beta1, gone: "1.8"}
