package cli

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/labels"

	"flate/internal/diag/suggest"
	"flate/internal/manifest"
	"flate/internal/scheduler"
	"flate/internal/simulate"
	"flate/internal/workspace/config"
)

// kindWords holds the KIND arguments. "all" is the zero kind.
var kindWords = map[string]manifest.GroupKind{
	"all": {},
	"ks":  manifest.Kustomization, "kustomization": manifest.Kustomization, "kustomizations": manifest.Kustomization,
	"hr": manifest.HelmRelease, "helmrelease": manifest.HelmRelease, "helmreleases": manifest.HelmRelease,
	"rs": manifest.ResourceSet, "resourceset": manifest.ResourceSet, "resourcesets": manifest.ResourceSet,
}

// A selection is the part of a result that a command shows. The whole tree is rendered all the same.
type selection struct {
	// Kind, Name and Namespace choose owners. Each may be empty for any.
	Kind            manifest.GroupKind
	Name, Namespace string
	Labels          string
	SkipKinds       []string

	selector labels.Selector
}

func (s *selection) register(flags *pflag.FlagSet) {
	flags.StringVarP(&s.Namespace, "namespace", "n", "", "select by `NAMESPACE`")
	flags.StringVarP(&s.Labels, "selector", "l", "", "select by a label `SELECTOR`, such as team=web")
	config.Narrows(flags, "namespace", "selector")
}

// registerSkipKinds is for the commands that print rendered objects.
func (s *selection) registerSkipKinds(flags *pflag.FlagSet) {
	flags.StringSliceVar(&s.SkipKinds, "skip-kinds", nil, "leave out the objects of these `KINDS`")
	config.Narrows(flags, "skip-kinds")
}

// parseArgs reads [KIND [NAME]] [PATH], and returns the path. A word after KIND is
// a path if no object could have it as its name, or if KIND is "all" and it exists.
func (s *selection) parseArgs(args []string) (path string, err error) {
	if len(args) > 0 {
		if kind, isKind := kindWords[strings.ToLower(args[0])]; isKind {
			if s.Kind, args = kind, args[1:]; len(args) > 1 || len(args) == 1 && !looksLikePath(args[0], kind) {
				s.Name, args = args[0], args[1:]
			}
		}
	}
	if namespace, name, ok := strings.Cut(s.Name, "/"); ok {
		s.Namespace, s.Name = namespace, name
	}
	if len(args) > 1 {
		hint := cmp.Or(suggest.Hint(args[0], slices.Sorted(maps.Keys(kindWords))), "KIND is all, ks, hr or rs, and there is one PATH")
		return "", fmt.Errorf("expected [KIND [NAME]] [PATH], not %q\n  hint: %s", strings.Join(args, " "), hint)
	}
	return strings.Join(args, ""), nil
}

func looksLikePath(word string, kind manifest.GroupKind) bool {
	_, err := os.Stat(word)
	return strings.HasPrefix(word, ".") || strings.ContainsAny(word, `/\:`) || err == nil && kind == manifest.GroupKind{}
}

// compile must be called once the flags have their final values.
func (s *selection) compile() (err error) {
	if s.selector, err = labels.Parse(s.Labels); err != nil {
		return fmt.Errorf("--selector: %w", err)
	}
	return nil
}

func (s *selection) matches(o *manifest.Object) bool {
	return (s.Kind == manifest.GroupKind{} || o.ID.Is(s.Kind)) && (s.Name == "" || o.ID.Name == s.Name) &&
		(s.Namespace == "" || o.ID.Namespace == s.Namespace) && (s.selector.Empty() || s.selector.Matches(labels.Set(o.Labels())))
}

// unit reports whether a Flux object is selected.
func (s *selection) unit(u *scheduler.Unit) bool { return s.matches(u.Object) }

// object reports whether a rendered object is selected: by its owner, or without a KIND also for itself.
func (s *selection) object(owner *scheduler.Unit, o *manifest.Object) bool {
	return (s.unit(owner) || s.Kind == manifest.GroupKind{} && s.matches(o)) &&
		!slices.ContainsFunc(s.SkipKinds, func(kind string) bool { return strings.EqualFold(kind, o.ID.Kind) })
}

// check returns an error if a name, namespace or label selects nothing in any of the results.
func (s *selection) check(results ...*simulate.Result) error {
	if s.Name+s.Namespace+s.Labels == "" {
		return nil
	}
	var names, namespaces []string
	for _, result := range results {
		for _, c := range result.Clusters {
			for _, u := range c.Units {
				if s.unit(u) || s.Kind == (manifest.GroupKind{}) && slices.ContainsFunc(u.Children, s.matches) {
					return nil
				}
				if s.Kind == (manifest.GroupKind{}) || u.ID.Is(s.Kind) {
					names, namespaces = append(names, u.ID.Name), append(namespaces, u.ID.Namespace)
				}
			}
		}
	}
	message := "no " + cmp.Or(s.Kind.Kind, "object")
	for _, part := range [][2]string{{" named ", s.Name}, {" in namespace ", s.Namespace}, {" with the labels ", s.Labels}} {
		if part[1] != "" {
			message += part[0] + part[1]
		}
	}
	hint := suggest.Hint(s.Name, names)
	if i := slices.Index(names, s.Name); i >= 0 && s.Namespace != "" && namespaces[i] != s.Namespace {
		hint = "there is one in namespace " + namespaces[i]
	} else if _, err := os.Stat(s.Name); err == nil {
		hint = "for the directory, write ./" + s.Name
	} else if s.Name == "" && !slices.Contains(namespaces, s.Namespace) {
		hint = suggest.Hint(s.Namespace, namespaces)
	}
	return fmt.Errorf("%s\n  hint: %s", message, cmp.Or(hint, "flate get all lists what there is"))
}
