# ingress-nginx by release, from its source, README and install manifests (0.13.0 to 1.15.1). No controller was run.
retired: March 2026

# Where upstream published, newest first. Tags have a `v` from `tagPrefixSince` on.
repositories:
  - {from: "1.3", name: registry.k8s.io/ingress-nginx/controller}
  - {from: "0.35", name: k8s.gcr.io/ingress-nginx/controller}
  - {from: "0.34", name: us.gcr.io/k8s-artifacts-prod/ingress-nginx/controller}
  - {from: "0.0", name: quay.io/kubernetes-ingress-controller/nginx-ingress-controller}
tagPrefixSince: "0.34"
# An image anywhere else is a mirror or a rebuild.
upstreamPrefixes:
  - registry.k8s.io/
  - k8s.gcr.io/
  - us.gcr.io/k8s-artifacts-prod/
  - eu.gcr.io/k8s-artifacts-prod/
  - asia.gcr.io/k8s-artifacts-prod/
  - quay.io/kubernetes-ingress-controller/
  - gcr.io/google_containers/
  - gcr.io/google-containers/

# The last patch of each line that lbfix upgrades to, and the clusters that upstream tested it on.
lines:
  - {last: 0.47.0, oldest: "1.19", newest: "1.21"}
  - {last: 0.48.1, oldest: "1.19", newest: "1.21"}
  - {last: 0.49.3, oldest: "1.19", newest: "1.21"}
  - {last: 0.50.0, oldest: "1.19", newest: "1.21"}
  - {last: 0.51.0, oldest: "1.19", newest: "1.21"}
  - {last: 1.0.5, oldest: "1.19", newest: "1.22"}
  - {last: 1.1.3, oldest: "1.19", newest: "1.23"}
  - {last: 1.2.1, oldest: "1.19", newest: "1.23"}
  - {last: 1.3.1, oldest: "1.20", newest: "1.24"}
  - {last: 1.4.0, oldest: "1.22", newest: "1.25"}
  - {last: 1.5.1, oldest: "1.23", newest: "1.25"}
  - {last: 1.6.4, oldest: "1.23", newest: "1.26"}
  - {last: 1.7.1, oldest: "1.24", newest: "1.27"}
  - {last: 1.8.5, oldest: "1.24", newest: "1.27"}
  - {last: 1.9.6, oldest: "1.25", newest: "1.29"}
  - {last: 1.10.6, oldest: "1.26", newest: "1.30"}
  - {last: 1.11.8, oldest: "1.26", newest: "1.30"}
  - {last: 1.12.8, oldest: "1.28", newest: "1.32"}
  - {last: 1.13.9, oldest: "1.29", newest: "1.33"}
  - {last: 1.14.5, oldest: "1.30", newest: "1.34"}
  - {last: 1.15.1, oldest: "1.31", newest: "1.35"}

# Upstream's chart, from its Chart.yaml at each tag. From `inStepSince` on, chart 4.N.P installs 1.N.P. `earlier` has the
# first chart of each release before that. From `digestSince` on it pins the image by digest, which wins over a tag.
chart:
  inStepSince: "4.10"
  digestSince: "2.11"
  earlier: [[2.0.0, 0.31.0], [2.0.1, 0.31.1], [2.0.3, 0.32.0], [2.4.0, 0.33.0], [2.11.0, 0.34.0], [2.11.1, 0.34.1], [2.13.0, 0.35.0],
    [3.3.1, 0.40.0], [3.4.0, 0.40.1], [3.4.1, 0.40.2], [3.8.0, 0.41.0], [3.10.0, 0.41.1], [3.10.1, 0.41.2], [3.17.0, 0.42.0],
    [3.19.0, 0.43.0], [3.23.0, 0.44.0], [3.27.0, 0.45.0], [3.30.0, 0.46.0], [3.33.0, 0.47.0], [3.35.0, 0.48.1], [3.36.0, 0.49.0],
    [3.37.0, 0.49.1], [3.38.0, 0.49.2], [3.39.0, 0.49.3], [3.40.0, 0.50.0], [3.41.0, 0.51.0], [4.0.0, 1.0.0], [4.0.2, 1.0.1],
    [4.0.3, 1.0.2], [4.0.4, 1.0.3], [4.0.6, 1.0.4], [4.0.7, 1.0.5], [4.0.10, 1.1.0], [4.0.15, 1.1.1], [4.0.18, 1.1.2],
    [4.0.19, 1.1.3], [4.1.0, 1.2.0], [4.1.3, 1.2.1], [4.2.0, 1.3.0], [4.2.4, 1.3.1], [4.3.0, 1.4.0], [4.4.0, 1.5.1],
    [4.5.0, 1.6.3], [4.5.2, 1.6.4], [4.6.0, 1.7.0], [4.6.1, 1.7.1], [4.7.0, 1.8.0], [4.7.1, 1.8.1], [4.7.2, 1.8.2],
    [4.7.3, 1.8.4], [4.7.5, 1.8.5], [4.8.0, 1.9.0], [4.8.1, 1.9.1], [4.8.2, 1.9.3], [4.8.3, 1.9.4], [4.9.0, 1.9.5],
    [4.9.1, 1.9.6]]

# These releases cannot work on these clusters.
limits:
  - {releases: {before: "1.0"}, clusters: {from: "1.22"}, reason: "it reads only v1beta1 Ingresses, which 1.22 removed"}
  - {releases: {from: "1.0"}, clusters: {before: "1.19"}, reason: it exits on clusters before 1.19}
  - {releases: {from: "1.4"}, clusters: {before: "1.21"}, reason: "it needs discovery.k8s.io/v1, which came in 1.21"}

# Vulnerabilities, from the Kubernetes project's advisories in kubernetes/kubernetes.
# `fixedIn` has the first mended release of each line; later lines are mended and earlier ones are not.
# The one with `webhook` needs the admission webhook. CVE-2026-3288 and NGINX's own are known from secondary sources;
# NGINX mended its in 1.30.1, and `from` is the first line with NGINX 1.27.1, which is known to have it.
advisories:
  - {id: CVE-2025-1974, fixedIn: [1.11.5, 1.12.1], webhook: true, effect: any pod can run code in it and read the cluster's Secrets}
  - {id: CVE-2025-15566, fixedIn: [1.12.5, 1.13.1], effect: &injection whoever can write an Ingress can run code in it and read its Secrets}
  - {id: CVE-2026-1580, fixedIn: [1.13.7, 1.14.3], effect: *injection}
  - {id: CVE-2026-24512, fixedIn: [1.13.7, 1.14.3], effect: *injection}
  - {id: CVE-2026-3288, fixedIn: [1.13.8, 1.14.4, 1.15.0], effect: *injection}
  - {id: CVE-2026-4342, fixedIn: [1.13.9, 1.14.5, 1.15.1], effect: *injection}
  - {id: CVE-2026-42945, from: "1.13", fixedIn: [], effect: the fault is in the NGINX that it ships}

user: {since: "0.27", old: 33, new: 101}

# Releases that exit when given the flag.
removedFlags:
  - {name: ssl-passtrough-proxy-port, in: {from: "0.16"}, renamed: ssl-passthrough-proxy-port}
  - {name: enable-dynamic-configuration, in: {from: "0.21"}}
  - {name: sort-backends, in: {from: "0.22"}}
  - {name: enable-dynamic-certificates, in: {from: "0.31"}}
  - {name: force-namespace-isolation, in: {from: "0.31"}, loss: "the controller no longer keeps Ingresses from using other namespaces' Secrets and ConfigMaps"}
  - {name: disable-leader-election, in: {from: 1.10.2, before: "1.11"}, loss: the controller elects a leader again}
  - {name: election-ttl, in: {from: 1.10.2, before: "1.11"}, loss: the election takes its default time}

# Annotations that are ignored from a release on. A final * is any suffix.
removedAnnotations:
  - {since: "0.21", names: [secure-backends, grpc-backend], instead: use the backend-protocol annotation}
  - {since: "0.21", names: [upstream-max-fails, upstream-fail-timeout]}
  - {since: "0.22", names: [add-base-url, base-url-scheme]}
  - {since: "0.24", names: [session-cookie-hash]}
  - {since: "0.27", names: [secure-verify-ca-secret]}
  - {since: "0.30", names: [lua-resty-waf*, mirror-uri]}
  - {since: 1.7.1, names: [enable-influxdb, influxdb-*]}
  - {since: "1.10", names: [enable-opentracing, opentracing-trust-incoming-span]}
  - {since: "1.12", names: [global-rate-limit*]}

snippets: [configuration-snippet, server-snippet, auth-snippet, modsecurity-snippet, stream-snippet]
# Annotations whose value may be NAMESPACE/NAME.
references: [auth-secret, auth-tls-secret, proxy-ssl-secret, auth-proxy-set-headers, custom-headers, fastcgi-params-configmap]

# The releases in which behaviour changed.
since:
  captureGroups: "0.22"
  distrustsForwardedHeaders: "0.22"
  ingressV1: "1.0"
  classByName: 1.0.1
  snippetsOff: "1.9"
  hstsForAYear: 1.9.5
  strictDefaults: "1.12"
dotsInStrictPaths: [{from: 1.12.6, before: "1.13"}, {from: 1.13.2}]

webhook:
  name: validate.nginx.ingress.kubernetes.io
  path: /networking/v1/ingresses
  oldCertificateImage: jettech/kube-webhook-certgen
  # The one that upstream ships with 1.15.1.
  certificateImage: registry.k8s.io/ingress-nginx/kube-webhook-certgen:v1.6.9
