apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: resourcesets.fluxcd.controlplane.io
spec:
  group: fluxcd.controlplane.io
  names: {kind: ResourceSet, plural: resourcesets}
  scope: Namespaced
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      schema:
        openAPIV3Schema:
          type: object
          properties:
            status: {type: object, x-kubernetes-preserve-unknown-fields: true}
            spec:
              type: object
              x-kubernetes-validations:
                - rule: "!has(self.steps) || (!has(self.resources) && !has(self.resourcesTemplate))"
                  message: steps excludes resources and resourcesTemplate
                - rule: has(self.steps) || has(self.resources) || has(self.resourcesTemplate)
                  message: one of resources, resourcesTemplate and steps is required
              properties:
                inputs:
                  type: array
                  items: {type: object, additionalProperties: {x-kubernetes-preserve-unknown-fields: true}}
                inputsFrom:
                  type: array
                  items:
                    type: object
                    x-kubernetes-validations:
                      - rule: has(self.name) != has(self.selector)
                        message: exactly one of name and selector is required
                    properties:
                      apiVersion: {type: string, enum: [fluxcd.controlplane.io/v1]}
                      kind: {type: string, enum: [ResourceSetInputProvider]}
                      name: {type: string}
                      selector:
                        type: object
                        properties:
                          matchLabels: &strings {type: object, additionalProperties: {type: string}}
                          matchExpressions:
                            type: array
                            items:
                              type: object
                              required: [key, operator]
                              properties:
                                key: {type: string}
                                operator: {type: string}
                                values: {type: array, items: {type: string}}
                inputStrategy:
                  type: object
                  required: [name]
                  x-kubernetes-validations:
                    - rule: "!has(self.includeEmptyProviders) || self.name == 'Permute'"
                      message: includeEmptyProviders is only for the strategy Permute
                  properties:
                    name: {type: string, enum: [Flatten, Permute]}
                    includeEmptyProviders: {type: boolean}
                resources: &resources {type: array, items: {type: object, x-kubernetes-preserve-unknown-fields: true}}
                resourcesTemplate: {type: string}
                steps:
                  type: array
                  minItems: 1
                  maxItems: 20
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [name]
                  items:
                    type: object
                    required: [name]
                    x-kubernetes-validations:
                      - rule: has(self.resources) || has(self.resourcesTemplate)
                        message: a step needs resources or resourcesTemplate
                    properties:
                      name: {type: string, maxLength: 63, pattern: "^[a-z0-9]([-a-z0-9]*[a-z0-9])?$"}
                      resources: *resources
                      resourcesTemplate: {type: string}
                      timeout: {type: string}
                commonMetadata:
                  type: object
                  properties: {labels: *strings, annotations: *strings}
                dependsOn:
                  type: array
                  items:
                    type: object
                    required: [apiVersion, kind, name]
                    properties:
                      apiVersion: {type: string}
                      kind: {type: string}
                      name: {type: string}
                      namespace: {type: string}
                      ready: {type: boolean}
                      readyExpr: {type: string}
                wait: {type: boolean}
                serviceAccountName: {type: string}
