# lbfix's config for kustomize (list it under `transformers:`), for kpt (`--fn-config` or `configPath`)
# and for `lbfix -c`. It works as it stands; docs/plugins.md has the commands.
apiVersion: lbfix.dev/v1
kind: LbFix
metadata:
  name: lbfix
  annotations:
    # Keeps this object out of the cluster when it lies in a kpt package.
    config.kubernetes.io/local-config: "true"
    config.kubernetes.io/function: |
      exec: {path: lbfix}
spec:
  kubeVersion: "1.34"
  # The automatic overlays need no entry. `lbfix --list` names them all, and `lbfix --explain NAME` gives the options.
  # overlays:
  #   daemonset:
  #   - target: {name: istio-ingressgateway}
  #     maxUnavailable: 50%
