apiVersion: reconcilekit.example.com/v1alpha1
kind: MachineType
metadata:
  name: lab
spec:
  nodeSelector:
    kubernetes.io/hostname: n1
  advertised: {cpu: "2", memory: 4Gi}
  kubelet:
    # The lab's kubelet reserves nothing, so this shows as drift. Remove it, and the prediction is exact.
    kubeReserved: {memory: 256Mi}
