package images_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"flate/internal/analysis/images"
	"flate/internal/manifest"
)

func TestOf(t *testing.T) {
	for name, c := range map[string]struct {
		apiVersion, kind, rest string
		want                   []string
	}{
		"every container of a pod, once": {
			"batch/v1", "CronJob",
			`spec: {jobTemplate: {spec: {template: {spec: {initContainers: [{image: busybox}], containers: [{image: "a/b:1"}, {image: busybox}],
  volumes: [{image: {reference: "c/d@sha256:00ff"}}, {rbd: {image: pool/disk}}]}}}}}`,
			[]string{"a/b:1", "busybox", "c/d@sha256:00ff"},
		},
		"fields of a custom resource": {
			"example.com/v1", "Database",
			`spec: {imageName: "pg:17", proxyImage: "host:5000/proxy", ceph: {image: {registry: quay.io, repository: ceph, tag: v19}}, disk: {image: ubuntu}}`,
			[]string{"host:5000/proxy", "pg:17", "quay.io/ceph:v19"},
		},
		"patterns and URLs": {
			"kyverno.io/v1", "Policy", `spec: {containers: [{image: "*:*"}, {image: "{{ element.image }}"}], logoImage: "https://a/b.png"}`, nil,
		},
		"any type at any path": {"apps/v1", "Deployment", `spec: {template: text, containers: [1, null, {image: [a]}], initContainers: {image: 2}}`, nil},
		"values of a release":  {"helm.toolkit.fluxcd.io/v2", "HelmRelease", `spec: {values: {image: "a/b:1"}}`, nil},
	} {
		t.Run(name, func(t *testing.T) {
			objects, err := manifest.Parse("test", []byte("apiVersion: "+c.apiVersion+"\nkind: "+c.kind+"\nmetadata: {name: a}\n"+c.rest))
			if err != nil {
				t.Fatal(err)
			}
			if diff := cmp.Diff(c.want, images.Of(objects[0])); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}

func TestSplit(t *testing.T) {
	for image, want := range map[string][2]string{
		"busybox":              {"busybox", ""},
		"host:5000/a":          {"host:5000/a", ""},
		"host:5000/a:1.2":      {"host:5000/a", "1.2"},
		"a/b@sha256:00ff":      {"a/b", "sha256:00ff"},
		"a/b:1.2@sha256:00ff0": {"a/b", "1.2@sha256:00ff0"},
	} {
		if repository, version := images.Split(image); [2]string{repository, version} != want {
			t.Errorf("%s: got %q and %q, want %q", image, repository, version, want)
		}
	}
}
