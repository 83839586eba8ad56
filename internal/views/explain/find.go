package explain

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"flate/internal/controllers/kustomization"
	"flate/internal/diag/suggest"
	"flate/internal/manifest"
	"flate/internal/simulate"
	"flate/internal/store"
)

// A Query names an object as a person types it.
type Query struct{ Kind, Namespace, Name string }

// ParseQuery reads "KIND/NAME" or "KIND/NAMESPACE/NAME".
func ParseQuery(text, namespace string) (Query, error) {
	switch parts := strings.Split(text, "/"); {
	case slices.Contains(parts, ""):
	case len(parts) == 2:
		return Query{parts[0], namespace, parts[1]}, nil
	case len(parts) == 3:
		return Query{parts[0], parts[1], parts[2]}, nil
	}
	return Query{}, fmt.Errorf("%q names no object: write KIND/NAME or KIND/NAMESPACE/NAME, such as hr/podinfo", text)
}

var shortNames = map[string]string{
	"ks": "kustomization", "hr": "helmrelease", "rs": "resourceset", "rset": "resourceset", "rsip": "resourcesetinputprovider",
	"gitrepo": "gitrepository", "ocirepo": "ocirepository", "helmrepo": "helmrepository", "hc": "helmchart", "ag": "artifactgenerator",
	"cm": "configmap", "ns": "namespace", "sa": "serviceaccount", "svc": "service", "deploy": "deployment", "sts": "statefulset",
	"ds": "daemonset", "cj": "cronjob", "ing": "ingress", "pvc": "persistentvolumeclaim", "pv": "persistentvolume", "po": "pod",
	"crd": "customresourcedefinition", "hpa": "horizontalpodautoscaler", "pdb": "poddisruptionbudget",
	"netpol": "networkpolicy", "sc": "storageclass",
}

// isKind accepts a kind in any letter case, its plural or short name, and any of these followed by its group.
func (q Query) isKind(id manifest.ID) bool {
	word, group, grouped := strings.Cut(strings.ToLower(q.Kind), ".")
	kind := strings.ToLower(id.Kind)
	return (!grouped || group == id.Group) &&
		(shortNames[word] == kind ||
			slices.Contains([]string{kind, kind + "s", kind + "es", strings.TrimSuffix(kind, "y") + "ies"}, word))
}

// isName also accepts a generated name as a review prints it.
func (q Query) isName(id manifest.ID) bool { return id.Name == q.Name || id.WithoutHash() == q.Name }

// A subject is one owner's version of an object.
type subject struct {
	store.Claim
	target string
	// applied is false for an object that was rendered and did not get into the cluster.
	applied bool
}

func subjects(c *simulate.Cluster) (all []subject) {
	for _, key := range c.Store.Keys() {
		claims := c.Store.Claims(key)
		for _, claim := range claims {
			// Of what is applied over an earlier version, only the new one matters.
			if claim.Object.Role == claims[0].Object.Role || claim.Object.Role.Printed() {
				all = append(all, subject{claim, key.Target, true})
			}
		}
	}
	for _, u := range c.Units {
		if !u.Status.Failed() {
			continue
		}
		held := map[manifest.ID]*manifest.Object{}
		if detail, ok := u.Detail.(*kustomization.Detail); ok {
			for id, built := range detail.Built {
				held[id] = new(*built)
				held[id].ID = id
			}
		}
		for _, cause := range u.Status.Causes {
			if cause.Object != nil {
				held[cause.Object.ID] = cause.Object
			}
		}
		for _, o := range u.Children {
			delete(held, o.ID)
		}
		for _, o := range held {
			all = append(all, subject{store.Claim{Owner: u.ID, Object: o}, u.Target, false})
		}
	}
	slices.SortStableFunc(all, func(a, b subject) int { return a.Object.ID.Compare(b.Object.ID) })
	return all
}

// Completions returns ways to go on from the start of a query, some more than once: kinds, or after a kind its objects.
func Completions(result *simulate.Result, typed string) (words []string) {
	kind, _, hasKind := strings.Cut(typed, "/")
	for _, c := range result.Clusters {
		for _, s := range subjects(c) {
			if id := s.Object.ID; !hasKind {
				words = append(words, strings.ToLower(id.Kind)+"/")
			} else if (Query{Kind: kind}).isKind(id) {
				words = append(words, kind+"/"+id.Name, kind+"/"+id.NamespacedName())
			}
		}
	}
	return words
}

func nameOf(id manifest.ID) string { return strings.ToLower(id.Kind) + "/" + id.NamespacedName() }

// find returns the versions of the object in each cluster. It fails unless the query names exactly one.
func (q Query) find(result *simulate.Result) ([][]subject, error) {
	found := make([][]subject, len(result.Clusters))
	var ids []manifest.ID
	var siblings []string
	var namesake string
	for i, c := range result.Clusters {
		for _, s := range subjects(c) {
			switch id := s.Object.ID; {
			case q.isKind(id) && q.isName(id) && (q.Namespace == "" || id.Namespace == "" || q.Namespace == id.Namespace):
				found[i] = append(found[i], s)
				if !slices.Contains(ids, id) {
					ids = append(ids, id)
				}
			case id.Name == q.Name && (namesake == "" || q.isKind(id)):
				namesake = "there is " + nameOf(id)
			case q.isKind(id):
				siblings = append(siblings, id.Name)
			}
		}
	}
	switch len(ids) {
	case 0:
		hint := cmp.Or(suggest.Hint(q.Name, siblings), namesake, "flate tree --all shows what is")
		return nil, fmt.Errorf("no %s %s is rendered\n  hint: %s", q.Kind,
			manifest.ID{Namespace: q.Namespace, Name: q.Name}.NamespacedName(), hint)
	case 1:
		return found, nil
	}
	names := make([]string, len(ids))
	for i, id := range ids {
		if id.Group != ids[0].Group || id.Group != ids[len(ids)-1].Group {
			id.Kind = strings.TrimSuffix(id.Kind+"."+id.Group, ".")
		}
		names[i] = nameOf(id)
	}
	return nil, fmt.Errorf("%s/%s names %d objects\n  hint: name one of %s", q.Kind, q.Name, len(ids),
		strings.Join(names, ", "))
}
