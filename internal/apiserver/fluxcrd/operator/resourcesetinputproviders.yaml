apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: resourcesetinputproviders.fluxcd.controlplane.io
spec:
  group: fluxcd.controlplane.io
  names: {kind: ResourceSetInputProvider, plural: resourcesetinputproviders}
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
              required: [type]
              x-kubernetes-validations:
                - rule: "!(self.type in ['Static', 'ExternalArtifact']) || !has(self.url) || self.url == ''"
                  message: spec.url must be empty when spec.type is 'Static' or 'ExternalArtifact'
                - rule: self.type in ['Static', 'ExternalArtifact'] || has(self.url) && self.url != ''
                  message: spec.url is required for this type
                - rule: "!has(self.url) || !self.type.endsWith('ArtifactTag') || self.url.startsWith('oci://') && self.url.substring(6).contains('/')"
                  message: spec.url must be oci://HOST/PATH for this type
                - rule: "!has(self.url) || self.url == '' || self.type.endsWith('ArtifactTag') || self.url.startsWith('http')"
                  message: spec.url must start with http:// or https:// for this type
                - rule: >-
                    !has(self.url) || self.url.startsWith('https://') ||
                    !(self.type.startsWith('AWSCodeCommit') || self.type == 'ExternalService' && !(has(self.insecure) && self.insecure))
                  message: spec.url must start with https:// for this type, unless an ExternalService is insecure
                - rule: has(self.selectors) == (self.type == 'ExternalArtifact')
                  message: spec.selectors is required for the type ExternalArtifact, and only for it
                - rule: >-
                    !(has(self.secretRef) || has(self.certSecretRef)) || !(self.type.startsWith('AWSCodeCommit') ||
                    self.type in ['Static', 'ExternalArtifact', 'ACRArtifactTag', 'ECRArtifactTag', 'GARArtifactTag'])
                  message: spec.secretRef and spec.certSecretRef are not supported for this type
                - rule: "!has(self.certSecretRef) || !self.type.startsWith('AzureDevOps')"
                  message: spec.certSecretRef is not supported for Azure DevOps
                - rule: >-
                    !has(self.serviceAccountName) || self.type.startsWith('AzureDevOps') || self.type.startsWith('AWSCodeCommit') ||
                    self.type.endsWith('ArtifactTag') || self.type == 'ExternalArtifact'
                  message: spec.serviceAccountName is not supported for this type
                - rule: "!(has(self.insecure) && self.insecure) || self.type in ['ExternalService', 'OCIArtifactTag']"
                  message: spec.insecure is only for the types ExternalService and OCIArtifactTag
              properties:
                type:
                  type: string
                  enum: [Static, ExternalArtifact, ExternalService, OCIArtifactTag, ACRArtifactTag, ECRArtifactTag, GARArtifactTag,
                    GitHubBranch, GitHubTag, GitHubPullRequest, GitLabBranch, GitLabTag, GitLabMergeRequest, GitLabEnvironment,
                    GiteaBranch, GiteaTag, GiteaPullRequest, AzureDevOpsBranch, AzureDevOpsTag, AzureDevOpsPullRequest,
                    AWSCodeCommitBranch, AWSCodeCommitTag, AWSCodeCommitPullRequest]
                url: {type: string, pattern: "^((http|https|oci)://.*)?$"}
                defaultValues: {type: object, additionalProperties: {x-kubernetes-preserve-unknown-fields: true}}
                filter:
                  type: object
                  properties:
                    includeBranch: {type: string}
                    excludeBranch: {type: string}
                    includeTag: {type: string}
                    excludeTag: {type: string}
                    includeEnvironment: {type: string}
                    excludeEnvironment: {type: string}
                    semver: {type: string}
                    labels: &list {type: array, items: {type: string}}
                    limit: {type: integer, default: 100, maximum: 10000}
                skip:
                  type: object
                  properties: {labels: *list}
                selectors:
                  type: array
                  items:
                    type: object
                    x-kubernetes-validations:
                      - rule: "!has(self.name) || !(has(self.matchLabels) || has(self.matchExpressions))"
                        message: name excludes matchLabels and matchExpressions
                    properties:
                      name: {type: string}
                      namespace: {type: string}
                      matchLabels: {type: object, additionalProperties: {type: string}}
                      matchExpressions:
                        type: array
                        items:
                          type: object
                          required: [key, operator]
                          properties: {key: {type: string}, operator: {type: string}, values: *list}
                secretRef: &reference {type: object, required: [name], properties: {name: {type: string}}}
                certSecretRef: *reference
                serviceAccountName: {type: string}
                insecure: {type: boolean}
                schedule:
                  type: array
                  items:
                    type: object
                    required: [cron]
                    properties:
                      cron: {type: string}
                      timeZone: {type: string, default: UTC}
                      window: {type: string, default: 0s}
