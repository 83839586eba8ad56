# A tenant's namespace may hold only the kinds listed here.
#   flate test --policy examples/policies/tenant-kinds.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: tenant-kinds
spec:
  matchConstraints:
    resourceRules:
      - apiGroups: ["*"]
        apiVersions: ["*"]
        operations: [CREATE, UPDATE]
        resources: ["*"]
        scope: Namespaced
  variables:
    - name: allowed
      expression: >-
        {
          "": ["ConfigMap", "PersistentVolumeClaim", "Secret", "Service", "ServiceAccount"],
          "apps": ["Deployment", "StatefulSet"],
          "autoscaling": ["HorizontalPodAutoscaler"],
          "batch": ["CronJob", "Job"],
          "gateway.networking.k8s.io": ["GRPCRoute", "HTTPRoute"],
          "helm.toolkit.fluxcd.io": ["HelmRelease"],
          "kustomize.toolkit.fluxcd.io": ["Kustomization"],
          "networking.k8s.io": ["Ingress"],
          "policy": ["PodDisruptionBudget"],
          "source.toolkit.fluxcd.io": ["GitRepository", "HelmRepository", "OCIRepository"]
        }
  matchConditions:
    # The platform's own Kustomizations, in flux-system, set up quotas and roles for the tenant.
    - name: not-the-platform
      expression: object.metadata.?labels[?"kustomize.toolkit.fluxcd.io/namespace"].orValue("") != "flux-system"
  validations:
    - expression: request.kind.kind in variables.allowed[?request.kind.group].orValue([])
      messageExpression: '"a tenant may not use the kind " + request.kind.kind'
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: tenant-kinds
spec:
  policyName: tenant-kinds
  validationActions: [Deny]
  matchResources:
    # "flux create tenant" sets this label.
    namespaceSelector:
      matchExpressions:
        - key: toolkit.fluxcd.io/tenant
          operator: Exists
