# A container that requests both must request from 1 to 8 GiB of memory for each CPU, so that nodes fill evenly.
#   flate test --policy examples/policies/memory-per-cpu.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: memory-per-cpu
spec:
  matchConstraints:
    resourceRules:
      - apiGroups: ["", apps, batch]
        apiVersions: [v1]
        operations: [CREATE, UPDATE]
        resources: [pods, deployments, statefulsets, daemonsets, jobs, cronjobs]
  variables:
    - name: pod
      expression: >-
        object.kind == "Pod" ? object.spec :
        object.kind == "CronJob" ? object.spec.jobTemplate.spec.template.spec : object.spec.template.spec
    - name: lopsided
      expression: >-
        variables.pod.containers
          .filter(c, c.?resources.?requests.?cpu.hasValue() && c.?resources.?requests.?memory.hasValue())
          .filter(c, [quantity(c.resources.requests.memory).asApproximateFloat() / 1073741824.0 /
            quantity(c.resources.requests.cpu).asApproximateFloat()].exists(ratio, ratio < 1.0 || ratio > 8.0))
          .map(c, string(c.name))
  validations:
    - expression: size(variables.lopsided) == 0
      messageExpression: '"container " + variables.lopsided[0] + " must request 1 to 8 GiB of memory for each CPU"'
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: memory-per-cpu
spec:
  policyName: memory-per-cpu
  validationActions: [Deny]
