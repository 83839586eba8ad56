package admission_test

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/fluxcd/pkg/ssa/normalize"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"flate/internal/apiserver/admission"
	"flate/internal/apiserver/fluxcrd"
	"flate/internal/apiserver/kinds"
	"flate/internal/facts"
	"flate/internal/manifest"
	"flate/internal/reconcile/apply"
)

// recording holds a server's version, and then its verdict on each seeded mistake in the
// valid objects: x for a refusal. "make test-apiserver" checks it, and with -record writes it.
const (
	recording        = "testdata/verdicts.txt"
	recordedMistakes = 5000
)

// unchecked matches the mistakes that flate is known to miss, which docs/fidelity.md names.
var unchecked = regexp.MustCompile(`\.cel\.expression|\.adminAccess`)

// install puts the namespaces and CRDs that objects need into the cluster, and
// hands each to also. It returns the objects that are fit for trials.
func (c *cluster) install(t *testing.T, objects []*manifest.Object, also func(*manifest.Object)) (fit []*manifest.Object) {
	t.Helper()
	defined := map[manifest.GroupKind]*manifest.Object{}
	for _, o := range objects {
		// The server would call a conversion webhook that is not there.
		if o.Defines != nil && !strings.Contains(o.JSON(), `"strategy":"Webhook"`) {
			defined[manifest.GroupKind{Group: o.Defines.Group, Kind: o.Defines.Kind}] = o
		}
	}
	done := map[manifest.ID]bool{}
	put := func(o *manifest.Object) {
		if o != nil && !done[o.ID] {
			done[o.ID] = true
			also(o)
			c.put(o)
		}
	}
	for _, o := range objects {
		if o.ID.Namespace != "" {
			put(parse(t, "{apiVersion: v1, kind: Namespace, metadata: {name: "+o.ID.Namespace+"}}")[0])
		}
		switch info, _ := c.kinds.Lookup(c.reader(), o.APIVersion, o.ID.Kind); info.Provider {
		case kinds.Flux:
			put(new(fluxcrd.Set).Get(facts.NewestFlux, info.Plural, o.ID.Group))
		case 0:
			put(defined[o.ID.GroupKind()])
		default:
		}
		const largest = 100_000 // keeps a run to minutes
		if _, served := c.kinds.Lookup(c.reader(), o.APIVersion, o.ID.Kind); served && len(o.JSON()) < largest {
			fit = append(fit, anew(o))
		}
	}
	return fit
}

// anew renames the objects that may be in the server, so that every trial is a first apply.
func anew(o *manifest.Object) *manifest.Object {
	if o.Defines == nil && !o.ID.Is(manifest.Namespace) && !strings.HasPrefix(o.ID.Name, "system:") {
		return o
	}
	renamed, _ := o.Edit(func(content map[string]any) {
		name := o.ID.Name + "-new"
		if o.Defines != nil {
			manifest.Field[map[string]any](content, "spec")["group"] = "new." + o.Defines.Group
			name = o.Defines.Plural + ".new." + o.Defines.Group
		}
		manifest.Field[map[string]any](content, "metadata")["name"] = name
	})
	return renamed
}

// normalized returns what a Kustomization sends in place of an object.
func normalized(o *manifest.Object) *manifest.Object {
	u := &unstructured.Unstructured{Object: o.Copy()}
	if normalize.Unstructured(u) != nil {
		return o
	}
	sent, _ := manifest.New(u.Object)
	return sent
}

// attempt returns the next mistake as it is sent. Half go as a Kustomization
// sends them, and the rest as Helm 4 and Helm 3 do.
func (b *bungler) attempt() (o *manifest.Object, request admission.Request, what string) {
	o, what = b.next()
	switch how := b.rand.IntN(8); {
	case how < 4:
		o, what = normalized(o), what+" (normalized)"
	case how == 7:
		request.ClientSide, what = true, what+" (created)"
	}
	return o, request, o.ID.String() + " " + what
}

// refusal returns flate's refusal of an object, or "".
func (c *cluster) refusal(o *manifest.Object, request admission.Request) string {
	applier := apply.Applier{Server: c.server, Admit: true}
	if refusals := applier.Each(c.reader(), request, []*manifest.Object{o}).Refusals; len(refusals) > 0 {
		return refusals[0].Message
	}
	return ""
}

func TestVerdictsEqualThoseRecordedFromARealServer(t *testing.T) {
	data, err := os.ReadFile(recording)
	if err != nil {
		t.Fatal(err)
	}
	lines := strings.Fields(string(data))
	c := newCluster(t, lines[0], true)
	bungler := newBungler(1, c.install(t, valid(t), func(*manifest.Object) {}))
	for _, verdict := range strings.Join(lines[1:], "") {
		o, request, what := bungler.attempt()
		refusal := c.refusal(o, request)
		if (refusal != "") != (verdict == 'x') && (refusal != "" || !unchecked.MatchString(what)) {
			t.Errorf("%s: the server's verdict is %c, and flate's %q", what, verdict, refusal)
		}
	}
}
