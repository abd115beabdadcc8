# The lab has no provisioner, so these are the volumes for database.yaml and zones.yaml.
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: lab}
provisioner: example.com/none
allowVolumeExpansion: true
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: lab-0}
spec:
  storageClassName: lab
  accessModes: [ReadWriteOnce]
  capacity: {storage: 1Gi}
  hostPath: {path: /tmp/lab-0, type: DirectoryOrCreate}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: lab-1}
spec:
  storageClassName: lab
  accessModes: [ReadWriteOnce]
  capacity: {storage: 1Gi}
  hostPath: {path: /tmp/lab-1, type: DirectoryOrCreate}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: lab-2}
spec:
  storageClassName: lab
  accessModes: [ReadWriteOnce]
  capacity: {storage: 1Gi}
  hostPath: {path: /tmp/lab-2, type: DirectoryOrCreate}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: lab-3}
spec:
  storageClassName: lab
  accessModes: [ReadWriteOnce]
  capacity: {storage: 1Gi}
  hostPath: {path: /tmp/lab-3, type: DirectoryOrCreate}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: lab-4}
spec:
  storageClassName: lab
  accessModes: [ReadWriteOnce]
  capacity: {storage: 1Gi}
  hostPath: {path: /tmp/lab-4, type: DirectoryOrCreate}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: lab-5}
spec:
  storageClassName: lab
  accessModes: [ReadWriteOnce]
  capacity: {storage: 1Gi}
  hostPath: {path: /tmp/lab-5, type: DirectoryOrCreate}
