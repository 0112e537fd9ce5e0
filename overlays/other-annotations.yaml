# Annotations that give an Ingress its meaning for another controller. From those controllers' manuals.
# A final * is any suffix.
# One of them is taken for a guard if its name, after the prefix, has one of these words.
guardWords: [allow, auth, blacklist, block, cidr, client-cert, conditions, deny, filter, jwt, limit, middlewares, mutual, plugins, polic,
  security-group, snippet, source-range, ssl-redirect, tls.options, verify, waf, whitelist]
owners:
  - {name: "F5's NGINX controller", annotations: [nginx.org/*, nginx.com/*, appprotect.f5.com/*, custom.nginx.org/*], sharesClassName: true}
  - {name: "AWS's controller", annotations: [alb.ingress.kubernetes.io/*]}
  - {name: Azure Application Gateway, annotations: [appgw.ingress.kubernetes.io/*, alb.networking.azure.io/*]}
  - name: ingress-gce
    annotations: [networking.gke.io/*, ingress.gcp.kubernetes.io/*, cloud.google.com/*, kubernetes.io/ingress.allow-http,
      kubernetes.io/ingress.global-static-ip-name, kubernetes.io/ingress.regional-static-ip-name]
  - {name: Traefik, annotations: [traefik.*]}
  - {name: HAProxy, annotations: [haproxy.org/*, haproxy.com/*, haproxy-ingress.github.io/*, haproxy.router.openshift.io/*]}
  - {name: Kong, annotations: [konghq.com/*, plugins.konghq.com, configuration.konghq.com]}
  - {name: Contour, annotations: [projectcontour.io/*, contour.heptio.com/*]}
  - {name: APISIX, annotations: [k8s.apisix.apache.org/*]}
  - {name: Cilium, annotations: [ingress.cilium.io/*, io.cilium.ingress/*]}
  - {name: Skipper, annotations: [zalando.org/*]}
  - {name: OpenShift, annotations: [route.openshift.io/*]}
  - {name: Pomerium, annotations: [ingress.pomerium.io/*]}
  - {name: Tailscale, annotations: [tailscale.com/*]}
  - {name: "other controllers, or ingress-nginx before 0.9", annotations: [ingress.kubernetes.io/*]}
