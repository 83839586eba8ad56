package source

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"flate/internal/cache/once"
	"flate/internal/facts"
	"flate/internal/fetch"
	"flate/internal/files/checkout"
	"flate/internal/files/filetree"
	"flate/internal/hosttest"
	"flate/internal/manifest"
	"flate/internal/manifest/manifesttest"
	"flate/internal/scheduler"
	"flate/internal/store"
)

type files = hosttest.Files

const ownURL = "https://git.example/team/fleet"

// A cluster has a checkout of ownURL, whose file "is" says "committed" in its one commit and "edited" on disk.
type cluster struct {
	*Controller
	t      *testing.T
	hosts  *hosttest.Hosts
	commit string
}

func newCluster(t *testing.T) *cluster {
	t.Parallel()
	hosts, dir := hosttest.New(t), t.TempDir()
	commit := hosts.Repo(ownURL).Commit("main", files{"is": "committed"})
	hosttest.Git(t, dir, "clone", "-q", hosts.Repo(ownURL).Dir, ".")
	hosttest.Git(t, dir, "remote", "set-url", "origin", ownURL)
	files{"is": "edited"}.Write(t, dir)
	own, err := checkout.Open(dir)
	if err != nil {
		t.Fatal(err)
	}
	return &cluster{&Controller{
		Client: fetch.New(fetch.Options{Policy: hosts.Policy()}), Facts: facts.Default(), Checkout: own, Root: manifest.GitRepository.Named("flux-system", "flux-system"),
		Trees: &once.Map[string, *filetree.Tree]{},
	}, t, hosts, commit}
}

func (c *cluster) object(kind, name, spec string) *manifest.Object {
	return manifesttest.One(c.t, fmt.Sprintf("{apiVersion: %s/v1, kind: %s, metadata: {name: %s, namespace: flux-system}, spec: {%s}}", manifest.SourceGroup, kind, name, spec))
}

// run reconciles the objects, and returns the unit of the first.
func (c *cluster) run(objects ...*manifest.Object) *scheduler.Unit {
	bindings := map[manifest.GroupKind]scheduler.Binding{}
	for _, kind := range Kinds {
		bindings[kind] = scheduler.Binding{Controller: c.Controller, Fetches: true}
	}
	result, err := scheduler.Run(c.t.Context(), objects, scheduler.Options{Controllers: bindings, Slots: make(chan struct{}, 1)})
	if err != nil {
		c.t.Fatal(err)
	}
	return result.Unit(objects[0].ID)
}

func wantArtifact(t *testing.T, status store.Status, want files) {
	t.Helper()
	if status.Artifact == nil {
		t.Fatalf("no artifact: %s", status.Message)
	}
	if diff := cmp.Diff(want, hosttest.Read(t, status.Artifact.FS)); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestAGitArtifactIsMadeInFluxsOrder(t *testing.T) {
	c := newCluster(t)
	c.hosts.Repo("https://git.example/app").Commit("master", files{
		".sourceignore": "*", "deploy/app/a.yaml": "a", "deploy/app/b.md": "b", "deploy/app-extra/c.yaml": "c", "other/d.yaml": "d", "deploy/app/link": hosttest.Link("a.yaml"),
	})
	c.hosts.Repo("https://git.example/lib").Commit("master", files{"base/e.yaml": "e", "base/f.md": "f", "base/logo.png": "g"})
	lib := c.object("GitRepository", "lib", `url: "https://git.example/lib"`)
	app := func(spec string) store.Status {
		return c.run(c.object("GitRepository", "app", `url: "https://git.example/app", `+spec), lib).Status
	}
	wantArtifact(t, app(`sparseCheckout: [./deploy/app], ignore: "*.md", include: [{repository: {name: lib}, fromPath: base}]`),
		files{"deploy/app/a.yaml": "a", "deploy/app-extra/c.yaml": "c", "lib/e.yaml": "e"})
	for spec, want := range map[string]string{
		"sparseCheckout: [absent]":                              "GitOperationFailed",
		"include: [{repository: {name: absent}}]":               "NotFound",
		"include: [{repository: {name: lib}, toPath: deploy}]":  "CopyFailure",
		"include: [{repository: {name: lib}, fromPath: ../up}]": "CopyFailure",
		"ref: {branch: main}":                                   "GitOperationFailed",
	} {
		if got := app(spec); got.Reason != want || !got.Failed() {
			t.Errorf("%s: got %s: %s", spec, got.Reason, got.Message)
		}
	}
}

func TestWhichReferencesMeanTheWorkTree(t *testing.T) {
	c := newCluster(t)
	c.hosts.Repo(ownURL).Commit("staging", files{"is": "staging"})
	c.hosts.Repo(ownURL).Tag("v1.0.0", c.commit)
	root := c.object("GitRepository", "flux-system", `url: "ssh://git@git.example/team/fleet", ref: {branch: deployed}`)
	for ref, want := range map[string]string{
		"branch: main": "edited", "branch: deployed": "edited", "name: refs/heads/deployed": "edited",
		"branch: staging": "staging", "tag: v1.0.0": "committed", "semver: 1.x": "committed", "branch: main, commit: " + c.commit: "committed",
	} {
		wantArtifact(t, c.run(c.object("GitRepository", "other", `url: "`+ownURL+`.git", ref: {`+ref+`}`), root).Status, files{"is": want})
	}
}

func TestOCIAndBucketArtifacts(t *testing.T) {
	c := newCluster(t)
	content := files{"a.yaml": "a", "logo.png": "b"}
	digest := c.hosts.Push("oci://registry.example/app", content)
	c.hosts.PushLayers("oci://registry.example/app:text", hosttest.Layer{MediaType: "text/plain", Data: []byte("text")})
	c.hosts.Bucket("https://s3.example/files", content)
	oci := func(spec string) store.Status {
		return c.run(c.object("OCIRepository", "app", `url: "oci://registry.example/app", `+spec)).Status
	}
	wantArtifact(t, oci(""), files{"a.yaml": "a"})
	wantArtifact(t, oci("layerSelector: {operation: copy}"), content)
	wantArtifact(t, c.run(c.object("Bucket", "app", "endpoint: s3.example, bucketName: files")).Status, content)
	if got := oci("").Artifact.Revision; got != "latest@"+digest {
		t.Errorf("the revision is %s", got)
	}
	for spec, want := range map[string]string{
		"ref: {tag: absent}": "OCIArtifactPullFailed", "ref: {semver: 1.x}": "ReadOperationFailed", "suspend: true": "",
		"ref: {tag: text}": "OCIArtifactLayerOperationFailed", "layerSelector: {mediaType: other}": "OCIArtifactLayerOperationFailed",
	} {
		if got := oci(spec); got.Reason != want || got.Artifact != nil {
			t.Errorf("%s: got %s: %s", spec, got.Reason, got.Message)
		}
	}
}

func TestACommitInTheClusterSurvivesOnlyUnderAnotherController(t *testing.T) {
	c := newCluster(t)
	spec := `url: "` + ownURL + `", ref: {branch: main%s}`
	applied := c.object("GitRepository", "flux-system", fmt.Sprintf(spec, ""))
	for manager, want := range map[string]string{"rollout": "committed", "kustomize-controller": "edited", "kubectl-edit": "edited", "": "edited"} {
		live, _ := c.object("GitRepository", "flux-system", fmt.Sprintf(spec, ", commit: "+c.commit)).Edit(func(content map[string]any) {
			if manager != "" {
				fields := map[string]any{"f:spec": map[string]any{"f:ref": map[string]any{"f:commit": map[string]any{}}}}
				manifest.Field[map[string]any](content, "metadata")["managedFields"] = []any{map[string]any{"manager": manager, "fieldsV1": fields}}
			}
		})
		live.Role = manifest.Preexisting
		state := store.New()
		state.Put(store.Key{ID: live.ID}, manifest.ID{}, live)
		outcome := c.Reconcile(t.Context(), applied, state.Reader(live.ID))
		wantArtifact(t, outcome.Then(t.Context(), state.Reader(live.ID)).Status, files{"is": want})
		if warned := len(outcome.Warnings) > 0; warned != (manager == "rollout" || manager == "") || (outcome.Detail != nil) != (manager == "rollout") {
			t.Errorf("%q: got %v and %v", manager, outcome.Warnings, outcome.Detail)
		}
	}
	if requests := c.hosts.Requests(); requests != nil {
		t.Errorf("the clone has the commit, and the host was asked: %v", requests)
	}
}

func TestOnlyASourceThatSaysAllIsFetchedAhead(t *testing.T) {
	c := newCluster(t)
	c.Mappings = Mappings{{Name: "mapped"}}
	const url = `url: "oci://registry.example/app"`
	for o, want := range map[*manifest.Object]bool{
		c.object("OCIRepository", "app", url): true, c.object("HelmRepository", "app", `url: "https://charts.example"`): true,
		c.object("OCIRepository", "mapped", url): false, c.object("OCIRepository", "app", url+", secretRef: {name: login}"): false,
		c.object("OCIRepository", "app", url+`, ref: {tag: "${TAG}"}`): false, c.object("Bucket", "app", "endpoint: s3.example"): false,
	} {
		if c.fetchesAlone(o) != want {
			t.Errorf("%s: want %t", o.JSON(), want)
		}
	}
}

func TestMappings(t *testing.T) {
	c, dir := newCluster(t), t.TempDir()
	files{"is": "mapped"}.Write(t, dir)
	for text, want := range map[string]string{"app": "edited", "flux-system/app=" + dir: "mapped", "ocirepository/flux-system/app=" + dir: "mapped"} {
		mapping, err := ParseMapping(text)
		if err != nil {
			t.Fatal(err)
		}
		c.Mappings = Mappings{mapping, {Kind: "Bucket", Name: "app"}, {Namespace: "other", Name: "app"}}
		wantArtifact(t, c.run(c.object("OCIRepository", "app", `url: "oci://registry.example/app"`)).Status, files{"is": want})
	}
	for _, text := range []string{"=dir", "a/b/c", "HelmRepository/a=" + dir, "a=" + dir + "/is"} {
		if _, err := ParseMapping(text); err == nil || !strings.Contains(err.Error(), "--source") {
			t.Errorf("%q: %v", text, err)
		}
	}
}
