package install

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"

	"flate/internal/apiserver/kinds"
	"flate/internal/facts"
	"flate/internal/manifest"
	"flate/internal/store"
)

// readDistribution reads a FluxInstance's version. A range tells it only if it leaves
// one minor version, or if the manifests are those of one release of the operator.
func (in *Installation) readDistribution(version, artifact string) {
	exact, err := semver.StrictNewVersion(strings.TrimPrefix(version, "v"))
	if err == nil {
		in.Version = exact.String()
		return
	}
	in.allowed = minorsIn(version)
	newest, isPinned := newestOf(tagOf(artifact))
	if isPinned {
		in.allowed = slices.DeleteFunc(in.allowed, func(minor int) bool { return minor > newest })
	}
	if len(in.allowed) == 0 {
		return
	}
	// All that lie beyond one end of what is simulated come to the same.
	isLater := in.allowed[len(in.allowed)-1] > facts.NewestFlux
	if isLater {
		in.Version = fmt.Sprintf("2.%d", in.allowed[len(in.allowed)-1])
	} else if len(in.allowed) == 1 || isPinned || in.allowed[0] <= facts.OldestFlux {
		in.Version = fmt.Sprintf("2.%d", in.allowed[0])
	}
}

// newestOf returns the newest minor version of Flux in the manifests of a release of the operator, if that is known.
func newestOf(operator *semver.Version) (minor int, known bool) {
	if operator == nil || operator.Major() != 0 {
		return 0, false
	}
	for minor = facts.OldestFlux; ; minor++ {
		first, isListed := facts.FirstOperator(minor)
		if !isListed || first > operator.Minor() {
			return minor - 1, isListed
		}
	}
}

// minorsIn returns the minor versions of Flux that a range allows, the newest first.
func minorsIn(text string) (minors []int) {
	constraint, err := semver.NewConstraint(text)
	if err != nil {
		return nil
	}
	const farAhead = 99
	for minor := farAhead; minor >= 0; minor-- {
		allows := func(patch uint64) bool { return constraint.Check(semver.New(2, uint64(minor), patch, "", "")) }
		if allows(0) || allows(facts.LastPatch) {
			minors = append(minors, minor)
		}
	}
	return minors
}

// tagOf returns the version in the tag of an OCI address, or nil.
func tagOf(address string) *semver.Version {
	name, _, _ := strings.Cut(address, "@")
	version, _ := semver.StrictNewVersion(strings.TrimPrefix(name[strings.LastIndex(name, ":")+1:], "v"))
	return version
}

// manifestsVersion returns the version of Flux whose manifests an OCIRepository fetches, or "".
func manifestsVersion(o *manifest.Object) string {
	if !o.ID.Is(manifest.OCIRepository) {
		return ""
	}
	version := tagOf(manifest.Field[string](o.Content(), "spec", "ref", "tag"))
	if version == nil || !strings.HasSuffix(manifest.Field[string](o.Content(), "spec", "url"), "/flux-manifests") {
		return ""
	}
	return version.String()
}

// guess returns the newest of the possible versions that serves the most of the APIs in use, and a phrase for it.
func (in Installation) guess() (version, phrase string) {
	var possible []int
	for minor := facts.NewestFlux; minor >= facts.OldestFlux; minor-- {
		if len(in.allowed) == 0 || slices.Contains(in.allowed, minor) {
			possible = append(possible, minor)
		}
	}
	best := slices.MinFunc(possible, func(a, b int) int { return cmp.Compare(len(in.unserved(a)), len(in.unserved(b))) })
	version = fmt.Sprintf("2.%d", best)
	if best == possible[0] {
		return version, fmt.Sprintf("Flux %s (--flux-version)", version)
	}
	return version, fmt.Sprintf("Flux %s, since 2.%d lacks %s (--flux-version)", version, best+1, in.unserved(best + 1)[0])
}

// unserved returns, sorted, the APIs in use that a minor version of Flux lacks.
func (in Installation) unserved(minor int) (apis []string) {
	for _, o := range in.users {
		if !kinds.FluxServes(minor, o.APIVersion, o.ID.Kind) {
			apis = append(apis, o.APIVersion)
		}
	}
	slices.Sort(apis)
	return slices.Compact(apis)
}

// Evidence returns the objects of a cluster from which [Read] can learn something.
func Evidence(cluster *store.Reader) []*manifest.Object {
	var objects []*manifest.Object
	for _, kind := range append(kinds.OfFlux(), manifest.Deployment) {
		objects = append(objects, cluster.List(kind, IsEvidence)...)
	}
	return objects
}

// IsEvidence reports whether [Read] can learn something from an object.
func IsEvidence(o *manifest.Object) bool {
	return o.ID.Is(manifest.FluxInstance) || isController(o) || manifestsVersion(o) != "" || datesFlux(o)
}

// datesFlux reports whether only some versions of Flux serve an object.
func datesFlux(o *manifest.Object) bool {
	serves := func(minor int) bool { return kinds.FluxServes(minor, o.APIVersion, o.ID.Kind) }
	return o.ID.IsFlux() && serves(facts.OldestFlux) != serves(facts.NewestFlux)
}
