package access

import (
	"cmp"
	"net/url"
)

func (a *Access) certSecret() {
	data := a.secret("certSecretRef")
	if data != nil && !a.certificates("certSecretRef", data) {
		a.refuseSecret("certSecretRef", "it must contain either 'ca.crt' or both 'tls.crt' and 'tls.key'")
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
		a.refuseSecret(field, "%v", err)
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
		a.refuseSecret("proxySecretRef", "key 'address' must hold the proxy's URL")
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
