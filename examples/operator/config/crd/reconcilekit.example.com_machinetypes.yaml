---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.20.1
  name: machinetypes.reconcilekit.example.com
spec:
  group: reconcilekit.example.com
  names:
    kind: MachineType
    listKind: MachineTypeList
    plural: machinetypes
    singular: machinetype
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.allocatable.cpu
      name: CPU
      type: string
    - jsonPath: .status.allocatable.memory
      name: Memory
      type: string
    - jsonPath: .status.memorySource
      name: Source
      type: string
    - jsonPath: .status.conditions[?(@.type=="Drifted")].reason
      name: Drift
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            properties:
              advertised:
                additionalProperties:
                  anyOf:
                  - type: integer
                  - type: string
                  pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                  x-kubernetes-int-or-string: true
                type: object
              kubelet:
                properties:
                  evictionHard:
                    additionalProperties:
                      type: string
                    type: object
                  kubeReserved:
                    additionalProperties:
                      type: string
                    type: object
                  localStorageCapacityIsolation:
                    type: boolean
                  maxPods:
                    format: int32
                    type: integer
                  mergeDefaultEvictionSettings:
                    type: boolean
                  podsPerCore:
                    format: int32
                    type: integer
                  reservedSystemCPUs:
                    type: string
                  systemReserved:
                    additionalProperties:
                      type: string
                    type: object
                type: object
              nodeSelector:
                additionalProperties:
                  type: string
                minProperties: 1
                type: object
            required:
            - advertised
            - nodeSelector
            type: object
          status:
            properties:
              allocatable:
                additionalProperties:
                  anyOf:
                  - type: integer
                  - type: string
                  pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                  x-kubernetes-int-or-string: true
                type: object
              conditions:
                items:
                  properties:
                    lastTransitionTime:
                      format: date-time
                      type: string
                    message:
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              memorySource:
                type: string
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
