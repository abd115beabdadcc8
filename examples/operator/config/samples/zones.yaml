apiVersion: reconcilekit.example.com/v1alpha1
kind: Database
metadata:
  name: ledger
spec:
  zones: [a, b, c]
  replicas: 1
  image: localhost/sleep:1
  resources:
    requests: {cpu: 100m, memory: 16Mi}
    limits: {memory: 32Mi}
  storage: 1Gi
  storageClassName: lab
  config:
    database.conf: max_connections = 100
  podTemplate:
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: database
          command: [sleep, "9999999"]
