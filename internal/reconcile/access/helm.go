package access

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/docker/cli/cli/config/credentials"
	"github.com/google/go-containerregistry/pkg/authn"
	corev1 "k8s.io/api/core/v1"

	"flate/internal/facts"
	"flate/internal/fetch"
	"flate/internal/manifest"
	"flate/internal/store"
)

// ForHelmRepository reads the login fields of a HelmRepository, of either type (src-secret-odd-keys).
func ForHelmRepository(r *store.Reader, f facts.Facts, o *manifest.Object) *Access {
	a := newAccess(r, f, o)
	secret := a.secretAt("secretRef")
	data := a.data(secret)
	_, hasUser := data["username"]
	_, hasPassword := data["password"]
	if hasUser != hasPassword {
		a.refuseSecret("secretRef", "malformed basic auth: it must have both 'username' and 'password'")
	}
	user, password := data["username"], data["password"]
	if a.spec("type") == "oci" {
		if data != nil && typeOf(secret) == corev1.SecretTypeDockerConfigJson {
			user, password = a.hostLogin(data[corev1.DockerConfigJsonKey])
		}
		if (user == "") != (password == "") {
			a.refuseSecret("secretRef", "invalid secret data: required fields 'username' and 'password'")
		}
		provider := cmp.Or(a.spec("provider"), "generic")
		if provider != "generic" && a.spec("secretRef", "name") == "" {
			a.cloudIdentity(provider)
		}
		a.Credentials.PlainHTTP = a.flag("insecure")
	}
	if user != "" && password != "" { // Helm sends no half of a login.
		a.Credentials.Username, a.Credentials.Password = user, password
	}
	if a.spec("certSecretRef", "name") == "" {
		a.certificates("secretRef", data)
	}
	a.certSecret()
	a.Credentials.PassToOtherHosts = a.flag("passCredentials")
	return a
}

// hostLogin returns the entry of a Docker config for the very host of spec.url, which
// must have one (hr-oci-secret-other-host). Docker's own lookup would run the helpers that it names.
func (a *Access) hostLogin(dockerConfig string) (user, password string) {
	var config struct{ Auths map[string]authn.AuthConfig }
	if json.Unmarshal([]byte(dockerConfig), &config) != nil {
		a.refuseSecret("secretRef", invalidDockerConfig)
		return "", ""
	}
	host, _, _ := strings.Cut(strings.TrimPrefix(a.spec("url"), "oci://"), "/")
	for _, key := range append([]string{host}, slices.Sorted(maps.Keys(config.Auths))...) {
		login, ok := config.Auths[key]
		if ok && credentials.ConvertToHostname(key) == host {
			return login.Username, login.Password
		}
	}
	a.refuseSecret("secretRef", "no auth config for '%s' in the docker-registry Secret", host)
	return "", ""
}

// ChartRepository returns the repository at a URL, under the limits of the cluster's source-controller.
func (a *Access) ChartRepository(url string) fetch.ChartRepository {
	return fetch.ChartRepository{URL: url, MaxIndex: a.facts.Source.MaxIndexSize, MaxChart: a.facts.Source.MaxChartSize}
}
