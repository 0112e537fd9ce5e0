# Which fields kustomize 5.8 changes, by kind. From its api/internal/konfig/builtinpluginconsts and the OpenAPI of
# Kubernetes 1.21 that it embeds; tests/hosts/trees compares the result with the real program.
#
# A path passes through lists, and `[]` marks one that is never created. With `inPods` the paths count from the pod
# spec of each kind in `podSpecs`. References are listed for the kinds that an overlay follows or changes.
podSpecs:
  Pod: spec
  ReplicationController: spec/template/spec
  Deployment: spec/template/spec
  ReplicaSet: spec/template/spec
  DaemonSet: spec/template/spec
  StatefulSet: spec/template/spec
  Job: spec/template/spec
  CronJob: spec/jobTemplate/spec/template/spec

fields:
  namePrefix:
    - {paths: [metadata/name]}
  nameSuffix:
    - {paths: [metadata/name]}
  namespace:
    - {version: v1, kinds: [Namespace], paths: [metadata/name]}
    - {group: apiregistration.k8s.io, kinds: [APIService], paths: [spec/service/namespace], create: true}
    - {kinds: [CustomResourceDefinition], paths: [spec/conversion/webhook/clientConfig/service/namespace]}
  commonAnnotations:
    - {paths: [metadata/annotations], create: true}
    - kinds: [ReplicationController, Deployment, ReplicaSet, DaemonSet, StatefulSet]
      paths: [spec/template/metadata/annotations]
      create: true
    - {group: batch, kinds: [Job], paths: [spec/template/metadata/annotations], create: true}
    - group: batch
      kinds: [CronJob]
      paths: [spec/jobTemplate/metadata/annotations, spec/jobTemplate/spec/template/metadata/annotations]
      create: true
  labels:
    - {paths: [metadata/labels], create: true}
  templateLabels:
    - {kinds: [ReplicationController, Deployment, ReplicaSet, DaemonSet], paths: [spec/template/metadata/labels], create: true}
    - group: apps
      kinds: [StatefulSet]
      paths: [spec/template/metadata/labels, "spec/volumeClaimTemplates[]/metadata/labels"]
      create: true
    - {group: batch, kinds: [Job], paths: [spec/template/metadata/labels], create: true}
    - group: batch
      kinds: [CronJob]
      paths: [spec/jobTemplate/metadata/labels, spec/jobTemplate/spec/template/metadata/labels]
      create: true
  commonLabels:
    - {version: v1, kinds: [Service, ReplicationController], paths: [spec/selector], create: true}
    - {kinds: [Deployment, ReplicaSet, DaemonSet], paths: [spec/selector/matchLabels], create: true}
    - {group: apps, kinds: [StatefulSet], paths: [spec/selector/matchLabels], create: true}
    - group: apps
      kinds: [Deployment, StatefulSet]
      inPods: true
      paths:
        - affinity/podAffinity/preferredDuringSchedulingIgnoredDuringExecution/podAffinityTerm/labelSelector/matchLabels
        - affinity/podAffinity/requiredDuringSchedulingIgnoredDuringExecution/labelSelector/matchLabels
        - affinity/podAntiAffinity/preferredDuringSchedulingIgnoredDuringExecution/podAffinityTerm/labelSelector/matchLabels
        - affinity/podAntiAffinity/requiredDuringSchedulingIgnoredDuringExecution/labelSelector/matchLabels
        - topologySpreadConstraints/labelSelector/matchLabels
    - {group: batch, kinds: [Job], paths: [spec/selector/matchLabels]}
    - {group: batch, kinds: [CronJob], paths: [spec/jobTemplate/spec/selector/matchLabels]}
    - {group: policy, kinds: [PodDisruptionBudget], paths: [spec/selector/matchLabels]}
    - group: networking.k8s.io
      kinds: [NetworkPolicy]
      paths: [spec/podSelector/matchLabels, spec/ingress/from/podSelector/matchLabels, spec/egress/to/podSelector/matchLabels]
  replicas:
    - {kinds: [Deployment, ReplicationController, ReplicaSet, StatefulSet], paths: [spec/replicas], create: true}
  varReference:
    - {paths: [metadata/labels, metadata/annotations]}
    - inPods: true
      paths:
        - containers/args
        - containers/command
        - containers/env/value
        - containers/volumeMounts/mountPath
        - initContainers/args
        - initContainers/command
        - initContainers/env/value
        - initContainers/volumeMounts/mountPath
        - volumes/nfs/server
    - {kinds: [Deployment], paths: [spec/template/metadata/annotations]}
    - {kinds: [Ingress], paths: [spec/rules/host, spec/tls/hosts, spec/tls/secretName]}
    - {kinds: [Service], paths: [spec/ports/port, spec/ports/targetPort]}

# The fields that follow the name of an object of these kinds.
references:
  - to: [Deployment, ReplicationController, ReplicaSet, StatefulSet]
    from:
      - {kinds: [HorizontalPodAutoscaler], paths: [spec/scaleTargetRef/name]}
  - to: [ConfigMap]
    from:
      - inPods: true
        paths:
          - volumes/configMap/name
          - volumes/projected/sources/configMap/name
          - containers/env/valueFrom/configMapKeyRef/name
          - containers/envFrom/configMapRef/name
          - initContainers/env/valueFrom/configMapKeyRef/name
          - initContainers/envFrom/configMapRef/name
      - {kinds: [Role, ClusterRole], paths: [rules/resourceNames]}
  - to: [Secret]
    from:
      - inPods: true
        paths:
          - imagePullSecrets/name
          - volumes/secret/secretName
          - volumes/projected/sources/secret/name
          - containers/env/valueFrom/secretKeyRef/name
          - containers/envFrom/secretRef/name
          - initContainers/env/valueFrom/secretKeyRef/name
          - initContainers/envFrom/secretRef/name
      - kinds: [Ingress]
        paths:
          - spec/tls/secretName
          - metadata/annotations/ingress.kubernetes.io\/auth-secret
          - metadata/annotations/nginx.ingress.kubernetes.io\/auth-secret
          - metadata/annotations/nginx.ingress.kubernetes.io\/auth-tls-secret
      - {kinds: [ServiceAccount], paths: [imagePullSecrets/name]}
      - {kinds: [Role, ClusterRole], paths: [rules/resourceNames]}
  - to: [Service]
    from:
      - {group: apps, kinds: [StatefulSet], paths: [spec/serviceName]}
      - kinds: [Ingress]
        paths:
          - spec/backend/serviceName
          - spec/defaultBackend/service/name
          - spec/rules/http/paths/backend/serviceName
          - spec/rules/http/paths/backend/service/name
      - {group: apiregistration.k8s.io, kinds: [APIService], paths: [spec/service/name]}
      - {kinds: [ValidatingWebhookConfiguration, MutatingWebhookConfiguration], paths: [webhooks/clientConfig/service]}
  - to: [Role]
    from:
      - {kinds: [RoleBinding], paths: [roleRef/name]}
  - to: [ClusterRole]
    from:
      - {kinds: [RoleBinding, ClusterRoleBinding], paths: [roleRef/name]}
  - to: [ServiceAccount]
    from:
      - {kinds: [RoleBinding, ClusterRoleBinding], paths: [subjects]}
      - kinds: [Pod, ReplicationController, Deployment, DaemonSet, StatefulSet, Job, CronJob]
        inPods: true
        paths: [serviceAccountName]
  - to: [PersistentVolumeClaim]
    from:
      - {inPods: true, paths: [volumes/persistentVolumeClaim/claimName]}
  - to: [PriorityClass]
    version: v1
    from:
      - {inPods: true, paths: [priorityClassName]}

# A prefix or suffix passes these kinds over.
neverRenamed: [CustomResourceDefinition, APIService, Namespace]

# The versions whose schema kustomize has. In any other, a patch replaces every list whole, and every kind counts as
# having a namespace. `extensions/v1beta1` has only its Ingress, whose lists have no merge keys.
schemas:
  - v1
  - admissionregistration.k8s.io/v1
  - admissionregistration.k8s.io/v1beta1
  - apiextensions.k8s.io/v1
  - apiextensions.k8s.io/v1beta1
  - apiregistration.k8s.io/v1
  - apiregistration.k8s.io/v1beta1
  - apps/v1
  - batch/v1
  - batch/v1beta1
  - certificates.k8s.io/v1
  - certificates.k8s.io/v1beta1
  - flowcontrol.apiserver.k8s.io/v1beta1
  - networking.k8s.io/v1
  - networking.k8s.io/v1beta1
  - node.k8s.io/v1
  - node.k8s.io/v1beta1
  - policy/v1
  - policy/v1beta1
  - rbac.authorization.k8s.io/v1
  - rbac.authorization.k8s.io/v1beta1
  - scheduling.k8s.io/v1
  - scheduling.k8s.io/v1beta1
  - storage.k8s.io/v1
  - storage.k8s.io/v1beta1

# The lists that kustomize merges item by item, wherever schema/kubernetes.txt gives them a merge key. Its own schema
# lacks the lists that came after 1.21.
mergedLists:
  - containers
  - env
  - ephemeralContainers
  - hostAliases
  - imagePullSecrets
  - initContainers
  - ownerReferences
  - ports
  - secrets
  - topologySpreadConstraints
  - volumeDevices
  - volumeMounts
  - volumes
  - webhooks
