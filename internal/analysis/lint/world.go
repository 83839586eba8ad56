package lint

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"flate/internal/analysis/lint/reference"
	"flate/internal/controllers/kustomization"
	"flate/internal/diag"
	"flate/internal/diag/suggest"
	"flate/internal/manifest"
	"flate/internal/manifest/placeholder"
	"flate/internal/manifest/redact"
	"flate/internal/scheduler"
)

// A world is the index of one cluster's objects, with the reasons to think that it holds more.
type world struct {
	// byKind holds the objects by the name of their kind, in order.
	byKind map[string][]*object
	// byName holds those of a kind by their names, once a reference has asked.
	byName map[string]map[string][]*object
	// populated holds the namespaces that have objects, and unnamed the kinds of which one has an unknown name.
	populated, unnamed map[string]bool
	// labelled holds the objects of a kind by their labels, once a selector has asked.
	labelled map[string]*labelIndex

	// unfinished holds the namespaces for which an owner has not rendered all. The empty one stands for any.
	unfinished map[string]bool
	// operators holds, by namespace, the words that an operator may build names and labels of.
	operators map[string]map[string]bool
	// comparisons counts the names that were looked at for suggestions.
	comparisons int
}

// world returns that of the cluster which an object is applied to.
func (c *Cluster) world(o *object) *world {
	target := o.unit.Target
	if c.worlds[target] != nil {
		return c.worlds[target]
	}
	w := &world{
		byName: map[string]map[string][]*object{}, byKind: map[string][]*object{},
		populated: map[string]bool{}, unnamed: map[string]bool{}, labelled: map[string]*labelIndex{},
		unfinished: map[string]bool{}, operators: map[string]map[string]bool{},
	}
	for _, o := range c.Store.Objects(target) {
		w.add(o)
	}
	for _, objects := range w.byKind {
		slices.SortFunc(objects, byID)
	}
	for _, u := range c.Units {
		if u.Applies && (u.Target == target || !u.Complete) {
			w.addUnfinished(c, u)
		}
	}
	c.worlds[target] = w
	return w
}

func (w *world) add(o *manifest.Object) {
	id := o.ID
	w.byKind[id.Kind] = append(w.byKind[id.Kind], &object{Object: o})
	w.populated[id.Namespace] = true
	if placeholder.In(id.Namespace) || placeholder.In(id.Name) {
		w.unnamed[id.Kind] = true
	}
	w.addOperator(id)
}

// addUnfinished counts what an owner has built and not applied as there, and notes where it may apply more.
func (w *world) addUnfinished(c *Cluster, u *scheduler.Unit) {
	leavesOut := func(d diag.Diagnostic) bool { return d.Code == diag.UnknownValues || d.Code == diag.NotDecrypted }
	detail, isBuild := u.Detail.(*kustomization.Detail)
	switch {
	case slices.ContainsFunc(u.Warnings, leavesOut), !u.Complete && (!isBuild || len(detail.Built) == 0):
		w.unfinished[homeOf(u.Object)] = true
	case !u.Complete:
		for _, id := range slices.SortedFunc(maps.Keys(detail.Built), manifest.ID.Compare) {
			built := *detail.Built[id]
			built.ID = id
			w.add(&built)
			applies := id.Is(manifest.HelmRelease) || id.Is(manifest.Kustomization) || id.Is(manifest.ResourceSet)
			if applies && c.Unit(id) == nil {
				w.unfinished[homeOf(&built)] = true
			}
		}
	}
}

// homeOf returns the namespace that an owner applies to, or "" if that may be any.
func homeOf(owner *manifest.Object) string {
	namespace := manifest.Field[string](owner.Content(), "spec", "targetNamespace")
	if owner.ID.Is(manifest.HelmRelease) {
		return cmp.Or(namespace, owner.ID.Namespace)
	}
	return namespace
}

// get returns the object that a reference names, or nil.
func (w *world) get(id manifest.ID) *object {
	// An object of a cluster-wide kind keeps the namespace that it was given if its CRD is not known.
	all := w.named(id.Kind, id.Name)
	byNamespace := func(o *object, namespace string) int { return cmp.Compare(o.ID.Namespace, namespace) }
	for _, namespace := range []string{id.Namespace, ""} {
		i, _ := slices.BinarySearchFunc(all, namespace, byNamespace)
		for ; i < len(all) && (id.Namespace == "" || all[i].ID.Namespace == namespace); i++ {
			if reference.Covers(id.GroupKind(), all[i].ID.GroupKind()) {
				return all[i]
			}
		}
	}
	return nil
}

// namespaceOf returns that of an object with the labels that others have given it, or nil.
func (c *Cluster) namespaceOf(o *object) *manifest.Object {
	namespace := c.world(o).get(manifest.Namespace.Named("", o.ID.Namespace))
	if namespace == nil {
		return nil
	}
	return c.Server.Standing(c.Store.Reader(manifest.ID{}).In(o.unit.Target), namespace.Object)
}

// named returns the objects of a kind that have a name, by namespace.
func (w *world) named(kind, name string) []*object {
	if w.byName[kind] == nil {
		names := make(map[string][]*object, len(w.byKind[kind]))
		for _, o := range w.byKind[kind] {
			names[o.ID.Name] = append(names[o.ID.Name], o)
		}
		for _, all := range names {
			slices.SortStableFunc(all, byID)
		}
		w.byName[kind] = names
	}
	return w.byName[kind][name]
}

func byID(a, b *object) int { return a.ID.Compare(b.ID) }

// evidence says how likely it is that what is absent was meant to be something that is there.
type evidence int

const (
	noEvidence evidence = iota
	// elsewhere is the same name in another namespace, or under a related kind.
	elsewhere
	nearName
)

// mayHold reports whether a namespace may have what the tree does not show. An empty one stands for the whole cluster.
func (w *world) mayHold(namespace string, e evidence) bool {
	switch {
	case namespace != "" && w.unfinished[namespace]:
		return true
	case namespace == "":
		return len(w.unfinished) > 0 && e < nearName
	}
	return w.unfinished[""] && e < nearName || !w.populated[namespace] && e < elsewhere
}

// affords reports whether so many more names may be compared.
// A cluster with thousands of mistakes gets no suggestions for all.
func (w *world) affords(comparisons int) bool {
	const mostComparisons = 1_000_000
	w.comparisons += comparisons
	return w.comparisons <= mostComparisons
}

// nearest is [suggest.Nearest] among the texts that may be shown.
func nearest(word string, candidates []string) string {
	return suggest.Nearest(word, slices.DeleteFunc(slices.Clone(candidates), unknown))
}

// didYouMean is the hint of [nearest], or "".
func didYouMean(word string, candidates []string) string {
	return suggest.Hint(word, []string{cmp.Or(nearest(word, candidates), word)})
}

// nearName returns the name of an object that id is likely a misspelling of, or "".
func (w *world) nearName(id manifest.ID) string {
	if !w.affords(len(w.byKind[id.Kind])) {
		return ""
	}
	var names []string
	for _, o := range w.byKind[id.Kind] {
		if id.Namespace == "" || o.ID.Namespace == "" || o.ID.Namespace == id.Namespace {
			names = append(names, redact.ID(o.Object).Name)
		}
	}
	return nearest(id.Name, names)
}

// passiveGroups holds the API groups whose objects lead to no pod, Service or account of their own.
var passiveGroups = []string{
	"cert-manager.io", "external-secrets.io", "generators.external-secrets.io", "bitnami.com", "onepassword.com",
	"keda.sh", "cilium.io", "traefik.io", "traefik.containo.us", "metallb.io", "kyverno.io", "volsync.backube",
	"externaldns.k8s.io", "gateway.envoyproxy.io", "networking.istio.io", "security.istio.io", "k8s.cni.cncf.io", "helm.sh",
}

// passiveSuffixes ends the names of the kinds of that sort in other groups.
var passiveSuffixes = []string{
	"Monitor", "Scrape", "Rule", "Probe", "Config", "Route", "Grant", "Policy", "Dashboard", "Datasource", "Folder",
	"Secret", "Backup", "Class", "Silence",
}

// addOperator notes the words of a custom resource for which an operator may make pods and Services.
func (w *world) addOperator(id manifest.ID) {
	isGateway := id.Is(gatewayKind)
	isBuiltIn := !strings.Contains(id.Group, ".") || strings.HasSuffix(id.Group, ".k8s.io")
	endsKind := func(suffix string) bool { return strings.HasSuffix(id.Kind, suffix) }
	if !isGateway && (isBuiltIn || id.IsFlux() ||
		slices.Contains(passiveGroups, id.Group) || slices.ContainsFunc(passiveSuffixes, endsKind)) {
		return
	}
	words := append(strings.Split(id.Group, "."), id.Name, strings.ToLower(id.Kind))
	namespace := id.Namespace
	if isGateway { // its proxy may run beside the controller
		words, namespace = []string{"gateway", "envoy"}, ""
		w.addWords(id.Namespace, []string{id.Name + "-istio", id.Name + "-nginx"})
	}
	w.addWords(namespace, words)
}

// commonWords say nothing of who made a name.
var commonWords = []string{
	"io", "com", "org", "dev", "net", "sh", "co", "k8s", "x-k8s", "kubernetes", "app", "apps", "cluster",
}

// anyNamespace is the key of [world.operators] that has the words of all.
const anyNamespace = "*"

func (w *world) addWords(namespace string, words []string) {
	for _, key := range []string{namespace, anyNamespace} {
		if w.operators[key] == nil {
			w.operators[key] = map[string]bool{}
		}
		for _, word := range words {
			w.operators[key][word] = !slices.Contains(commonWords, word)
		}
	}
}

// operated reports whether an operator in a namespace, or with "" in any, may have made a name or a label.
func (w *world) operated(namespace, text string) bool {
	words := w.operators[cmp.Or(namespace, anyNamespace)]
	return slices.ContainsFunc(phrases(text), func(phrase string) bool { return words[phrase] || w.operators[""][phrase] })
}

// phrases returns each run of the words of a name, such as "a", "a-b" and "b" for "a-b".
func phrases(text string) (found []string) {
	const mostWords = 16
	isBreak := func(r rune) bool { return strings.ContainsRune(" ./=,()_", r) }
	for part := range strings.FieldsFuncSeq(strings.ToLower(text), isBreak) {
		words := strings.SplitN(part, "-", mostWords)
		for start := range words {
			for end := start; end < len(words); end++ {
				found = append(found, strings.Join(words[start:end+1], "-"))
			}
		}
	}
	return found
}

// isPlatform reports whether a namespace holds things that come with the cluster or with Flux's installation.
func (c *Cluster) isPlatform(namespace string) bool {
	return namespace == "kube-system" || namespace == c.Facts.Namespace || strings.HasPrefix(namespace, "openshift-")
}
