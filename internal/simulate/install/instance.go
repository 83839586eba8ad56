package install

import (
	"cmp"
	"context"
	"maps"
	"slices"

	fluxapi "github.com/fluxcd/pkg/apis/kustomize"

	"flate/internal/facts"
	"flate/internal/manifest"
	"flate/internal/render/kustomize"
)

// instanceSpec holds the fields of a FluxInstance that matter to a render.
type instanceSpec struct {
	Distribution struct {
		Version  string `json:"version"`
		Artifact string `json:"artifact"`
	} `json:"distribution"`
	Components []string `json:"components"`
	Cluster    struct {
		Multitenant      bool   `json:"multitenant"`
		DefaultAccount   string `json:"tenantDefaultServiceAccount"`
		WorkloadIdentity bool   `json:"objectLevelWorkloadIdentity"`
	} `json:"cluster"`
	Sharding struct {
		Key    string   `json:"key"`
		Shards []string `json:"shards"`
	} `json:"sharding"`
	CommonMetadata struct {
		Labels      map[string]string `json:"labels"`
		Annotations map[string]string `json:"annotations"`
	} `json:"commonMetadata"`
	Kustomize struct {
		Patches []fluxapi.Patch `json:"patches"`
	} `json:"kustomize"`
	Sync *syncSpec `json:"sync"`
}

type syncSpec struct {
	Name       string `json:"name"`
	Kind       string `json:"kind"`
	URL        string `json:"url"`
	Ref        string `json:"ref"`
	Path       string `json:"path"`
	Interval   string `json:"interval"`
	PullSecret string `json:"pullSecret"`
	Provider   string `json:"provider"`
}

// readInstance sketches what the operator would install, patches that, and reads the result.
func readInstance(ctx context.Context, instance *manifest.Object) Installation {
	var typed struct {
		Spec instanceSpec `json:"spec"`
	}
	if instance.Decode(&typed) != nil {
		return Installation{} // admission reports it
	}
	spec := typed.Spec
	in := Installation{
		From: "its FluxInstance", Namespace: cmp.Or(instance.ID.Namespace, "flux-system"), Shards: spec.Sharding.Shards,
	}
	in.readDistribution(spec.Distribution.Version, spec.Distribution.Artifact)
	if len(in.Shards) > 0 {
		in.ShardKey = cmp.Or(spec.Sharding.Key, "sharding.fluxcd.io/key")
	}
	contents := spec.deployments(in.Namespace)
	if spec.Sync != nil && (spec.Sync.URL != "" || spec.Sync.Path != "") {
		contents = append(contents, spec.syncObjects(in.Namespace)...)
	}
	for _, patch := range spec.Kustomize.Patches {
		// The sketch lacks most fields, so a patch that fails on it is about something else.
		if patched, err := applyPatch(ctx, contents, patch); err == nil {
			contents = patched
		}
	}
	for _, content := range contents {
		switch o, err := manifest.New(content); {
		case err != nil:
		case o.ID.Is(manifest.Kustomization):
			in.Root = o
		case o.ID.Group == manifest.SourceGroup:
			in.Source = o
		default:
			in.readDeployment(o)
		}
	}
	return in
}

func applyPatch(ctx context.Context, contents []map[string]any, patch fluxapi.Patch) ([]map[string]any, error) {
	var stream []byte
	for _, content := range contents {
		var err error
		stream, err = manifest.AppendValueYAML(append(stream, "---\n"...), content)
		if err != nil {
			return nil, err
		}
	}
	built, err := kustomize.Transform(ctx, stream, kustomize.Spec{Patches: []fluxapi.Patch{patch}})
	if err != nil {
		return nil, err
	}
	patched := make([]map[string]any, built.Size())
	for i, resource := range built.Resources() {
		patched[i], err = kustomize.Content(&resource.RNode)
		if err != nil {
			return nil, err
		}
	}
	return patched, nil
}

func (spec instanceSpec) deployments(namespace string) []map[string]any {
	var all []map[string]any
	for _, name := range []string{kustomizeController, helmController, sourceController, sourceWatcher} {
		args := []any{"--watch-all-namespaces=true", "--log-level=info", "--log-encoding=json", "--enable-leader-election"}
		if slices.Contains(spec.Components, sourceWatcher) {
			args = append(args, "--feature-gates="+facts.GateExternalArtifact+"=true")
		}
		if spec.Cluster.WorkloadIdentity {
			args = append(args, "--feature-gates="+facts.GateWorkloadIdentity+"=true")
		}
		if spec.Cluster.Multitenant {
			args = append(args, "--no-cross-namespace-refs=true", "--no-remote-bases=true",
				"--default-service-account="+cmp.Or(spec.Cluster.DefaultAccount, "default"))
		}
		labels := fluxLabels(namespace)
		labels["app.kubernetes.io/component"] = name
		pod := map[string]any{"containers": []any{map[string]any{"name": "manager", "args": args}}}
		all = append(all, map[string]any{
			"apiVersion": "apps/v1", "kind": "Deployment",
			"metadata": map[string]any{"name": name, "namespace": namespace, "labels": labels},
			"spec":     map[string]any{"template": map[string]any{"spec": pod}},
		})
	}
	return all
}

func fluxLabels(namespace string) map[string]string {
	return map[string]string{"app.kubernetes.io/instance": namespace, "app.kubernetes.io/part-of": "flux"}
}

// syncObjects returns the source and the Kustomization of spec.sync. Their
// annotations keep a copy in the repository from being applied over them.
func (spec instanceSpec) syncObjects(namespace string) []map[string]any {
	sync := spec.Sync
	name, kind := cmp.Or(sync.Name, namespace), cmp.Or(sync.Kind, manifest.GitRepository.Kind)
	labels := fluxLabels(namespace)
	labels["app.kubernetes.io/managed-by"] = operator
	labels[manifest.OperatorGroup+"/name"], labels[manifest.OperatorGroup+"/namespace"] = "flux", namespace
	group := manifest.Kustomization.Group
	annotations := map[string]string{group + "/ssa": "Ignore", group + "/prune": "Disabled"}
	maps.Copy(labels, spec.CommonMetadata.Labels)
	maps.Copy(annotations, spec.CommonMetadata.Annotations)
	metadata := map[string]any{"name": name, "namespace": namespace, "labels": labels, "annotations": annotations}

	source := map[string]any{"interval": cmp.Or(sync.Interval, "1m0s"), "url": sync.URL}
	switch kind {
	case manifest.OCIRepository.Kind:
		source["ref"] = map[string]any{"tag": sync.Ref}
	case manifest.Bucket.Kind:
		source["endpoint"], source["bucketName"] = sync.URL, sync.Ref
		delete(source, "url")
	default:
		source["ref"] = map[string]any{"name": cmp.Or(sync.Ref, "refs/heads/main")}
	}
	if sync.PullSecret != "" {
		source["secretRef"] = map[string]any{"name": sync.PullSecret}
	}
	if sync.Provider != "" {
		source["provider"] = sync.Provider
	}
	ref := map[string]any{"kind": kind, "name": name}
	root := map[string]any{"interval": "10m0s", "path": sync.Path, "prune": true, "sourceRef": ref}
	if spec.Cluster.Multitenant {
		root["serviceAccountName"] = kustomizeController
	}
	return []map[string]any{
		{"apiVersion": manifest.SourceGroup + "/v1", "kind": kind, "metadata": metadata, "spec": source},
		{"apiVersion": group + "/v1", "kind": manifest.Kustomization.Kind, "metadata": metadata, "spec": root},
	}
}
