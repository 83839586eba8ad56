package access

import (
	"cmp"
	"encoding/json"
	"errors"
	"maps"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/google/go-containerregistry/pkg/authn"
)

func (a *Access) certSecret() {
	data := a.secret("certSecretRef")
	if data != nil && !a.certificates("certSecretRef", data) {
		a.deny("certSecretRef", ReasonAuthenticationFailed, "secret '%s/%s' must contain either 'ca.crt' or both 'tls.crt' and 'tls.key'",
			a.object.ID.Namespace, a.spec("certSecretRef", "name"))
	}
}

// certificates takes the TLS keys of a Secret, under their present or older names, and reports whether it has any.
func (a *Access) certificates(field string, data map[string]string) bool {
	route := a.Credentials.Route
	route.CA = cmp.Or(data["ca.crt"], data["caFile"])
	route.Cert, route.Key = cmp.Or(data["tls.crt"], data["certFile"]), cmp.Or(data["tls.key"], data["keyFile"])
	if route.CA+route.Cert+route.Key == "" {
		return false
	}
	if _, err := route.TLS(); err != nil {
		a.deny(field, ReasonAuthenticationFailed, "secret '%s/%s': %v", a.object.ID.Namespace, a.spec(field, "name"), err)
	}
	a.Credentials.Route = route
	return true
}

func (a *Access) proxy() {
	data := a.secret("proxySecretRef")
	if data == nil {
		return
	}
	address, err := url.Parse(data["address"])
	if err != nil || address.Host == "" {
		a.deny("proxySecretRef", ReasonAuthenticationFailed, "secret '%s/%s': key 'address' must hold the proxy's URL", a.object.ID.Namespace, a.spec("proxySecretRef", "name"))
		return
	}
	if data["username"] != "" {
		address.User = url.UserPassword(data["username"], data["password"])
	}
	// The cluster's proxy is seldom reachable from outside, where the user's own settings apply.
	if a.facts.Strict {
		a.Credentials.Proxy = address.String()
	}
}

// registryLogin returns the login that a pull secret holds for a repository. As
// for the kubelet, a key may have "*" for a label of the host, and the most specific key wins.
func registryLogin(data map[string]string, host, repository string) (authn.AuthConfig, error) {
	var config struct{ Auths map[string]authn.AuthConfig }
	var err error
	if text, ok := data[".dockerconfigjson"]; ok {
		err = json.Unmarshal([]byte(text), &config)
	} else if text, ok := data[".dockercfg"]; ok {
		err = json.Unmarshal([]byte(text), &config.Auths)
	}
	if err != nil {
		return authn.AuthConfig{}, errors.New("the Secret does not hold a valid Docker config") // The cause may quote a value.
	}
	var best authn.AuthConfig
	bestScore := -1
	for _, key := range slices.Sorted(maps.Keys(config.Auths)) {
		name := key
		if _, rest, ok := strings.Cut(key, "://"); ok {
			name = rest
		}
		keyHost, prefix, _ := strings.Cut(name, "/")
		if version, rest, _ := strings.Cut(prefix, "/"); version == "v1" || version == "v2" {
			prefix = rest
		}
		if keyHost == "docker.io" || keyHost == "registry-1.docker.io" {
			keyHost = "index.docker.io"
		}
		labels := strings.NewReplacer(".", "/")
		matches, _ := path.Match(labels.Replace(keyHost), labels.Replace(host))
		score := 2 * len(prefix)
		if keyHost == host {
			matches, score = true, score+1
		}
		if matches && strings.HasPrefix(repository, prefix) && score > bestScore {
			best, bestScore = config.Auths[key], score
		}
	}
	return best, nil
}
