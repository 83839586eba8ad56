package apply

import (
	"cmp"

	"github.com/fluxcd/pkg/apis/meta"

	"flate/internal/apiserver/admission"
	"flate/internal/manifest"
)

// KubeConfig returns the Secret or ConfigMap that the kubeConfig reference of an
// object in namespace names. It is zero for the hub.
func KubeConfig(namespace string, ref *meta.KubeConfigReference) manifest.ID {
	switch {
	case ref == nil:
	case ref.SecretRef != nil:
		return manifest.Secret.Named(namespace, ref.SecretRef.Name)
	case ref.ConfigMapRef != nil:
		return manifest.ConfigMap.Named(namespace, ref.ConfigMapRef.Name)
	}
	return manifest.ID{}
}

// Target returns the name of the cluster that an object in namespace applies
// to: "namespace/name" of its [KubeConfig], or empty for the hub.
func Target(namespace string, ref *meta.KubeConfigReference) string {
	id := KubeConfig(namespace, ref)
	if id.IsZero() {
		return ""
	}
	return id.Namespace + "/" + id.Name
}

// As returns the request that a controller makes for an object in namespace that
// names an account, or else falls under the controller's default one. Both may be empty.
func As(manager, namespace, account, defaultAccount string) admission.Request {
	request := admission.Request{Manager: manager}
	account = cmp.Or(account, defaultAccount)
	if account != "" {
		request.ServiceAccount = manifest.ServiceAccount.Named(namespace, account)
	}
	return request
}
