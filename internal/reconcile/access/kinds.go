package access

import (
	"cmp"
	"net/url"
	"strings"

	"flate/internal/diag"
	"flate/internal/facts"
	"flate/internal/manifest"
	"flate/internal/store"
)

const (
	reasonInvalidProvider = "InvalidProviderConfiguration"
	reasonVerification    = "VerificationError"
)

// ForGit reads the login fields of a GitRepository.
func ForGit(r *store.Reader, f facts.Facts, o *manifest.Object) *Access {
	a := newAccess(r, f, o)
	a.proxy()
	data := a.secret("secretRef")
	_, isApp := data["githubAppID"]
	provider := cmp.Or(a.spec("provider"), "generic")
	switch {
	case provider == "github" && a.spec("secretRef", "name") == "":
		a.deny("provider", reasonInvalidProvider,
			"secretRef with github app data must be specified when provider is set to github")
	case provider == "github":
		a.gitHubApp("provider")
	case provider != "generic":
		a.cloudIdentity(provider)
	case isApp:
		const format = "secretRef '%s/%s' has github app data but provider is not set to github"
		a.deny("secretRef", reasonInvalidProvider, format, o.ID.Namespace, a.spec("secretRef", "name"))
	case strings.HasPrefix(a.spec("url"), "ssh://"):
		a.sshKey(data)
	default:
		a.gitLogin(data)
	}
	a.certificates("secretRef", data)
	a.verification(reasonVerification)
	return a
}

// gitLogin takes a token before a password, whose user may also stand in the URL.
func (a *Access) gitLogin(data map[string]string) {
	if token, ok := data["bearerToken"]; ok {
		a.Credentials.BearerToken = token
		return
	}
	a.Credentials.Username, a.Credentials.Password = data["username"], data["password"]
	if at, err := url.Parse(a.spec("url")); err == nil && data["password"] != "" {
		a.Credentials.Username = cmp.Or(data["username"], at.User.Username())
	}
	if a.Credentials.Username == "" && a.Credentials.Password != "" {
		a.refuseSecret("secretRef", "invalid 'http' auth option: 'password' requires 'username' to be set")
	}
}

func (a *Access) sshKey(data map[string]string) {
	a.Credentials.Identity, a.Credentials.Password = data["identity"], data["password"]
	a.Credentials.KnownHosts = data["known_hosts"]
	if a.unknown != "" {
		return
	}
	for _, key := range []string{"identity", "known_hosts"} {
		if data[key] == "" {
			a.refuseSecret("secretRef", "invalid 'ssh' auth option: '%s' is required", key)
		}
	}
}

// Anonymous returns the access of a fetch that o causes and for which Flux has
// no credentials, such as a chart dependency that no HelmRepository matches.
func Anonymous(r *store.Reader, f facts.Facts, o *manifest.Object) *Access { return newAccess(r, f, o) }

// ForBucket reads the login fields of a Bucket.
func ForBucket(r *store.Reader, f facts.Facts, o *manifest.Object) *Access {
	a := newAccess(r, f, o)
	data := a.secret("secretRef")
	provider := cmp.Or(a.spec("provider"), "generic")
	switch {
	case a.spec("sts", "provider") != "":
		a.lacks("flate does not log in through spec.sts")
		a.warn(diag.NotChecked, "sts", "", "the login through spec.sts is not checked")
	case provider == "gcp" || provider == "azure" || provider == "aws" && a.spec("secretRef", "name") == "":
		a.cloudIdentity(provider)
	case data != nil:
		a.Credentials.Username, a.Credentials.Password = data["accesskey"], data["secretkey"]
		_, hasAccess := data["accesskey"]
		_, hasSecret := data["secretkey"]
		if !hasAccess || !hasSecret {
			a.refuseSecret("secretRef", "invalid secret data: required fields 'accesskey' and 'secretkey'")
		}
	}
	a.certSecret()
	a.proxy()
	a.Credentials.PlainHTTP = a.flag("insecure")
	return a
}

// ForInputProvider reads the login fields of a ResourceSetInputProvider.
func ForInputProvider(r *store.Reader, f facts.Facts, o *manifest.Object) *Access {
	a := newAccess(r, f, o)
	a.facts.Source = f.Operator
	kind := a.spec("type")
	if strings.HasSuffix(kind, "ArtifactTag") {
		clouds := map[string]string{"ACRArtifactTag": "azure", "ECRArtifactTag": "aws", "GARArtifactTag": "gcp"}
		a.registry(clouds[kind])
		return a
	}
	data := a.secret("secretRef")
	_, isApp := data["githubAppID"]
	switch {
	case strings.HasPrefix(kind, "AWSCodeCommit"):
		a.cloudIdentity("aws")
	case strings.HasPrefix(kind, "AzureDevOps") && a.spec("secretRef", "name") == "":
		a.cloudIdentity("azure")
	case data == nil:
	case isApp && strings.HasPrefix(kind, "GitHub"):
		a.gitHubApp("secretRef")
	case kind == "ExternalService" && data["token"] != "":
		a.Credentials.BearerToken = data["token"]
	case data["username"] == "" || data["password"] == "":
		a.refuseSecret("secretRef", "the keys 'username' and 'password' are required")
	default:
		a.Credentials.Username, a.Credentials.Password = data["username"], data["password"]
	}
	a.certSecret()
	return a
}

// gitHubApp notes a login as a GitHub App, which the field asks for.
func (a *Access) gitHubApp(field string) {
	a.lacks("flate does not log in as a GitHub App")
	a.warn(diag.NotChecked, field, "", "the GitHub App's login is not checked")
}

// cloudIdentity notes a login that only the cluster's own identity can make.
func (a *Access) cloudIdentity(provider string) {
	field := "provider"
	if a.object.ID.Is(manifest.InputProvider) {
		field = "type"
	} else if a.spec("serviceAccountName") != "" && !a.facts.Source.Gates[facts.GateWorkloadIdentity] {
		const format = "to use spec.serviceAccountName for provider authentication " +
			"please enable the %s feature gate in the controller"
		a.deny("serviceAccountName", "FeatureGateDisabled", format, facts.GateWorkloadIdentity)
	}
	a.lacks("flate cannot take on the cluster's %s identity", provider)
	a.warn(diag.NotChecked, field, "", "the cluster's %s identity is not checked; flate fetches anonymously or as you",
		provider)
}

// Unverified returns the warning for an object that has a spec.verify, or nil.
func Unverified(o *manifest.Object) []diag.Diagnostic {
	if manifest.Field[map[string]any](o.Content(), "spec", "verify") == nil {
		return nil
	}
	return []diag.Diagnostic{{
		Severity: diag.Warning, Code: diag.NotChecked, Field: "spec.verify",
		Message: "the signature is not checked, so Flux may refuse what flate renders",
	}}
}

// ForSignature reads only spec.verify, of an object whose controller gives that reason for a failure.
func ForSignature(r *store.Reader, f facts.Facts, o *manifest.Object, reason string) *Access {
	a := newAccess(r, f, o)
	a.verification(reason)
	return a
}

// verification reports a spec.verify, whose Secret must exist although no signature is checked.
func (a *Access) verification(reason string) {
	a.warnings = append(a.warnings, Unverified(a.object)...)
	id := manifest.Secret.Named(a.object.ID.Namespace, a.spec("verify", "secretRef", "name"))
	if id.Name != "" && a.facts.Strict && a.Denied == nil && !a.reader.Exists(id) {
		const format = "failed to get the keys for verification: secret '%s' not found"
		a.Denied = new(store.Wait(id, reason, format, id.NamespacedName()).At("spec.verify.secretRef", ""))
	}
}
