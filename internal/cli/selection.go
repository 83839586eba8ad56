package cli

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"flate/internal/diag/suggest"
	"flate/internal/manifest"
	"flate/internal/workspace"
)

// kindWords holds the KIND arguments. "all" is the zero kind.
var kindWords = map[string]manifest.GroupKind{
	"all": {},
	"ks":  manifest.Kustomization, "kustomization": manifest.Kustomization, "kustomizations": manifest.Kustomization,
	"hr": manifest.HelmRelease, "helmrelease": manifest.HelmRelease, "helmreleases": manifest.HelmRelease,
	"rs": manifest.ResourceSet, "resourceset": manifest.ResourceSet, "resourcesets": manifest.ResourceSet,
}

// A selection is what the arguments and flags of a command choose.
type selection struct{ workspace.Selection }

func (s *selection) register(flags *pflag.FlagSet) {
	flags.StringVarP(&s.Namespace, "namespace", "n", "", "select by `NAMESPACE`")
	flags.StringVarP(&s.Labels, "selector", "l", "", "select by a label `SELECTOR`, such as team=web")
	markNarrowing(flags, "namespace", "selector")
}

// registerSkipKinds is for the commands that print rendered objects.
func (s *selection) registerSkipKinds(flags *pflag.FlagSet) {
	flags.StringSliceVar(&s.SkipKinds, "skip-kinds", nil, "leave out the objects of these `KINDS`")
	markNarrowing(flags, "skip-kinds")
}

// parseArgs reads [KIND [NAME]] [PATH], and returns the path. A word after KIND is
// a path if no object could have it as its name, or if KIND is "all" and it exists.
func (s *selection) parseArgs(args []string) (path string, err error) {
	if len(args) > 0 {
		if kind, isKind := kindWords[strings.ToLower(args[0])]; isKind {
			s.Kind, args = kind, args[1:]
			if len(args) > 1 || len(args) == 1 && !looksLikePath(args[0], kind) {
				s.Name, args = args[0], args[1:]
			}
		}
	}
	if namespace, name, ok := strings.Cut(s.Name, "/"); ok {
		s.Namespace, s.Name = namespace, name
	}
	if len(args) > 1 {
		hint := cmp.Or(suggest.Hint(args[0], slices.Sorted(maps.Keys(kindWords))),
			"KIND is all, ks, hr or rs, and there is one PATH")
		return "", fmt.Errorf("expected [KIND [NAME]] [PATH], not %q\n  hint: %s", strings.Join(args, " "), hint)
	}
	return strings.Join(args, ""), nil
}

func looksLikePath(word string, kind manifest.GroupKind) bool {
	_, err := os.Stat(word)
	return strings.HasPrefix(word, ".") || strings.ContainsAny(word, `/\:`) || err == nil && kind == manifest.GroupKind{}
}
