apiVersion: reconcilekit.example.com/v1alpha1
kind: Database
metadata:
  name: shop
spec:
  replicas: 3
  image: localhost/sleep:1
  resources:
    requests: {cpu: 100m, memory: 16Mi}
    limits: {memory: 32Mi}
  storage: 1Gi
  storageClassName: lab
  metrics: true
  config:
    database.conf: max_connections = 100
  podTemplate:
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: database
          command: [sleep, "9999999"]
