package admission

import (
	"fmt"
	"slices"
	"strings"

	"flate/internal/apiserver/fluxcrd"
	"flate/internal/apiserver/kinds"
	"flate/internal/apiserver/native"
	"flate/internal/diag"
	"flate/internal/facts"
)

// kubeIsGuessed and fluxIsGuessed report whether the real cluster may run another version. That of a spoke always may.
func (b *batch) kubeIsGuessed() bool { return b.open && b.Facts.KubeAssumed || b.r.Target() != "" }
func (b *batch) fluxIsGuessed() bool { return b.open && b.Facts.FluxAssumed || b.r.Target() != "" }

// versionHint says how to settle what depends on a version.
func (b *batch) versionHint(flag string) string {
	if b.r.Target() != "" {
		return "the version of the cluster that it is applied to is not known"
	}
	return "the version was assumed: give the cluster's with " + flag
}

// servedElsewhere returns a warning for a kind that is not served, if that may be owed to a guessed version.
func (b *batch) servedElsewhere(s *subject, message, hint string) []diag.Diagnostic {
	var flag string
	switch provider := kinds.EverServed(s.APIVersion, s.ID.Kind); {
	case kinds.Definition(b.r, s.ID.GroupKind()) != nil:
		return nil
	case provider == kinds.Kubernetes && b.kubeIsGuessed():
		flag = "--kube-version"
	case provider == kinds.Flux && b.fluxIsGuessed():
		flag = "--flux-version"
	default:
		return nil
	}
	return warn(diag.VersionDependent, "apiVersion", message, strings.TrimPrefix(hint+"; "+b.versionHint(flag), "; "))
}

// relax turns the refusals of an object into warnings, if they rest on a guess at the cluster.
func (b *batch) relax(s *subject, found []diag.Diagnostic) []diag.Diagnostic {
	if !native.Refused(found) {
		return found
	}
	code, hint := b.acceptedElsewhere(s, found)
	for i := range found {
		if code != "" && found[i].Severity == diag.Error {
			found[i].Severity, found[i].Code, found[i].Hint = diag.Warning, code, hint
		}
	}
	return found
}

// acceptedElsewhere returns the id and the hint of a warning, if a cluster that
// the real one may be accepts an object that this one refuses. An older version
// counts only for a field that it has: it is no comfort that it checks less.
func (b *batch) acceptedElsewhere(s *subject, found []diag.Diagnostic) (code, hint string) {
	onlyFields := !slices.ContainsFunc(found, func(d diag.Diagnostic) bool {
		return d.Severity == diag.Error && !strings.HasSuffix(d.Message, native.Undeclared)
	})
	accepts := func(server native.Server, as subject) bool {
		other := batch{server: server}
		refusals := other.inspect(&as, s.Copy())
		if pod := b.pod(s); pod != nil {
			refusals = append(refusals, native.Validate(pod, server)...)
		}
		return !native.Refused(refusals)
	}
	server, as := b.server, *s
	switch {
	case s.info.Provider == kinds.Kubernetes && b.open:
		if server.AllGates = true; accepts(server, as) {
			return diag.FeatureGate, "a feature gate that is off by default allows it; if the cluster turns that on, silence this warning"
		}
		for server.Minor = facts.NewestKube; server.Minor >= facts.OldestKube && b.kubeIsGuessed(); server.Minor-- {
			if (server.Minor > b.server.Minor || onlyFields) && accepts(server, as) {
				return diag.VersionDependent, fmt.Sprintf("Kubernetes 1.%d can accept it, and %s", server.Minor, b.versionHint("--kube-version"))
			}
		}
	case s.info.Provider == kinds.Flux && b.fluxIsGuessed():
		for minor := facts.NewestFlux; minor >= facts.OldestFlux; minor-- {
			as.crd = fluxcrd.Get(minor, s.info.Plural, s.ID.Group)
			if (minor > int(b.Facts.Flux.Minor()) || onlyFields) && as.schema() != nil && accepts(server, as) {
				return diag.VersionDependent, fmt.Sprintf("Flux 2.%d accepts it, and %s", minor, b.versionHint("--flux-version"))
			}
		}
	}
	return "", ""
}
