# What the gateway-api overlay knows of the tools around an Ingress. A final * is any suffix.

# Annotations by which a tool tracks the Ingress itself. They do not go to a route.
bookkeeping: [argocd.argoproj.io/tracking-id, config.k8s.io/*, config.kubernetes.io/origin, field.cattle.io/*, internal.kpt.dev/*,
  kubectl.kubernetes.io/last-applied-configuration, kubernetes.io/ingress.class, meta.helm.sh/*, objectset.rio.cattle.io/*]

# Annotations that mean the same on any kind. They go to the routes without remark.
general: [argocd.argoproj.io/*, helm.sh/*, kustomize.toolkit.fluxcd.io/*, lbfix.dev/*, link.argocd.argoproj.io/*, kubernetes.io/description]

# The field of a Certificate that cert-manager 1.21 fills from each annotation under cert-manager.io/, read from pkg/controller/certificate-shim.
certificateFields:
  common-name: {field: [commonName], type: text}
  duration: {field: [duration], type: text}
  renew-before: {field: [renewBefore], type: text}
  renew-before-percentage: {field: [renewBeforePercentage], type: number}
  revision-history-limit: {field: [revisionHistoryLimit], type: number}
  alt-names: {field: [dnsNames], type: list}
  ip-sans: {field: [ipAddresses], type: list}
  email-sans: {field: [emailAddresses], type: list}
  usages: {field: [usages], type: list}
  subject-organizations: {field: [subject, organizations], type: list}
  subject-organizationalunits: {field: [subject, organizationalUnits], type: list}
  subject-countries: {field: [subject, countries], type: list}
  subject-provinces: {field: [subject, provinces], type: list}
  subject-localities: {field: [subject, localities], type: list}
  subject-postalcodes: {field: [subject, postalCodes], type: list}
  subject-streetaddresses: {field: [subject, streetAddresses], type: list}
  subject-serialnumber: {field: [subject, serialNumber], type: text}
  private-key-algorithm: {field: [privateKey, algorithm], type: text}
  private-key-encoding: {field: [privateKey, encoding], type: text}
  private-key-size: {field: [privateKey, size], type: number}
  private-key-rotation-policy: {field: [privateKey, rotationPolicy], type: text}
  secret-template: {field: [secretTemplate], type: json}

# external-dns reads the first up to 0.21 and the second from 0.22.
dnsPrefixes: [external-dns.alpha.kubernetes.io/, external-dns.kubernetes.io/]
