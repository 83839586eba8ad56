package admission

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"flate/internal/apiserver/kinds"
	"flate/internal/apiserver/native"
	"flate/internal/diag"
	"flate/internal/facts"
	"flate/internal/manifest"
	"flate/internal/manifest/placeholder"
)

const unknownValueHint = "a value here is unknown offline, and the real one may pass; " +
	"supply it with --cluster-state to be sure"

// downgrade turns into warnings the refusals of an object that the real cluster may not make.
func (b *batch) downgrade(s *subject, found []diag.Diagnostic) []diag.Diagnostic {
	if !native.Refused(found) {
		return found
	}
	code, hint := b.acceptedElsewhere(s, found)
	if code == "" {
		found = downgradeUnknown(s, append(found, b.behindUnknown(s, found)...))
		code, hint = b.acceptedInAnotherOrder(s)
	}
	for i, d := range found {
		if code != "" && d.Severity == diag.Error {
			found[i] = d.Downgrade(code, hint)
		}
	}
	return found
}

// downgradeUnknown turns into warnings the refusals that an unknown value may have caused.
// A value that is unknown as a whole is not judged at all.
func downgradeUnknown(s *subject, found []diag.Diagnostic) []diag.Diagnostic {
	found = slices.DeleteFunc(found, s.whollyUnknownAt)
	for i, d := range found {
		if d.Severity == diag.Error && s.unknownAt(d) {
			found[i] = d.Downgrade(diag.Uncertain, unknownValueHint)
		}
	}
	return found
}

// whollyUnknownAt reports whether a refusal is of a field that holds a placeholder and nothing else.
func (s *subject) whollyUnknownAt(d diag.Diagnostic) bool {
	value, _ := manifest.ValueAt(s.Content(), d.Field)
	if key, isData := strings.CutPrefix(d.Field, "data["); isData && s.ID.Is(manifest.Secret) {
		value = s.Data()[strings.TrimSuffix(key, "]")]
	}
	text, _ := value.(string)
	return d.Severity == diag.Error && d.Refusal != diag.UnknownField && placeholder.Is(text)
}

// behindUnknown returns the refusals that placeholders of a wrong type have kept the server
// from reaching: those that come both without these fields and with numbers in them.
func (b *batch) behindUnknown(s *subject, found []diag.Diagnostic) []diag.Diagnostic {
	unknown := slices.DeleteFunc(slices.Clone(found), func(d diag.Diagnostic) bool { return d.Severity != diag.Error })
	if slices.ContainsFunc(unknown, func(d diag.Diagnostic) bool { return !s.whollyUnknownAt(d) }) {
		return nil
	}
	refusalsWith := func(set func(parent map[string]any, key string, n int)) []diag.Diagnostic {
		edited, _ := s.Edit(func(content map[string]any) { // numbers always encode
			for n, d := range unknown {
				path := manifest.PathKeys(content, d.Field)
				parent, _ := manifest.Mark{Path: path[:len(path)-1]}.In(content)
				if entries, isMap := parent.(map[string]any); isMap {
					set(entries, path[len(path)-1], n)
				}
			}
		})
		return b.inspect(&subject{edited, s.kind}, b.server)
	}
	without := refusalsWith(func(parent map[string]any, key string, _ int) { delete(parent, key) })
	numbered := refusalsWith(func(parent map[string]any, key string, n int) { parent[key] = int64(n + 1) })
	return slices.DeleteFunc(without, func(d diag.Diagnostic) bool {
		return d.Severity != diag.Error || !slices.Contains(numbered, d)
	})
}

// unknownAt reports whether a value or key that is unknown may have caused a refusal.
func (s *subject) unknownAt(d diag.Diagnostic) bool {
	_, present := manifest.ValueAt(s.Content(), d.Field)
	if s.AnyKey && !present && strings.HasPrefix(d.Field, "data") {
		return true // it is a copy of something whose keys are not known
	}
	if !placeholder.In(s.JSON()) {
		return false
	}
	if d.Refusal == diag.UnknownField {
		return placeholder.In(d.Field)
	}
	value, ok := manifest.ValueAt(s.Content(), d.Field)
	if !ok && s.ID.Is(manifest.Secret) {
		value, _ = manifest.ValueAt(s.Content(), strings.Replace(d.Field, "data[", "stringData[", 1))
	}
	entries, isMap := value.(map[string]any)
	if !isMap {
		return placeholder.In(d.Message) || placeholder.In(manifest.ScalarText(value))
	}
	// A built-in rule quotes the value that it dislikes, while a CRD's may look at any entry that it names.
	for key, entry := range entries {
		if s.crd != nil && placeholder.In(manifest.ScalarText(entry)) && rulesCanRead(s.crd, key) {
			return true
		}
	}
	return placeholder.In(d.Message)
}

// rule matches the text of a CEL rule in the JSON of a CRD.
var rule = regexp.MustCompile(`"rule":"(?:[^"\\]|\\.)*"`)

// rulesCanRead reports whether a rule of a CRD names a key.
// One that its schema lacks is the user's, and a rule may range over it.
func rulesCanRead(crd *manifest.Object, key string) bool {
	declared := key == "metadata" || strings.Contains(crd.JSON(), `"`+key+`":`)
	return !declared || slices.ContainsFunc(rule.FindAllString(crd.JSON(), -1), func(text string) bool {
		return strings.Contains(text, "."+key) || strings.Contains(text, ".?"+key)
	})
}

// acceptedInAnotherOrder returns the id and the hint of a warning, if the real
// cluster may hold something else than this one when a refused object arrives.
func (b *batch) acceptedInAnotherOrder(s *subject) (code, hint string) {
	if !b.open {
		return "", ""
	}
	// The annotation is how a manifest patches an object that the distribution installs.
	patches := strings.EqualFold(s.Annotations()["kustomize.toolkit.fluxcd.io/ssa"], "merge")
	if patches && s.Over == nil && !native.Refused(native.Check(s.Content(), b.server)) {
		return diag.PartialObject,
			"this is valid only if merged into an object that exists; add that one to --cluster-state"
	}
	if s.Over != nil && b.r.Rival(s.ID) != nil && !native.Refused(b.inspect(s.created(), b.server)) {
		return diag.TwoOwners, "it is refused if its other owner applies it first; leave it to one of them"
	}
	return "", ""
}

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

// acceptedElsewhere returns the id and the hint of a warning, if a cluster that
// the real one may be accepts an object that this one refuses. An older version
// counts only for a field that it has: it is no comfort that it checks less.
func (b *batch) acceptedElsewhere(s *subject, found []diag.Diagnostic) (code, hint string) {
	onlyFields := !slices.ContainsFunc(found, func(d diag.Diagnostic) bool {
		return d.Severity == diag.Error && d.Refusal != diag.UnknownField
	})
	server, as := b.server, *s
	accepts := func() bool {
		refusals := b.inspect(&as, server)
		if pod := b.newPod(s); pod != nil {
			refusals = append(refusals, native.Validate(pod, server)...)
		}
		return !native.Refused(refusals)
	}
	if onlyFields && b.request.Manager == HelmManager && !server.ClientSide && b.open && b.Facts.FluxAssumed {
		asHelm3 := server
		asHelm3.ClientSide = true
		if !native.Refused(b.inspect(s, asHelm3)) {
			return diag.VersionDependent, "before Flux 2.8 Helm drops the field, and " + b.versionHint("--flux-version")
		}
	}
	switch {
	case s.info.Provider == kinds.Kubernetes && b.open:
		server.AllGates = true
		if accepts() {
			return diag.FeatureGate, "a feature gate that is off by default allows it; " +
				"if the cluster turns that on, silence this warning"
		}
		for server.Minor = facts.NewestKube; server.Minor >= facts.OldestKube && b.kubeIsGuessed(); server.Minor-- {
			if (server.Minor > b.server.Minor || onlyFields) && accepts() {
				return diag.VersionDependent,
					fmt.Sprintf("Kubernetes 1.%d can accept it, and %s", server.Minor, b.versionHint("--kube-version"))
			}
		}
	case s.info.Provider == kinds.Flux && b.fluxIsGuessed():
		for minor := facts.NewestFlux; minor >= facts.OldestFlux; minor-- {
			as.crd = b.Cache.flux.Get(minor, s.info.Plural, s.ID.Group)
			if (minor > int(b.Facts.Flux.Minor()) || onlyFields) && b.schemaOf(as.kind) != nil && accepts() {
				return diag.VersionDependent,
					fmt.Sprintf("Flux 2.%d accepts it, and %s", minor, b.versionHint("--flux-version"))
			}
		}
	}
	return "", ""
}
