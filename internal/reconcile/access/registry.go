package access

import (
	"context"
	"strings"

	"github.com/google/go-containerregistry/pkg/authn/kubernetes"
	corev1 "k8s.io/api/core/v1"

	"flate/internal/facts"
	"flate/internal/fetch"
	"flate/internal/manifest"
	"flate/internal/store"
)

// invalidDockerConfig stands for the parser's error, which may quote a value.
const invalidDockerConfig = "the Secret does not hold a valid Docker config"

// ForRegistry reads the login fields of an OCIRepository.
func ForRegistry(r *store.Reader, f facts.Facts, o *manifest.Object) *Access {
	a := newAccess(r, f, o)
	a.registry(a.spec("provider"))
	a.Credentials.SkipVerify = a.Credentials.PlainHTTP
	a.proxy()
	a.verification(reasonVerification)
	return a
}

func (a *Access) registry(provider string) {
	secrets := []*manifest.Object{a.secretAt("secretRef")}
	generic := provider == "" || provider == "generic"
	if generic {
		secrets = append(secrets, a.imagePullSecrets()...)
	}
	if err := a.pullLogin(secrets); err != nil {
		a.deny("secretRef", ReasonAuthenticationFailed, "failed to get credential: %s", invalidDockerConfig)
	}
	if !generic && !a.Credentials.HasLogin() {
		a.cloudIdentity(provider)
	}
	a.certSecret()
	a.Credentials.PlainHTTP = a.flag("insecure")
}

// imagePullSecrets returns those of spec.serviceAccountName, with nil for an absent one.
func (a *Access) imagePullSecrets() (secrets []*manifest.Object) {
	const field = "serviceAccountName"
	if a.spec(field) == "" {
		return nil
	}
	account := a.get(field, manifest.ServiceAccount, a.spec(field))
	if account == nil {
		return nil
	}
	for _, ref := range manifest.Field[[]any](account.Content(), "imagePullSecrets") {
		secrets = append(secrets, a.get(field, manifest.Secret, manifest.Field[string](ref, "name")))
	}
	return secrets
}

// pullLogin takes the login for spec.url with Flux's own library, which reads only
// Secrets of the two Docker types (src-oci-secret-type) and runs no helper.
func (a *Access) pullLogin(secrets []*manifest.Object) error {
	var known []corev1.Secret
	for _, o := range secrets {
		data := a.data(o)
		if data == nil {
			continue
		}
		secret := corev1.Secret{Type: typeOf(o), Data: map[string][]byte{}}
		for key, value := range data {
			secret.Data[key] = []byte(value)
		}
		known = append(known, secret)
	}
	repository, err := fetch.ParseRepository(strings.TrimRight(a.spec("url"), "/"))
	if err != nil {
		return nil //nolint:nilerr // The fetch reports the URL.
	}
	keychain, err := kubernetes.NewFromPullSecrets(context.Background(), known)
	if err != nil {
		return err
	}
	authenticator, err := keychain.Resolve(repository)
	if err != nil {
		return err
	}
	login, err := authenticator.Authorization()
	if err != nil {
		return err
	}
	a.Credentials.Username, a.Credentials.Password = login.Username, login.Password
	a.Credentials.BearerToken, a.Credentials.RefreshToken = login.RegistryToken, login.IdentityToken
	return nil
}

func typeOf(secret *manifest.Object) corev1.SecretType {
	return corev1.SecretType(manifest.Field[string](secret.Content(), "type"))
}
