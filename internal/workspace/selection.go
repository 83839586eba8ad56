package workspace

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"flate/internal/diag/suggest"
	"flate/internal/manifest"
	"flate/internal/scheduler"
	"flate/internal/simulate"
	"flate/internal/workspace/config"
)

// A Selection is the part of a result that a command shows. The whole tree is rendered all the same.
type Selection struct {
	// Kind, Name and Namespace choose owners. Each may be empty for any.
	Kind            manifest.GroupKind
	Name, Namespace string
	Labels          string
	SkipKinds       []string

	// Selector is Labels, once [Selection.Compile] has parsed them.
	Selector labels.Selector

	// part, unless nil, holds the objects that come from the path that the user named.
	part map[manifest.ID]bool
}

// Keys returns those by which the file narrows a selection.
func (s *Selection) Keys() []config.Key {
	return []config.Key{
		config.TextKey("namespace", &s.Namespace).Narrowing(),
		config.TextKey("selector", &s.Labels).Narrowing(),
		config.WordsKey("skip-kinds", &s.SkipKinds).Narrowing(),
	}
}

// Compile must be called once the fields have their final values.
func (s *Selection) Compile() (err error) {
	s.Selector, err = labels.Parse(s.Labels)
	if err != nil {
		return fmt.Errorf("--selector: %w", err)
	}
	return nil
}

func (s *Selection) matches(o *manifest.Object) bool {
	return (s.Kind == manifest.GroupKind{} || o.ID.Is(s.Kind)) && (s.Name == "" || o.ID.Name == s.Name) &&
		(s.Namespace == "" || o.ID.Namespace == s.Namespace) &&
		(s.Selector.Empty() || s.Selector.Matches(labels.Set(o.Labels())))
}

// Unit reports whether a Flux object is selected.
func (s *Selection) Unit(u *scheduler.Unit) bool { return s.matches(u.Object) && s.InPart(u.ID) }

// InPart reports whether an object comes from the path that the user named.
func (s *Selection) InPart(id manifest.ID) bool { return s.part == nil || s.part[id] }

// Object reports whether a rendered object is selected: by its owner, or without a KIND also for itself.
func (s *Selection) Object(owner *scheduler.Unit, o *manifest.Object) bool {
	return (s.matches(owner.Object) || s.Kind == manifest.GroupKind{} && s.matches(o)) && s.InPart(o.ID) &&
		!slices.ContainsFunc(s.SkipKinds, func(kind string) bool { return strings.EqualFold(kind, o.ID.Kind) })
}

// Keeps is [Selection.Object], or for a nil object [Selection.Unit].
func (s *Selection) Keeps(owner *scheduler.Unit, o *manifest.Object) bool {
	if o == nil {
		isInPart := func(child *manifest.Object) bool { return s.InPart(child.ID) }
		return s.matches(owner.Object) &&
			(s.InPart(owner.ID) || !owner.Complete || slices.ContainsFunc(owner.Children, isInPart))
	}
	return s.Object(owner, o)
}

// Reported returns the test for the units that a report is narrowed to, or nil if it is about all.
// It is about all if nothing is selected in a red tree, since the failure may be why.
func (s *Selection) Reported(result *simulate.Result) (func(*scheduler.Unit) bool, error) {
	err := s.Check(result)
	if err != nil && result.Verdict() == simulate.Green {
		return nil, err
	}
	isEverything := s.Kind == (manifest.GroupKind{}) && s.Name+s.Namespace+s.Labels == "" && s.part == nil
	if err != nil || isEverything {
		return nil, nil //nolint:nilerr // the failure is reported in its place
	}
	return func(u *scheduler.Unit) bool {
		selected := func(o *manifest.Object) bool { return !o.ID.IsFlux() && s.Object(u, o) }
		return s.Unit(u) || s.Name == "" && slices.ContainsFunc(u.Children, selected)
	}, nil
}

// Check returns an error if a name, namespace or label selects nothing in any of the results.
func (s *Selection) Check(results ...*simulate.Result) error {
	if s.Name+s.Namespace+s.Labels == "" {
		return nil
	}
	var names, namespaces []string
	for _, result := range results {
		for _, c := range result.Clusters {
			for _, u := range c.Units {
				if s.matches(u.Object) || s.Kind == (manifest.GroupKind{}) && slices.ContainsFunc(u.Children, s.matches) {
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
