# Each case is applied as Flux does: created, and then applied again. A policy has its spec, in which
# "apply" and "patch" stand for one mutation, and it matches only the object of its case.
- name: a label
  kind: ConfigMap
  policies: [{apply: 'Object{metadata: Object.metadata{labels: {"team": "a"}}}'}]
- name: a label that a validating policy requires
  kind: ConfigMap
  policies:
    - apply: 'Object{metadata: Object.metadata{labels: {"team": "a"}}}'
    - validations: [{expression: '"team" in object.metadata.labels'}]
- name: a label from the creation that an update keeps
  kind: ConfigMap
  policies:
    - {operations: [CREATE], apply: 'Object{metadata: Object.metadata{labels: {"team": "a"}}}'}
    - validations: [{expression: '"team" in object.metadata.labels'}]
- name: a value from the creation that an update undoes
  kind: ConfigMap
  policies:
    - {operations: [CREATE], apply: 'Object{data: {"size": "small"}}'}
    - validations: [{expression: 'object.data.size == "small"'}]
- name: a label that only an update gets and needs
  kind: ConfigMap
  policies:
    - {operations: [UPDATE], apply: 'Object{metadata: Object.metadata{labels: {"team": "a"}}}'}
    - {operations: [UPDATE], validations: [{expression: '"team" in object.metadata.labels'}]}
- name: an invalid label
  kind: ConfigMap
  policies: [{apply: 'Object{metadata: Object.metadata{labels: {"team": "a b"}}}'}]
- name: an unknown field by apply
  kind: ConfigMap
  policies: [{apply: 'Object{nope: "a"}'}]
- name: an unknown field by apply that is ignored
  kind: ConfigMap
  policies: [{failurePolicy: Ignore, apply: 'Object{nope: "a"}'}]
- name: an unknown field by patch that cannot be ignored
  kind: ConfigMap
  policies: [{failurePolicy: Ignore, patch: '[JSONPatch{op: "add", path: "/nope", value: "a"}]'}]
- name: a failing expression
  kind: ConfigMap
  policies: [{apply: 'Object{data: {"a": object.data.absent}}'}]
- name: a failing expression that is ignored
  kind: ConfigMap
  policies: [{failurePolicy: Ignore, apply: 'Object{data: {"a": object.data.absent}}'}]
- name: a condition that is false
  kind: ConfigMap
  policies: [{matchConditions: [{name: a, expression: "false"}], apply: 'Object{data: {"a": "b"}}'}]
- name: a condition that fails
  kind: ConfigMap
  policies: [{matchConditions: [{name: a, expression: 'object.data.absent == "a"'}], apply: 'Object{data: {"a": "b"}}'}]
- name: variables, the request and the namespace
  kind: ConfigMap
  policies:
    - variables: [{name: v, expression: 'request.kind.kind + "-" + namespaceObject.metadata.name'}]
      apply: 'Object{data: {"a": variables.v}}'
- name: a parameter
  kind: ConfigMap
  param: settings
  policies: [{paramKind: {apiVersion: v1, kind: ConfigMap}, apply: 'Object{data: {"a": params.data.colour}}'}]
- name: a parameter that is absent
  kind: ConfigMap
  param: absent
  policies: [{paramKind: {apiVersion: v1, kind: ConfigMap}, apply: 'Object{data: {"a": params.data.colour}}'}]
- name: a failed test
  kind: ConfigMap
  policies:
    - patch: '[JSONPatch{op: "test", path: "/data/size", value: "x"}, JSONPatch{op: "remove", path: "/data/size"}]'
- name: a removal
  kind: ConfigMap
  policies: [{patch: '[JSONPatch{op: "remove", path: "/data/size"}]'}]
- name: a path that is absent
  kind: ConfigMap
  policies: [{patch: '[JSONPatch{op: "add", path: "/metadata/annotations/a", value: "b"}]'}]
- name: an escaped key
  kind: ConfigMap
  policies: [{patch: '[JSONPatch{op: "add", path: "/metadata/labels/" + jsonpatch.escapeKey("a.io/b"), value: "c"}]'}]
- name: a reinvocation
  kind: ConfigMap
  policies:
    - {operations: [CREATE], reinvocationPolicy: IfNeeded, apply: 'Object{data: {"n": object.data.?n.orValue("") + "x"}}'}
- name: no reinvocation
  kind: ConfigMap
  policies: [{operations: [CREATE], apply: 'Object{data: {"n": object.data.?n.orValue("") + "x"}}'}]
- name: a sidecar with its defaults
  kind: Deployment
  policies:
    - apply: |
        Object{spec: Object.spec{template: Object.spec.template{spec: Object.spec.template.spec{
          containers: [Object.spec.template.spec.containers{name: "proxy", image: "proxy:1"}]}}}}
- name: a sidecar that is appended at every apply
  kind: Deployment
  policies:
    - patch: '[JSONPatch{op: "add", path: "/spec/template/spec/containers/-", value: {"name": "proxy", "image": "proxy:1"}}]'
- name: a list that is replaced whole
  kind: Deployment
  policies:
    - apply: |
        Object{spec: Object.spec{template: Object.spec.template{spec: Object.spec.template.spec{
          tolerations: [Object.spec.template.spec.tolerations{operator: "Exists"}]}}}}
- name: a default that is read
  kind: Deployment
  policies: [{apply: 'Object{spec: Object.spec{minReadySeconds: object.spec.replicas + 1}}'}]
- name: a selector that the next apply would change
  kind: Deployment
  policies:
    - operations: [CREATE]
      patch: |
        [JSONPatch{op: "add", path: "/spec/selector/matchLabels/b", value: "b"},
         JSONPatch{op: "add", path: "/spec/template/metadata/labels/b", value: "b"}]
- name: a mistake that is mended
  kind: Deployment
  spec: {replicas: -1}
  policies: [{apply: 'Object{spec: Object.spec{replicas: 2}}'}]
- name: an unknown field that a removal does not mend
  kind: Deployment
  spec: {replica: 1}
  policies: [{apply: 'Object{spec: Object.spec{replicas: 2}}'}]
- name: a pod that its namespace would refuse
  kind: Pod
  spec: {hostPID: true}
  policies: [{apply: 'Object{spec: Object.spec{hostPID: false}}'}]
- name: a pod that its namespace then refuses
  kind: Pod
  policies: [{apply: 'Object{spec: Object.spec{hostPID: true}}'}]
- name: a required field of a custom resource
  kind: Widget
  spec: {}
  policies: [{apply: 'Object{spec: Object.spec{size: 4294967295}}'}]
- name: a field of a custom resource out of range
  kind: Widget
  spec: {size: 1}
  policies: [{patch: '[JSONPatch{op: "replace", path: "/spec/size", value: 0}]'}]
- name: an unknown field of a custom resource by patch
  kind: Widget
  spec: {size: 1}
  policies: [{patch: '[JSONPatch{op: "add", path: "/spec/nope", value: 1}]'}]
- name: an unknown field of a custom resource by apply
  kind: Widget
  spec: {size: 1}
  policies: [{apply: 'Object{spec: Object.spec{nope: 1}}'}]
