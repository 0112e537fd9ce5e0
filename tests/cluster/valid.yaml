# Valid objects with many fields, each of which schema.rs damages in turn. No key may hold a `/`.
apiVersion: apps/v1
kind: Deployment
metadata: {name: a}
spec:
  replicas: 2
  minReadySeconds: 5
  strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 50%, maxUnavailable: 1}}
  selector:
    matchLabels: {app: a}
    matchExpressions: [{key: app, operator: In, values: [a]}]
  template:
    metadata: {labels: {app: a}, annotations: {note: a}}
    spec:
      serviceAccountName: a
      hostNetwork: false
      os: {name: linux}
      imagePullSecrets: [{name: a}]
      hostAliases: [{ip: 192.0.2.1, hostnames: [a]}]
      readinessGates: [{conditionType: a}]
      dnsConfig: {options: [{name: ndots, value: "2"}]}
      tolerations: [{key: a, operator: Exists, effect: NoSchedule}]
      topologySpreadConstraints: [{maxSkew: 1, topologyKey: zone, whenUnsatisfiable: DoNotSchedule}]
      securityContext:
        runAsUser: 1
        supplementalGroups: [1]
        seccompProfile: {type: RuntimeDefault}
        sysctls: [{name: net.core.somaxconn, value: "1"}]
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms: [{matchExpressions: [{key: a, operator: Exists}]}]
          preferredDuringSchedulingIgnoredDuringExecution:
          - {weight: 1, preference: {matchExpressions: [{key: a, operator: Exists}]}}
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
          - {weight: 1, podAffinityTerm: {topologyKey: zone, labelSelector: {matchLabels: {app: a}}}}
      initContainers: [{name: b, image: a}]
      containers:
      - name: a
        image: a
        args: [a]
        ports: [{name: http, containerPort: 80, protocol: TCP}]
        resources: {limits: {cpu: 1, memory: 1Gi}}
        securityContext: {privileged: false, capabilities: {drop: [ALL]}}
        volumeMounts: [{name: a, mountPath: /a}]
        envFrom: [{configMapRef: {name: a}}, {secretRef: {name: a, optional: true}}]
        env:
        - {name: A, value: a}
        - {name: B, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
        - {name: C, valueFrom: {secretKeyRef: {name: a, key: a, optional: true}}}
        - {name: D, valueFrom: {configMapKeyRef: {name: a, key: a}}}
        readinessProbe: {httpGet: {path: /, port: http, httpHeaders: [{name: a, value: a}]}, periodSeconds: 5}
        livenessProbe: {tcpSocket: {port: 80}}
        startupProbe: {grpc: {port: 80}}
        lifecycle: {preStop: {sleep: {seconds: 1}}, postStart: {exec: {command: [a]}}}
      volumes:
      - {name: a, emptyDir: {sizeLimit: 1Gi}}
      - {name: b, configMap: {name: a, defaultMode: 420, items: [{key: a, path: a}]}}
      - {name: c, secret: {secretName: a, optional: true}}
      - {name: d, hostPath: {path: /a}}
      - {name: e, persistentVolumeClaim: {claimName: a}}
      - {name: f, projected: {sources: [{serviceAccountToken: {path: a}}]}}
      - {name: g, csi: {driver: a}}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: a}
spec:
  updateStrategy: {type: RollingUpdate, rollingUpdate: {maxUnavailable: 1}}
  selector: {matchLabels: {app: a}}
  template:
    metadata: {labels: {app: a}}
    spec: {containers: [{name: a, image: a}]}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: a}
spec:
  serviceName: a
  selector: {matchLabels: {app: a}}
  template:
    metadata: {labels: {app: a}}
    spec:
      containers: [{name: a, image: a, volumeMounts: [{name: data, mountPath: /a}]}]
      volumes: [{name: a, secret: {secretName: a}}]
  volumeClaimTemplates:
  - metadata: {name: data}
    spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: a}
spec:
  schedule: "* * * * *"
  jobTemplate:
    spec:
      template:
        spec: {restartPolicy: Never, containers: [{name: a, image: a}]}
---
apiVersion: v1
kind: Service
metadata: {name: a}
spec:
  type: LoadBalancer
  externalTrafficPolicy: Local
  selector: {app: a}
  ports: [{name: http, port: 80, targetPort: http}]
---
apiVersion: v1
kind: ConfigMap
metadata: {name: a}
immutable: true
data: {a: a}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: a}
spec:
  ingressClassName: a
  tls: [{hosts: [a.example.com], secretName: a}]
  defaultBackend: {resource: {apiGroup: example.com, kind: A, name: a}}
  rules:
  - host: a.example.com
    http:
      paths: [{path: /, pathType: Prefix, backend: {service: {name: a, port: {number: 80}}}}]
---
apiVersion: networking.k8s.io/v1
kind: IngressClass
metadata: {name: a}
spec: {controller: example.com/a, parameters: {kind: A, name: a}}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: a}
spec:
  podSelector: {matchLabels: {app: a}}
  ingress: [{from: [{ipBlock: {cidr: 192.0.2.0/24}}], ports: [{port: 80}]}]
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: a}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: a}
  maxReplicas: 3
  behavior: {scaleDown: {policies: [{type: Pods, value: 1, periodSeconds: 60}]}}
  metrics:
  - {type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 50}}}
  - {type: Pods, pods: {metric: {name: a}, target: {type: AverageValue, averageValue: 1}}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: a}
spec: {minAvailable: 1, selector: {matchLabels: {app: a}}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: a}
rules: [{apiGroups: [""], resources: [pods], verbs: [get]}, {nonResourceURLs: [/a], verbs: [get]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: a}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: view}
subjects: [{kind: ServiceAccount, name: a, namespace: a}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: a}
webhooks:
- name: a.example.com
  admissionReviewVersions: [v1]
  sideEffects: None
  clientConfig: {service: {name: a, namespace: a, port: 443}}
  matchConditions: [{name: a, expression: "true"}]
  rules: [{apiGroups: [a], apiVersions: [v1], operations: [CREATE], resources: [a]}]
