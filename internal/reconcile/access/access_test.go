package access

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"testing"

	"flate/internal/facts"
	"flate/internal/fetch"
	"flate/internal/manifest"
	"flate/internal/manifest/manifesttest"
	"flate/internal/manifest/placeholder"
	"flate/internal/store"
)

// accessOf returns the access of an object in a cluster that has the Secret "login" with that data, if any.
func accessOf(t *testing.T, kind, spec, data string, strict bool) *Access {
	const document = "---\n{apiVersion: %s, kind: %s, metadata: {name: %s, namespace: apps}, %s}\n"
	text := fmt.Sprintf(document, manifest.SourceGroup+"/v1", kind, "app", "spec: {"+spec+"}") +
		fmt.Sprintf(document, "v1", "ServiceAccount", "puller", "imagePullSecrets: [{name: login}]")
	if data != "" {
		secretType := "Opaque"
		if strings.HasPrefix(data, ".dockerconfigjson") {
			secretType = "kubernetes.io/dockerconfigjson"
		}
		text += fmt.Sprintf(document, "v1", "Secret", "login", "type: "+secretType+", stringData: {"+data+"}")
	}
	objects, f := manifesttest.All(t, text), facts.Default()
	f.Strict = strict
	r, o := store.New().Reader(manifest.ID{}).With(objects), objects[0]
	switch kind {
	case "GitRepository":
		return ForGit(r, f, o)
	case "OCIRepository":
		return ForRegistry(r, f, o)
	case "HelmRepository":
		return ForHelmRepository(r, f, o)
	case "Bucket":
		return ForBucket(r, f, o)
	}
	return ForInputProvider(r, f, o)
}

const (
	secretRef = ", secretRef: {name: login}"
	gitURL    = `url: "https://git.example/a"`
	ociURL    = `url: "oci://eu.registry.example/team/app"`
	hubLogin  = `.dockerconfigjson: '{"auths": {"https://registry-1.docker.io/v2/": {"username": "u", "password": "hub"}}}'`
	docker    = `.dockerconfigjson: '{"auths": {"*.registry.example": {"password": "wide"}, "https://eu.registry.example/v2/team": {"password": "narrow"},
		"eu.registry.example/other": {"password": "other"}}}'`
)

func TestCredentialsComeFromTheSecret(t *testing.T) {
	for _, tc := range []struct{ kind, spec, data, want string }{
		{"GitRepository", gitURL + secretRef, "username: u, password: p", "p"},
		{"GitRepository", gitURL + secretRef, "bearerToken: t", "t"},
		{"GitRepository", `url: "ssh://git.example/a"` + secretRef, "identity: key, known_hosts: hosts", "key"},
		{"OCIRepository", ociURL + secretRef, docker, "narrow"},
		{"OCIRepository", `url: "oci://us.registry.example/app", serviceAccountName: puller`, docker, "wide"},
		{"OCIRepository", `url: "oci://a.b.registry.example/app"` + secretRef, docker, ""},
		{"OCIRepository", ociURL + secretRef, "opaque: key, " + docker, ""},
		{"OCIRepository", `url: "oci://registry-1.docker.io/a/b"` + secretRef, hubLogin, "hub"},
		{"HelmRepository", `type: oci, url: "oci://registry-1.docker.io/a"` + secretRef, hubLogin, "hub"},
		{"HelmRepository", gitURL + secretRef, `username: "", password: p`, ""},
		{"GitRepository", `url: "https://u@git.example/a"` + secretRef, "password: p", "p"},
		{"HelmRepository", gitURL + secretRef, "username: u, password: p", "p"},
		{"Bucket", "endpoint: e" + secretRef, "accesskey: a, secretkey: s", "s"},
		{"ResourceSetInputProvider", "type: ExternalService" + secretRef, "token: t", "t"},
		{"ResourceSetInputProvider", "type: GitHubBranch" + secretRef, "username: u, password: p", "p"},
	} {
		a := accessOf(t, tc.kind, tc.spec, tc.data, true)
		if c := a.Credentials; a.Denied != nil || cmp.Or(c.Password, c.BearerToken, c.Identity) != tc.want || c.AsUser {
			t.Errorf("%s {%s}: got %q, denied by %v", tc.kind, tc.spec, c.Password, a.Denied)
		}
	}
}

func TestWhatFluxRefusesBeforeItFetches(t *testing.T) {
	for _, tc := range []struct{ kind, spec, data, want string }{
		{"GitRepository", gitURL + secretRef, "", "AuthenticationFailed failed to get secret 'apps/login'"},
		{"GitRepository", gitURL + secretRef, "password: s3cret", "requires 'username'"},
		{"GitRepository", `url: "ssh://git.example/a"` + secretRef, "identity: s3cret", "'known_hosts' is required"},
		{"GitRepository", gitURL + ", provider: github", "", "InvalidProviderConfiguration"},
		{"GitRepository", gitURL + secretRef, "githubAppID: '1'", "InvalidProviderConfiguration"},
		{"GitRepository", gitURL + ", proxySecretRef: {name: login}", "address: s3cret", "must hold the proxy's URL"},
		{"GitRepository", gitURL + ", verify: {secretRef: {name: keys}}", "", "VerificationError"},
		{"OCIRepository", ociURL + secretRef, ".dockerconfigjson: s3cret", "valid Docker config"},
		{"OCIRepository", ociURL + ", certSecretRef: {name: login}", "ca.crt: s3cret", "failed to parse the CA"},
		{"OCIRepository", ociURL + ", provider: aws, serviceAccountName: puller", "", "FeatureGateDisabled"},
		{"HelmRepository", gitURL + secretRef, "username: u", "both 'username' and 'password'"},
		{"HelmRepository", "type: oci, " + ociURL + secretRef, hubLogin, "no auth config for 'eu.registry.example'"},
		{"Bucket", "endpoint: e" + secretRef, "secretkey: s3cret", "'accesskey' and 'secretkey'"},
	} {
		got := "allowed"
		if denied := accessOf(t, tc.kind, tc.spec, tc.data, true).Denied; denied != nil {
			got = denied.Reason + " " + denied.Message
		}
		if !strings.Contains(got, tc.want) || strings.Contains(got, "s3cret") {
			t.Errorf("%s {%s}: got %q, want %q", tc.kind, tc.spec, got, tc.want)
		}
	}
}

func TestAFailureIsUnknownWhereTheClusterMayFareBetter(t *testing.T) {
	hidden := "username: u, password: " + placeholder.For("a", "b")
	for _, tc := range []struct {
		spec, data string
		err        error
		want       store.State
	}{
		{gitURL, "", fetch.ErrRefused, store.Degraded},
		{gitURL + secretRef, "username: u, password: p", fetch.ErrRefused, store.Degraded},
		{gitURL + secretRef, "", fetch.ErrRefused, store.Unknown},
		{gitURL + secretRef, "", fetch.ErrUnexpected, store.Unknown},
		{gitURL, "", fetch.ErrUnexpected, store.Degraded},
		{gitURL + secretRef, hidden, fetch.ErrHidden, store.Unknown},
		{gitURL + secretRef, hidden, fetch.ErrNotFound, store.Degraded},
		{gitURL + ", provider: azure", "", fetch.ErrRefused, store.Unknown},
		{gitURL, "", fetch.ErrOffline, store.Unknown},
	} {
		a := accessOf(t, "GitRepository", tc.spec, tc.data, false)
		got := a.Failure(tc.err, "Reason", "failed")
		if got.State != tc.want || got.Unreachable != errors.Is(tc.err, fetch.ErrUnreachable) || placeholder.In(a.Credentials.Password) {
			t.Errorf("{%s} with {%s} and %v: got %+v", tc.spec, tc.data, tc.err, got)
		}
	}
}
