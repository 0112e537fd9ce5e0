# What lbfix puts in the place of a chart's missing value, to see what a template renders with one. A sample is for
# each key whose name ends so, in any letter case; the longest ending wins. The keys are those of the Kubernetes API and
# the names that `helm create` and the charts of helm/charts give their values.

# No edit may hold one of these, so no sample reaches a file. The first also stands for a value of unknown use.
markers: [lbfix-made-up, "61873"]

scalars:
  name: lbfix-made-up
  service: lbfix-made-up
  secret: lbfix-made-up
  image: lbfix-made-up
  host: lbfix-made-up.example.com
  hosts: lbfix-made-up.example.com
  hostname: lbfix-made-up.example.com
  domain: lbfix-made-up.example.com
  fqdn: lbfix-made-up.example.com
  path: /lbfix-made-up
  paths: /lbfix-made-up
  pathtype: ImplementationSpecific
  port: 61873
  number: 61873
  replicas: 1
  minavailable: 1
  maxunavailable: 1
  utilization: 50
  percentage: 50
  schedule: 0 0 1 1 *

# For a value that a template prints as a whole. With no sample here, its shape is unknown, and it is never made up.
wholes:
  annotations: {lbfix-made-up: lbfix-made-up}
  labels: {lbfix-made-up: lbfix-made-up}
  nodeselector: {lbfix-made-up: lbfix-made-up}
  disruptionbudget: {minAvailable: 1}
  pdb: {minAvailable: 1}
  tls: [{secretName: lbfix-made-up}]
