apiVersion: reconcilekit.example.com/v1alpha1
kind: PodSet
metadata:
  name: demo
spec:
  replicas: 3
  minReadySeconds: 2
  ports:
    - {name: db, port: 5432}
  config:
    greeting: hello
  template:
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: main
          image: localhost/sleep:1
          command: [sleep, "9999999"]
          resources:
            requests: {cpu: 100m, memory: 16Mi}
            limits: {memory: 32Mi}
