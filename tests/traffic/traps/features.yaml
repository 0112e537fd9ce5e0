apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: edge, namespace: shop}
spec:
  gatewayClassName: eg
  listeners:
    - {name: http, port: 80, protocol: HTTP}
    - {name: mutual, port: 443, protocol: HTTPS, hostname: mutual.example.com, tls: {certificateRefs: [{name: tls}]}}
---
apiVersion: v1
kind: Service
metadata: {name: web, namespace: shop}
spec: {ports: [{port: 80}]}
---
apiVersion: gateway.envoyproxy.io/v1alpha1
kind: ClientTrafficPolicy
metadata: {name: edge, namespace: shop}
spec:
  targetRefs: [{group: gateway.networking.k8s.io, kind: Gateway, name: edge}]
  headers:
    withUnderscoresAction: DropHeader
    earlyRequestHeaders: {remove: [X-Role]}
    host: {stripTrailingHostDot: true}
  clientIPDetection: {xForwardedFor: {trustedCIDRs: [10.255.0.0/24]}}
---
apiVersion: gateway.envoyproxy.io/v1alpha1
kind: ClientTrafficPolicy
metadata: {name: mutual, namespace: shop}
spec:
  targetRefs: [{group: gateway.networking.k8s.io, kind: Gateway, name: edge, sectionName: mutual}]
  tls: {clientValidation: {caCertificateRefs: [{name: clients}]}}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: mutual, namespace: shop}
spec:
  parentRefs: [{name: edge}]
  hostnames: [mutual.example.com]
  rules: [{backendRefs: [{name: web, port: 80}]}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: office, namespace: shop}
spec:
  parentRefs: [{name: edge}]
  hostnames: [office.example.com]
  rules: [{backendRefs: [{name: web, port: 80}]}]
---
apiVersion: gateway.envoyproxy.io/v1alpha1
kind: SecurityPolicy
metadata: {name: office, namespace: shop}
spec:
  targetRefs: [{group: gateway.networking.k8s.io, kind: HTTPRoute, name: office}]
  authorization: {rules: [{action: Allow, principal: {clientCIDRs: [10.1.0.0/16]}}]}
---
apiVersion: gateway.networking.k8s.io/v1beta1
kind: ReferenceGrant
metadata: {name: policies, namespace: auth}
spec:
  from: [{group: gateway.envoyproxy.io, kind: SecurityPolicy, namespace: shop}]
  to: [{group: "", kind: Service, name: login}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: login, namespace: shop}
spec:
  parentRefs: [{name: edge}]
  hostnames: [login.example.com]
  rules: [{backendRefs: [{name: web, port: 80}]}]
---
apiVersion: gateway.envoyproxy.io/v1alpha1
kind: SecurityPolicy
metadata: {name: login, namespace: shop}
spec:
  targetRefs: [{group: gateway.networking.k8s.io, kind: HTTPRoute, name: login}]
  extAuth:
    headersToExtAuth: [Cookie]
    http:
      backendRefs: [{name: login, namespace: auth, port: 4180}]
      headersToBackend: [X-User]
      pathOverride: /verify
    statusOnError: 500
---
apiVersion: gateway.envoyproxy.io/v1alpha1
kind: BackendTrafficPolicy
metadata: {name: login, namespace: shop}
spec:
  targetRefs: [{group: gateway.networking.k8s.io, kind: HTTPRoute, name: login}]
  responseOverride:
    - source: Local
      match: {statusCodes: [{type: Value, value: 401}]}
      response:
        statusCode: 302
        header: {set: [{name: Location, value: "https://login.example.io/?rd=%REQ(:path)%"}]}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: accepted, namespace: shop}
spec:
  parentRefs: [{name: edge}]
  hostnames: [accepted.example.com]
  rules: [{backendRefs: [{name: web, port: 80}]}]
---
apiVersion: gateway.envoyproxy.io/v1alpha1
kind: SecurityPolicy
metadata: {name: accepted, namespace: shop}
spec:
  targetRefs: [{group: gateway.networking.k8s.io, kind: HTTPRoute, name: accepted}]
  extAuth:
    headersToExtAuth: [Cookie]
    http:
      backendRefs: [{name: login, namespace: auth, port: 4180}]
      headersToBackend: [X-User]
      pathOverride: /oauth2/auth
---
apiVersion: gateway.envoyproxy.io/v1alpha1
kind: BackendTrafficPolicy
metadata: {name: edge, namespace: shop}
spec:
  targetRefs: [{group: gateway.networking.k8s.io, kind: Gateway, name: edge}]
  timeout: {http: {requestTimeout: 0s, streamIdleTimeout: 1s}}
  compressor: [{type: Gzip, gzip: {}}]
  retry: {numRetries: 2, retryOn: {triggers: [connect-failure]}}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: tuned, namespace: shop}
spec:
  parentRefs: [{name: edge}]
  hostnames: [tuned.example.com]
  rules: [{backendRefs: [{name: web, port: 80}]}]
---
apiVersion: gateway.envoyproxy.io/v1alpha1
kind: BackendTrafficPolicy
metadata: {name: tuned, namespace: shop}
spec:
  targetRefs: [{group: gateway.networking.k8s.io, kind: HTTPRoute, name: tuned}]
  mergeType: StrategicMerge
  requestBuffer: {limit: 1Ki}
  loadBalancer: {type: ConsistentHash, consistentHash: {type: Cookie, cookie: {name: route, ttl: 0s}}}
  rateLimit:
    local:
      rules:
        - limit: {requests: 2, unit: Hour}
          clientSelectors: [{sourceCIDR: {type: Distinct, value: 10.0.0.0/8}}]
---
apiVersion: gateway.envoyproxy.io/v1alpha1
kind: HTTPRouteFilter
metadata: {name: swap, namespace: shop}
spec:
  urlRewrite:
    path: {type: ReplaceRegexMatch, replaceRegexMatch: {pattern: '^/swap/(.*)/(.*)', substitution: '/\2/\1'}}
---
apiVersion: gateway.envoyproxy.io/v1alpha1
kind: HTTPRouteFilter
metadata: {name: fixed, namespace: shop}
spec:
  directResponse: {contentType: text/x-ok, body: {type: Inline, inline: 100%% ok}}
---
apiVersion: gateway.envoyproxy.io/v1alpha1
kind: Backend
metadata: {name: unverified, namespace: shop}
spec:
  endpoints: [{fqdn: {hostname: web.shop.svc.cluster.local, port: 80}}]
  tls: {insecureSkipVerify: true}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: rules, namespace: shop}
spec:
  parentRefs: [{name: edge}]
  hostnames: [rules.example.com]
  rules:
    - matches: [{path: {value: /swap}}]
      filters: [{type: ExtensionRef, extensionRef: {group: gateway.envoyproxy.io, kind: HTTPRouteFilter, name: swap}}]
      backendRefs: [{name: web, port: 80}]
    - matches: [{path: {value: /fixed}}]
      filters: [{type: ExtensionRef, extensionRef: {group: gateway.envoyproxy.io, kind: HTTPRouteFilter, name: fixed}}]
    - matches: [{path: {value: /unverified}}]
      backendRefs: [{group: gateway.envoyproxy.io, kind: Backend, name: unverified}]
    - matches: [{path: {value: /cors}, method: PUT}]
      filters: [{type: CORS, cors: {allowOrigins: ["https://*.example.io"], allowMethods: [PUT]}}]
      backendRefs: [{name: web, port: 80}]
    - filters: [{type: URLRewrite, urlRewrite: {path: {type: ReplacePrefixMatch, replacePrefixMatch: /inner/}}}]
      matches: [{path: {value: /}}]
      backendRefs: [{name: web, port: 80}]
