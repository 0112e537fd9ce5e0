# The words by which hosts are found in Helm values. These are customs of public charts, and no product's rules.
# Letter case does not count.

# The keys of blocks for routing, besides any that starts or ends with `ingress`.
routeBlocks: [route, routes, ingressRoute, httpRoute, httpRoutes, grpcRoute, tlsRoute, gatewayApi, virtualService, virtualServices]
# The kinds of the manifests that route a host, which values may hold whole.
routeKinds: [Ingress, IngressRoute, HTTPRoute, GRPCRoute, TLSRoute, VirtualService, HTTPProxy, VirtualServer, Route]
# How the keys of hosts end, in lower case.
hosts: [host, hosts, hostname, hostnames, domain, domains, domainname, fqdn]
# The keys of an application's own address.
urls: [url, externalUrl, external_url, baseUrl, base_url, root_url, publicUrl, ingress]
classes: [className, ingressClassName, ingressClass, class]
# An item of a list that has one of these describes an Ingress.
ofAnIngress: [ingressAnnotations, ingressClassName, ingressClass]
# Below these keys, a name is not one that the block serves.
noHosts: [annotations, labels, tls, extraTls, secrets, secretName, tlsSecret, filters, parentRefs, backendRefs, backend,
  service, serviceName, destination, paths, path, rewrite, redirect, middlewares, metadata]
# Names that end so are inside the cluster.
innerDomains: [.svc, .cluster.local]
# A value that cannot be read may bear on routing if its path has one of these. Any other is rendered as a placeholder.
steering: [ingress, route, annotation, enabled, domain, hostname, hosts, tls, nameoverride, controller.config, controller.extraargs, controller.service,
  controller.scope, controller.addheaders, controller.proxysetheaders, controller.allowsnippet, controller.watch, tcp., udp.]
