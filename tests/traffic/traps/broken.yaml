apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: edge, namespace: shop}
spec:
  gatewayClassName: eg
  listeners:
    - {name: http, port: 80, protocol: HTTP}
---
apiVersion: v1
kind: Service
metadata: {name: web, namespace: shop}
spec: {ports: [{port: 80}]}
---
apiVersion: v1
kind: Secret
metadata: {name: wrong-key, namespace: shop}
stringData: {auth: "alice:{SHA}CEo1Ae3vaEXy8eQZjsOiuBz1xrw="}
---
apiVersion: v1
kind: Secret
metadata: {name: wrong-hash, namespace: shop}
stringData: {.htpasswd: "alice:$apr1$salt$hash"}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: key, namespace: shop}
spec:
  parentRefs: [{name: edge}]
  hostnames: [key.example.com]
  rules: [{backendRefs: [{name: web, port: 80}]}]
---
apiVersion: gateway.envoyproxy.io/v1alpha1
kind: SecurityPolicy
metadata: {name: key, namespace: shop}
spec:
  targetRefs: [{group: gateway.networking.k8s.io, kind: HTTPRoute, name: key}]
  basicAuth: {users: {name: wrong-key}}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: hash, namespace: shop}
spec:
  parentRefs: [{name: edge}]
  hostnames: [hash.example.com]
  rules: [{backendRefs: [{name: web, port: 80}]}]
---
apiVersion: gateway.envoyproxy.io/v1alpha1
kind: SecurityPolicy
metadata: {name: hash, namespace: shop}
spec:
  targetRefs: [{group: gateway.networking.k8s.io, kind: HTTPRoute, name: hash}]
  basicAuth: {users: {name: wrong-hash}}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: range, namespace: shop}
spec:
  parentRefs: [{name: edge}]
  hostnames: [range.example.com]
  rules: [{backendRefs: [{name: web, port: 80}]}]
---
apiVersion: gateway.envoyproxy.io/v1alpha1
kind: SecurityPolicy
metadata: {name: range, namespace: shop}
spec:
  targetRefs: [{group: gateway.networking.k8s.io, kind: HTTPRoute, name: range}]
  authorization: {rules: [{action: Allow, principal: {clientCIDRs: [127.0.0.1/99]}}]}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: grant, namespace: shop}
spec:
  parentRefs: [{name: edge}]
  hostnames: [grant.example.com]
  rules: [{backendRefs: [{name: web, port: 80}]}]
---
apiVersion: gateway.envoyproxy.io/v1alpha1
kind: SecurityPolicy
metadata: {name: grant, namespace: shop}
spec:
  targetRefs: [{group: gateway.networking.k8s.io, kind: HTTPRoute, name: grant}]
  extAuth:
    headersToExtAuth: [Cookie]
    http:
      backendRefs: [{name: login, namespace: auth, port: 4180}]
      headersToBackend: [X-User]
---
apiVersion: gateway.networking.k8s.io/v1beta1
kind: ReferenceGrant
metadata: {name: routes, namespace: auth}
spec:
  from: [{group: gateway.networking.k8s.io, kind: HTTPRoute, namespace: shop}]
  to: [{group: "", kind: Service}]
---
apiVersion: v1
kind: Service
metadata: {name: outside, namespace: shop}
spec: {type: ExternalName, externalName: outside.example.io, ports: [{port: 80}]}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: rules, namespace: shop}
spec:
  parentRefs: [{name: edge}]
  hostnames: [rules.example.com]
  rules:
    - backendRefs: [{name: web, port: 80}]
    - matches: [{path: {value: /filter}}]
      filters: [{type: ExtensionRef, extensionRef: {group: gateway.envoyproxy.io, kind: HTTPRouteFilter, name: missing}}]
      backendRefs: [{name: web, port: 80}]
    - matches: [{path: {value: /spaces}}]
      filters: [{type: RequestHeaderModifier, requestHeaderModifier: {set: [{name: X-Team, value: a  b}]}}]
      backendRefs: [{name: web, port: 80}]
    - matches: [{path: {value: /outside}}]
      backendRefs: [{name: outside, port: 80}]
    - matches: [{path: {value: /nothing}}]
    - matches: [{path: {type: RegularExpression, value: "/admin(?!x).*"}}]
