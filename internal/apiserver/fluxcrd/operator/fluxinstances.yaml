apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: fluxinstances.fluxcd.controlplane.io
spec:
  group: fluxcd.controlplane.io
  names: {kind: FluxInstance, plural: fluxinstances}
  scope: Namespaced
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      schema:
        openAPIV3Schema:
          type: object
          x-kubernetes-validations:
            - rule: self.metadata.name == 'flux'
              message: a FluxInstance must be named 'flux'
          properties:
            metadata: {type: object}
            status: {type: object, x-kubernetes-preserve-unknown-fields: true}
            # Only the fields that shape a render are described; any other is accepted.
            spec:
              type: object
              x-kubernetes-preserve-unknown-fields: true
              required: [distribution]
              properties:
                distribution:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  required: [version, registry]
                  properties: {version: {type: string}, registry: {type: string}}
                components:
                  type: array
                  items:
                    type: string
                    enum: [source-controller, kustomize-controller, helm-controller, notification-controller,
                      image-reflector-controller, image-automation-controller, source-watcher]
                cluster:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  properties: {multitenant: {type: boolean}, tenantDefaultServiceAccount: {type: string}}
                sync:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  required: [kind, url, ref, path]
                  properties:
                    kind: {type: string, enum: [GitRepository, OCIRepository, Bucket]}
                    name: {type: string}
                    url: {type: string}
                    ref: {type: string}
                    path: {type: string}
                    interval: {type: string}
                    pullSecret: {type: string}
                    provider: {type: string, enum: [generic, aws, azure, gcp, github]}
