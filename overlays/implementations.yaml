# What each implementation of Gateway API makes of standard routes. Only Traefik has been run; the rest is read.
#
#   controllers  the `controllerName` of its GatewayClass
#   classWords   a class that is not in the input is taken for its own if its name has one of these words
#   hosts, paths whose rules count for a name, and how `//`, `..` and escapes are read (src/routing)
#   anchoring    how much of a path a regular expression must take: `whole`, its `start`, or `none`
#   rank         after Exact: `length` for prefixes and expressions alike, or `regexFirst` or `prefixFirst` and then length;
#                with `regexInOrder`, expressions come first and their length does not count
#   percentSigns in a header's value: `plain`, `doubled`, or `unknown` for others that are built on Envoy
#   lacks        what it refuses, or what its report in Gateway API's conformance/reports does not claim
#                (v1.6; v1.5 for Istio and NGINX Gateway Fabric)
#   ports        the apiVersion of its TCPRoute and UDPRoute
#   hasOwnService  it makes a Service for each Gateway, with the Gateway's `infrastructure.annotations`

# Gateway API's own words, for any other.
- {name: '', title: the implementation, hosts: closestWithRule, paths: unstated, anchoring: whole, rank: length}

# sort.go, listener.go and filters.go in internal/gatewayapi, and route.go in internal/xds/translator. All but the rank
# was tried on Envoy 1.39.
- name: envoy-gateway
  title: Envoy Gateway
  release: 1.9.0
  controllers: [gateway.envoyproxy.io/gatewayclass-controller]
  classWords: [eg, envoy]
  hosts: closestOfScheme
  paths: normalized
  anchoring: whole
  rank: regexFirst
  percentSigns: doubled
  refusesOddHeaderValues: true
  cutsAnswers: true
  dropsRootSlash: true
  ports: {TCP: gateway.networking.k8s.io/v1, UDP: gateway.networking.k8s.io/v1}
  hasOwnService: true

# pkg/provider/kubernetes/gateway. Its own sum for the rank is in src/routing/read/gateway/traefik.rs.
- name: traefik
  title: Traefik
  release: 3.7.10
  controllers: [traefik.io/gateway-controller]
  classWords: [traefik]
  hosts: byRank
  paths: keepsReserved
  anchoring: none
  rank: length
  hasLooseGrpcRoutes: true
  lacks: [cors, listenerSet]
  ports: {TCP: gateway.networking.k8s.io/v1alpha2}

# `getURIRank` in pilot/pkg/config/kube/gateway/conversion.go, and pilot/pkg/networking/core/route/route.go.
- name: istio
  title: Istio
  release: 1.30.1
  controllers: [istio.io/gateway-controller]
  classWords: [istio]
  hosts: closestWithRule
  paths: unstated
  anchoring: whole
  rank: prefixFirst
  percentSigns: unknown
  hasOwnService: true

# operator/pkg/model/translation/envoy_virtual_host.go, of an earlier release.
- name: cilium
  title: Cilium
  release: 1.20.0
  controllers: [io.cilium/gateway-controller]
  classWords: [cilium]
  hosts: closestWithRule
  paths: unstated
  anchoring: whole
  rank: regexFirst
  percentSigns: unknown
  lacks: [parentPort]
  hasOwnService: true

# validation/common.go and dataplane/sort.go in 2.6.7.
- name: nginx-gateway-fabric
  title: NGINX Gateway Fabric
  release: 2.6.0
  controllers: [gateway.nginx.org/nginx-gateway-controller]
  classWords: [nginx, ngf]
  hosts: closestWithRule
  paths: unstated
  anchoring: start
  rank: regexFirst
  regexForm: {startsWith: /, never: '{}; '}
  hasOwnService: true

# routeutils/sortable_route.go.
- name: kgateway
  title: kgateway
  release: 2.4.0-rc.1
  controllers: [kgateway.dev/kgateway]
  classWords: [kgateway]
  hosts: closestWithRule
  paths: unstated
  anchoring: whole
  rank: regexInOrder
  percentSigns: unknown
  hasOwnService: true

# The report is that of the regional external class. That it refuses expressions (GWCER104) is from its users' reports.
- name: gke
  title: GKE
  release: 1.36.2
  controllers: [networking.gke.io/gateway]
  classWords: [gke]
  hosts: closestWithRule
  paths: unstated
  anchoring: whole
  rank: length
  lacks: [regexPath, redirectStatus, redirectPort, cors, parentPort, grpcRoute, tlsRoute]

# route_rule_precedence.go. Rewrites are not in its report, but its manual has them. `(?i)` is untried.
- name: aws
  title: the AWS Load Balancer Controller
  release: 3.5.0
  controllers: [gateway.k8s.aws/alb, gateway.k8s.aws/nlb]
  classWords: [aws]
  hosts: closestWithRule
  paths: unstated
  anchoring: whole
  rank: prefixFirst
  lacks: [certificates, redirectStatus, redirectScheme, redirectPath, requestHeaders, responseHeaders, cors, grpcRoute,
    tlsRoute, backendTls]
