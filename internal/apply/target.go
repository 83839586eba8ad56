package apply

import (
	"github.com/fluxcd/pkg/apis/meta"

	"flate/internal/manifest"
)

// Target returns the name of the cluster that an object in namespace applies
// to: "namespace/name" of its kubeConfig reference, or empty for the hub.
func Target(namespace string, kubeConfig *meta.KubeConfigReference) string {
	switch {
	case kubeConfig == nil:
	case kubeConfig.SecretRef != nil:
		return namespace + "/" + kubeConfig.SecretRef.Name
	case kubeConfig.ConfigMapRef != nil:
		return namespace + "/" + kubeConfig.ConfigMapRef.Name
	}
	return ""
}

// As returns the request of an object in namespace that names an account, or
// else falls under its controller's default one. Both may be empty.
func As(namespace, account, defaultAccount string) Request {
	if account == "" {
		account = defaultAccount
	}
	if account == "" {
		return Request{}
	}
	return Request{ServiceAccount: manifest.ServiceAccount.Named(namespace, account)}
}
