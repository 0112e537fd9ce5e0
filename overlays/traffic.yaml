# What the checks of the traffic path know of balancers, clusters and custom APIs.

proxyProtocol:
  # A Service annotation that has its balancer send a PROXY header, unless its value is one of `off`. From the providers'
  # manuals and public manifests; Civo's and Linode's default one are from general knowledge.
  annotations:
    - service.beta.kubernetes.io/aws-load-balancer-proxy-protocol
    - service.beta.kubernetes.io/do-loadbalancer-enable-proxy-protocol
    - service.beta.kubernetes.io/linode-loadbalancer-default-proxy-protocol
    - service.beta.kubernetes.io/linode-loadbalancer-proxy-protocol
    - service.beta.kubernetes.io/ovh-loadbalancer-proxy-protocol
    - service.beta.kubernetes.io/scw-loadbalancer-proxy-protocol-v1
    - service.beta.kubernetes.io/scw-loadbalancer-proxy-protocol-v2
    - service.beta.kubernetes.io/vultr-loadbalancer-proxy-protocol
    - kubernetes.civo.com/loadbalancer-enable-proxy-protocol
    - load-balancer.hetzner.cloud/uses-proxyprotocol
    - loadbalancer.openstack.org/proxy-protocol
  # These hold a list of settings, of which this one does the same.
  inLists:
    service.beta.kubernetes.io/aws-load-balancer-target-group-attributes: proxy_protocol_v2.enabled=true
  "off": ["", "0", "false", "none", "off"]
  # The key of each controller's ConfigMap that has it expect the header, with a value for it.
  settings:
    ingress-nginx: {key: use-proxy-protocol, value: '"true"'}
    HAProxy Ingress: {key: use-proxy-protocol, value: '"true"'}
    HAProxy Kubernetes Ingress Controller: {key: proxy-protocol, value: BALANCER_CIDR}

# From controller/service.go of MetalLB.
metallbPrefixes: [metallb.io, metallb.universe.tf]

# They have external-dns give a Service's balancer these names.
hostnameAnnotations: [external-dns.alpha.kubernetes.io/hostname, external-dns.kubernetes.io/hostname]

# What may guard requests, by group and kind, from each project's CRDs. Where no table has read it, `--against` tells that
# it has changed. That is the `whole` object, or some `fields`; a `loosening` field lets more in when it appears.
guardKinds:
  "":
    ConfigMap: {loosening: [/data/no-auth-locations]}
  cloud.google.com: {BackendConfig: {whole: true}}
  configuration.konghq.com: {KongClusterPlugin: {whole: true}, KongPlugin: {whole: true}}
  elbv2.k8s.aws:
    IngressClassParams: {fields: [/spec/inboundCIDRs, /spec/scheme]}
  gateway.envoyproxy.io:
    ClientTrafficPolicy: {fields: [/spec/tls/clientValidation]}
    EnvoyExtensionPolicy: {whole: true}
    EnvoyPatchPolicy: {whole: true}
    EnvoyProxy:
      fields: [/spec/provider/kubernetes/envoyService/annotations, /spec/provider/kubernetes/envoyService/loadBalancerClass,
        /spec/provider/kubernetes/envoyService/loadBalancerSourceRanges, /spec/provider/kubernetes/envoyService/type]
    SecurityPolicy: {whole: true}
  gateway.k8s.aws: {ListenerRuleConfiguration: {whole: true}, LoadBalancerConfiguration: {whole: true}}
  gateway.kgateway.dev: {TrafficPolicy: {whole: true}}
  gateway.networking.k8s.io:
    Gateway: {fields: [/spec/infrastructure/parametersRef, /spec/tls/frontend]}
  gateway.nginx.org: {AuthenticationFilter: {whole: true}, SnippetsFilter: {whole: true}}
  k8s.nginx.org: {Policy: {whole: true}}
  kuadrant.io: {AuthPolicy: {whole: true}, RateLimitPolicy: {whole: true}}
  networking.gke.io: {GCPBackendPolicy: {whole: true}}
  networking.istio.io: {EnvoyFilter: {whole: true}}
  security.istio.io:
    AuthorizationPolicy: {whole: true, loosening: [/metadata/annotations/istio.io~1dry-run]}
    RequestAuthentication: {whole: true}
  traefik.io:
    IngressRouteTCP: {fields: [/spec/entryPoints, /spec/routes]}
    MiddlewareTCP: {fields: [/spec/ipAllowList, /spec/ipWhiteList]}
    TLSOption: {fields: [/spec/clientAuth]}

# A custom object that names a host may route it, unless it is of one of these groups.
groupsWithoutRouters:
  - "*cert-manager.io"
  - "*.lbfix.dev"
  - "*.toolkit.fluxcd.io"
  - argoproj.io
  - external-secrets.io
  - externaldns.k8s.io
  - monitoring.coreos.com
  - networking.gke.io
  - networking.k8s.io
  - "*.istio.io"

# An annotation with one of these in its key has a tool copy the Secret to other namespaces.
replicators: [reflector., replicator., kubed.appscode.com/sync]
# An Ingress or Gateway with one of these has cert-manager make its Secrets.
issuerAnnotations: [cert-manager.io/*, certmanager.k8s.io/*, kubernetes.io/tls-acme]

# Kubernetes releases, from the changelogs, kubernetes/api and KEP-5707. The one for externalIPs being off is a plan.
kubernetes:
  topologyKeysGone: "1.22"
  tolerateUnreadyGone: "1.24"
  masterRoleGone: "1.24"
  externalIpsDeprecated: "1.36"
  externalIpsOff: "1.40"

# Versions of custom kinds that their product no longer serves, whatever the cluster's release. With no `kinds`, all of the group.
# Gateway API's are from its CRDs at each release, and cert-manager's from the table of Fairwinds' Pluto.
removedApis:
  - {versions: [gateway.networking.k8s.io/v1alpha2], kinds: [Gateway, GatewayClass, HTTPRoute], since: Gateway API 0.8, instead: gateway.networking.k8s.io/v1, effect: its requests get 404}
  - {versions: [gateway.networking.k8s.io/v1alpha2], kinds: [GRPCRoute], since: Gateway API 1.2, instead: gateway.networking.k8s.io/v1, effect: its requests get 404}
  - {versions: [gateway.networking.k8s.io/v1alpha2], kinds: [ReferenceGrant], since: Gateway API 1.2, instead: gateway.networking.k8s.io/v1beta1, effect: the routes that rely on it answer 500}
  - {versions: [gateway.networking.k8s.io/v1alpha2], kinds: [BackendTLSPolicy], since: Gateway API 1.1, instead: gateway.networking.k8s.io/v1, effect: the backend is spoken to without TLS}
  # With `experimental`, only the standard CRDs lack it.
  - {versions: [gateway.networking.k8s.io/v1alpha3], kinds: [BackendTLSPolicy], experimental: true, since: the standard CRDs of Gateway API 1.5, instead: gateway.networking.k8s.io/v1, effect: the backend is spoken to without TLS}
  - {versions: [gateway.networking.k8s.io/v1alpha2, gateway.networking.k8s.io/v1alpha3], kinds: [TLSRoute], experimental: true, since: the standard CRDs of Gateway API 1.5, instead: gateway.networking.k8s.io/v1, effect: its connections fail}
  - {versions: [cert-manager.io/v1alpha2, cert-manager.io/v1alpha3, cert-manager.io/v1beta1], since: cert-manager 1.6, instead: cert-manager.io/v1, effect: no certificate is issued}
  - {versions: [certmanager.k8s.io/v1alpha1], since: cert-manager 0.11, instead: cert-manager.io/v1, effect: no certificate is issued}

# Kinds that people write under a group which has no such kind. From the CRDs of Gateway API and of Envoy Gateway.
misplacedKinds:
  - {group: gateway.envoyproxy.io, kinds: [BackendTLSPolicy, Gateway, GatewayClass, GRPCRoute, HTTPRoute, ListenerSet, TLSRoute], instead: gateway.networking.k8s.io/v1}
  - {group: gateway.networking.k8s.io, kinds: [BackendTrafficPolicy, ClientTrafficPolicy, EnvoyProxy, HTTPRouteFilter, SecurityPolicy], instead: gateway.envoyproxy.io/v1alpha1}

# The API groups that Traefik's releases read, from pkg/provider/kubernetes/crd/client.go.
traefikGroups:
  - {name: traefik.containo.us, readBy: {before: "3.0"}, help: "install the CRDs of traefik.io and change the group to that; the syntax of `match` changed in 3.0 too, so check each rule"}
  - {name: traefik.io, readBy: {from: "2.10"}, help: "upgrade Traefik to 2.10 or later, or change the group to traefik.containo.us"}
