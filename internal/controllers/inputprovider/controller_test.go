package inputprovider

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"flate/internal/facts"
	"flate/internal/fetch"
	"flate/internal/hosttest"
	"flate/internal/manifest"
	"flate/internal/manifest/manifesttest"
	"flate/internal/reconcile/apply"
	"flate/internal/store"
)

const cluster = `
{apiVersion: v1, kind: Secret, metadata: {name: token, namespace: apps}, stringData: {username: bot, password: s3cret}}
---
{apiVersion: source.toolkit.fluxcd.io/v1, kind: ExternalArtifact, metadata: {name: a, namespace: apps, labels: {team: x}}}
---
{apiVersion: source.toolkit.fluxcd.io/v1, kind: ExternalArtifact, metadata: {name: b, namespace: other, labels: {team: x}}}
`

// exports returns a provider's inputs as JSON, or else its state, reason and message.
func exports(t *testing.T, hosts *hosttest.Hosts, spec string, options ...func(*Controller, *manifest.Object)) string {
	c := &Controller{Client: fetch.New(fetch.Options{Policy: hosts.Policy()}), Facts: facts.Default(), Applier: &apply.Applier{}, Live: true}
	o := manifesttest.One(t, "{apiVersion: fluxcd.controlplane.io/v1, kind: ResourceSetInputProvider, metadata: {name: p, namespace: apps}, spec: {"+spec+"}}")
	for _, option := range options {
		option(c, o)
	}
	status := c.Reconcile(t.Context(), o, store.New().Reader(o.ID).With(manifesttest.All(t, cluster))).Status
	if status.Fields.Copy() == nil {
		return fmt.Sprint(status.State, " ", status.Reason, " ", status.Message)
	}
	text, _ := json.Marshal(status.Fields.Copy()[exportsField])
	return string(text)
}

func wantExports(t *testing.T, hosts *hosttest.Hosts, cases map[string]string, options ...func(*Controller, *manifest.Object)) {
	t.Helper()
	for spec, want := range cases {
		if got := exports(t, hosts, spec, options...); got != want && (want[0] == '[' || !strings.Contains(got, want)) {
			t.Errorf("{%s}:\n got %s\nwant %s", spec, got, want)
		}
	}
}

func TestBranchesAndTags(t *testing.T) {
	hosts := hosttest.New(t)
	repo := hosts.Repo("https://git.example/a/b")
	sha := repo.Commit("feature/Big_One", nil)
	repo.Commit("feature/skip", nil)
	digest := ""
	for _, tag := range []string{"v1.9.0", "v1.10.0", "build-9", "build-10"} {
		repo.Tag(tag, sha)
		digest = hosts.Push("oci://registry.example/app:"+tag, nil)
	}
	const url = `url: "https://git.example/a/b", `
	wantExports(t, hosts, map[string]string{
		url + "type: GitLabBranch, filter: {includeBranch: ^feature, excludeBranch: skip}, defaultValues: {sha: x, size: 2}": fmt.Sprintf(
			`[{"branch":"feature/Big_One","id":%q,"sha":%q,"size":2,"slug":"feature-big-one"}]`, idOf("feature/Big_One"), sha),
		url + "type: GitHubTag, filter: {semver: '*', limit: 1}":      fmt.Sprintf(`[{"id":%q,"sha":%q,"tag":"v1.10.0"}]`, idOf("v1.10.0"), sha),
		url + "type: GiteaTag, filter: {includeTag: build, limit: 1}": `"tag":"build-9"`,
		url + "type: GitHubTag, filter: {includeTag: '('}":            "degraded ReconciliationFailed invalid filter pattern",
		`type: GitHubTag, url: "https://git.example/a/b.git"`:         "must not end in .git",

		`type: OCIArtifactTag, url: "oci://registry.example/app", filter: {semver: ~1.9}`: fmt.Sprintf(`[{"digest":%q,"id":%q,"tag":"v1.9.0"}]`, digest, idOf("v1.9.0")),
	})
}

func TestRequestsAreReadOverAllPages(t *testing.T) {
	hosts := hosttest.New(t)
	pages := func(last string) string {
		return `[{"number": 1, "title": "x"}, {"number": 2}, {"number": 3}, {"number": 3}, ` + last + "]"
	}
	pull := pages(`{"number": 4, "title": "T", "head": {"ref": "b", "sha": "s"}, "user": {"login": "me"}, "labels": [{"name": "go"}]}`)
	hosts.List("https://api.github.com/repos/a/b/pulls", pull)
	hosts.List("https://ghe.example/api/v3/repos/a/b/pulls", pull)
	hosts.List("https://gitea.example/api/v1/repos/a/b/pulls", pull)
	hosts.List("https://gitlab.example/api/v4/projects/a/sub/b/merge_requests",
		pages(`{"iid": 4, "title": "T", "source_branch": "b", "sha": "s", "author": {"username": "me"}, "labels": ["go"]}`))
	hosts.Handle("https://dev.azure.com/o/p/_apis/git/repositories/r/pullRequests", func(w http.ResponseWriter, r *http.Request) {
		page := strings.Repeat(`{"pullRequestId": 1},`, pageSize-1) + "{}"
		if r.FormValue("$skip") == strconv.Itoa(pageSize) {
			page = `{"pullRequestId": 4, "title": "T", "sourceRefName": "refs/heads/b", "lastMergeSourceCommit": {"commitId": "s"},
				"createdBy": {"displayName": "me"}, "labels": [{"name": "go"}]}`
		}
		fmt.Fprintf(w, `{"value": [%s]}`, page)
	})
	for _, host := range []string{"api.github.com", "ghe.example", "gitea.example", "gitlab.example", "dev.azure.com"} {
		hosts.Login(host, "", "s3cret")
	}
	const login, labelled = "secretRef: {name: token}, ", "secretRef: {name: token}, filter: {labels: [go]}, "
	const github = `type: GitHubPullRequest, url: "https://github.com/a/b"`
	const want = `[{"author":"me","branch":"b","id":"4","labels":["go"],"sha":"s","title":"T"}]`
	wantExports(t, hosts, map[string]string{
		labelled + github: want,
		labelled + `type: GitHubPullRequest, url: "https://ghe.example/a/b"`:               want,
		labelled + `type: GiteaPullRequest, url: "https://gitea.example/a/b"`:              want,
		labelled + `type: AzureDevOpsPullRequest, url: "https://dev.azure.com/o/p/_git/r"`: want,
		labelled + `type: GitLabMergeRequest, url: "https://gitlab.example/a/sub/b"`:       strings.Replace(want, `"title"`, `"slug":"b","title"`, 1),

		login + "skip: {labels: ['!go']}, " + github:                     want,
		login + "skip: {labels: ['!go']}, filter: {limit: 3}, " + github: "[]",
		login + "filter: {limit: 2}, " + github:                          `[{"id":"1","sha":"","title":"x"},{"id":"2","sha":""}]`,
		github:                                                           "401 Unauthorized",
	})
	if requests := strings.Join(hosts.Requests(), "\n"); !strings.Contains(requests, "projects/a%2Fsub%2Fb/merge_requests?labels=go&page=2") {
		t.Errorf("GitLab was not asked as it documents:\n%s", requests)
	}
}

func TestGitLabEnvironments(t *testing.T) {
	hosts := hosttest.New(t)
	hosts.List("https://gitlab.example/api/v4/projects/a/b/environments",
		`[{"id": 1, "name": "prod", "state": "available"}, {"id": 2, "name": "review/old", "state": "stopped"}, {"id": 3, "name": "review/new", "slug": "new", "state": "available"}]`)
	hosts.List("https://gitlab.example/api/v4/projects/a/b/deployments",
		`[{"status": "failed"}, {"status": "success", "user": {"username": "me"}, "deployable": {"ref": "b", "commit": {"id": "s"}}}]`)
	wantExports(t, hosts, map[string]string{
		`type: GitLabEnvironment, url: "https://gitlab.example/a/b", filter: {includeEnvironment: review}`: `[{"author":"me","branch":"b","id":"3","sha":"s","slug":"new","title":"review/new"}]`,
	})
}

func TestExternalServicesAndArtifacts(t *testing.T) {
	hosts, cases := hosttest.New(t), map[string]string{
		"type: ExternalArtifact, selectors: [{matchLabels: {team: x}}]":      fmt.Sprintf(`[{"id":%q,"name":"a","namespace":"apps","team":"x"}]`, idOf("apps/a")),
		"type: ExternalArtifact, selectors: [{name: b, namespace: '*'}]":     `"name":"b"`,
		`type: ExternalService, url: "http://service.example/0"`:             "needs spec.insecure",
		"type: Static, schedule: [{cron: '61 * * * *'}]":                     "InvalidSchedule",
		"type: Static, schedule: [{cron: '@daily', timeZone: Mars/Olympus}]": "InvalidSchedule",
		"type: Static, schedule: [{cron: '@daily', window: 1m}]":             "at least twice the timeout",
	}
	for reply, want := range map[string]string{
		`{"inputs": [{"id": "a", "n": 25000000}, {"id": "b"}]}`: `[{"id":"a","n":25000000}]`,
		`{"inputs": [{"id": "a"}, {"id": "a"}]}`:                "unique string",
		`{"inputs": [null]}`:                                    "unique string",
		`{}`:                                                    `no "inputs" list`,
		``:                                                      "not a JSON object",
		strings.Repeat(" ", 1<<20):                              "limit of 900 KiB",
	} {
		address := fmt.Sprint("https://service.example/", len(cases))
		hosts.File(address, reply)
		cases[fmt.Sprintf("type: ExternalService, filter: {limit: 1}, url: %q", address)] = want
	}
	wantExports(t, hosts, cases)
}

func TestGivenInputsStandInForEveryType(t *testing.T) {
	hosts := hosttest.New(t)
	const pulls, tags = `type: GitHubPullRequest, url: "https://github.com/a/b"`, `type: OCIArtifactTag, url: "oci://registry.example/a"`
	notLive := func(c *Controller, _ *manifest.Object) { c.Live = false }
	committed := func(_ *Controller, o *manifest.Object) { o.Exports = `[{"id":"7"}]` }
	configured := func(c *Controller, _ *manifest.Object) { c.Inputs = map[string][]Input{"apps/p": {{"id": "8"}}} }
	wantExports(t, hosts, map[string]string{pulls: "unknown NoInputs"}, notLive)
	wantExports(t, hosts, map[string]string{pulls: `[{"id":"7"}]`, tags: `[{"id":"7"}]`, "type: Static, defaultValues: {a: b}": `[{"a":"b","id":"7"}]`}, notLive, committed)
	wantExports(t, hosts, map[string]string{pulls: `[{"id":"8"}]`, tags: `[{"id":"8"}]`, "type: Static": `[{"id":"8"}]`}, committed, configured)
	if requests := hosts.Requests(); requests != nil {
		t.Errorf("a host was asked: %v", requests)
	}
}
