apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: AzureCluster
metadata:
  name: orchard
spec:
  location: westeurope
  resourceGroup: orchard
  networkSpec:
    vnet:
      name: backbone
      resourceGroup: shared-net # owned by the network team
---
apiVersion: controlplane.cluster.x-k8s.io/v1beta1
kind: KubeadmControlPlane
metadata:
  name: orchard-control-plane
  labels:
    cluster.x-k8s.io/cluster-name: orchard
spec:
  replicas: 3 # one in each zone
  kubeadmConfigSpec:
    preKubeadmCommands:
    - swapoff -a # the kubelet needs this
---
apiVersion: bootstrap.cluster.x-k8s.io/v1beta1
kind: KubeadmConfigTemplate
metadata:
  name: orchard-workers
spec:
  template:
    spec:
      joinConfiguration:
        nodeRegistration:
          name: '{{ ds.meta_data["local_hostname"] }}'
---
apiVersion: cluster.x-k8s.io/v1beta1
kind: MachinePool
metadata:
  name: meadow-batch
spec:
  clusterName: meadow
  template:
    spec:
      bootstrap:
        configRef: {kind: KubeadmConfig, name: meadow-batch}
      infrastructureRef: {kind: AzureMachinePool, name: meadow-batch}
---
apiVersion: bootstrap.cluster.x-k8s.io/v1beta1
kind: KubeadmConfig
metadata:
  name: meadow-batch
spec:
  preKubeadmCommands:
  - swapoff -a
