# The values with which charts make an HTTPRoute. They are tried in this order, and one counts only if Helm then renders the
# right routes and nothing else changes. So an entry that does not fit a chart costs a render, and does no harm.
#
#   field     Where the values go, beside the `ingress` block. With $id the chart takes a map of routes
#   mentions  Text that the chart's templates have, besides the first key of `field`
#   lacks     Text that they do not have
#   nameKey   The key that fixes a route's name, where the chart would otherwise choose one at random
#   values    $hostnames, $parentRefs, $annotations, $labels and $rules are the route's own.
#             $rulesWithoutBackends is for a chart that fills in its Service.
#             $parentRef, $matches, $filters and $timeouts are for one with a single parent or a single rule
routes:
# app-template, and the other charts on its library. From charts/library/common in bjw-s-labs/helm-charts, whose schema lets
# a match have only a path. From 3.7.3:
- field: route.$id
  mentions: bjw-s.common
  lacks: lib.route.primary
  matchesOnlyPaths: true
  values: &appTemplate {annotations: $annotations, labels: $labels, hostnames: $hostnames, parentRefs: $parentRefs, rules: $rules}
# Version 3 before that. Which of several routes gets the release's name changes from render to render.
- field: route.$id
  mentions: lib.route.primary
  matchesOnlyPaths: true
  nameKey: nameOverride
  values: *appTemplate
# Version 2, where `main` is off by default.
- field: route.$id
  mentions: lib.route.primary
  matchesOnlyPaths: true
  nameKey: nameOverride
  values: {enabled: true, annotations: $annotations, labels: $labels, hostnames: $hostnames, parentRefs: $parentRefs, rules: $rules}
# What `helm create` writes since Helm 3.19.
- field: httpRoute
  values: {enabled: true, annotations: $annotations, hostnames: $hostnames, parentRefs: $parentRefs, rules: $rulesWithoutBackends}
# argo-cd, in argoproj/argo-helm.
- field: httproute
  values: {enabled: true, annotations: $annotations, labels: $labels, hostnames: $hostnames, parentRefs: $parentRefs, rules: $rulesWithoutBackends}
# The charts of prometheus-community/helm-charts, and grafana.
- field: route.$id
  lacks: bjw-s.common
  values: {enabled: true, annotations: $annotations, labels: $labels, hostnames: $hostnames, parentRefs: $parentRefs,
    matches: $matches, filters: $filters}
# oauth2-proxy, in oauth2-proxy/manifests.
- field: gatewayApi
  mentions: gatewayRef
  values: {enabled: true, annotations: $annotations, labels: $labels, hostnames: $hostnames, gatewayRef: $parentRef, rules: $rulesWithoutBackends}
# Variations on those, as many smaller charts have them.
- field: httpRoute
  values: {enabled: true, annotations: $annotations, hostnames: $hostnames, parentRefs: $parentRefs,
    matches: $matches, filters: $filters, timeouts: $timeouts}
- field: httpRoute
  values: {enabled: true, annotations: $annotations, hostnames: $hostnames, parentRefs: $parentRefs, rules: $rules}
- field: route
  lacks: bjw-s.common
  values: {enabled: true, annotations: $annotations, hostnames: $hostnames, parentRefs: $parentRefs, rules: $rulesWithoutBackends}

# The lists in which charts take whole objects.
objects: [extraObjects, extraManifests, extraDeploy, extraResources]
