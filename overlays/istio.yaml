# Istio by release, from the operator's source and manifests/profiles of 1.9 to 1.30. istioctl was not run.

# The first release of the rewritten operator. Before it, a list of gateways merges by name with the profile's, a patch
# that does not fit fails the render, and only the last overlay for an object counts.
rewrittenIn: "1.24"

# Every profile lies over `default`. `gateways` are the lists in which it switches the standard gateway on, in the
# releases before `before`; `namespaces` are the components that it moves.
profiles:
  - {names: ["", default, preview, stable], gateways: [ingressGateways]}
  - {names: [demo], gateways: [ingressGateways, egressGateways], withoutAutoscaling: true}
  - {names: [openshift], gateways: [ingressGateways], namespaces: {cni: kube-system}}
  - {names: [openshift-ambient], namespaces: {cni: kube-system, ztunnel: kube-system}}
  - {names: [remote], gateways: [ingressGateways], before: "1.16"}
  - {names: [ambient, empty, external, minimal]}
