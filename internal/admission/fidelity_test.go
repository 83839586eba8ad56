//go:build apiserver

package admission_test

import (
	"flag"
	"net/http"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/fluxcd/pkg/ssa/normalize"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"flate/internal/admission/fluxcrd"
	"flate/internal/apply"
	"flate/internal/facts"
	"flate/internal/kinds"
	"flate/internal/manifest"
)

var (
	mistakes = flag.Int("mistakes", 6000, "number of mistakes to make")
	seed     = flag.Uint64("seed", 1, "seed of the mistakes")
	rendered = flag.String("objects", "", "pattern of files with more rendered objects, such as the output of flate build")
)

// A trial holds a real server and a simulated one with the same content.
type trial struct {
	*apiServer
	*cluster
}

func (tr trial) path(o *manifest.Object, named bool) string {
	info, _ := tr.kinds.Lookup(tr.reader(), o.APIVersion, o.ID.Kind)
	path := "/apis/" + o.APIVersion
	if o.ID.Group == "" {
		path = "/api/" + o.APIVersion
	}
	if info.Namespaced && o.ID.Namespace != "" {
		path += "/namespaces/" + url.PathEscape(o.ID.Namespace)
	}
	if path += "/" + info.Plural; named {
		path += "/" + url.PathEscape(o.ID.Name)
	}
	return path
}

// send returns the server's refusal, or "".
func (tr trial) send(o *manifest.Object, request apply.Request, dryRun bool) string {
	if strings.ContainsAny(o.ID.Name+o.ID.Namespace, "/%") {
		return "the client refuses the name"
	}
	method, query := http.MethodPatch, "?fieldManager=flux&force=true&fieldValidation=Strict"
	if request.ClientSide {
		method, query = http.MethodPost, "?fieldManager=helm"
	}
	if dryRun {
		query += "&dryRun=All"
	}
	switch code, body := tr.do(method, tr.path(o, !request.ClientSide)+query, o.JSON()); {
	case code == 0:
		tr.apiServer.t.Fatal(body)
	case code >= http.StatusBadRequest:
		return body
	}
	return ""
}

// verdicts returns the server's refusal and flate's. A node port is checked only when it is stored.
func (tr trial) verdicts(o *manifest.Object, request apply.Request) (server, flate string) {
	stored := o.ID.Kind == "Service" && strings.Contains(o.JSON(), "nodePort") && !strings.Contains(o.JSON(), "finalizers")
	if server = tr.send(o, request, !stored); server == "" && stored {
		tr.do(http.MethodDelete, tr.path(o, true), "")
	}
	applier := apply.Applier{Scopes: tr.kinds, Admitter: tr.admitter}
	if refusals := applier.Each(tr.reader(), request, []*manifest.Object{o}).Refusals; len(refusals) > 0 {
		flate = refusals[0].Message
	}
	return server, flate
}

// install puts into both servers what the objects need, and returns those that are fit for trials.
func (tr trial) install(t *testing.T, objects []*manifest.Object) []*manifest.Object {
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
		if o == nil || done[o.ID] {
			return
		}
		if refusal := tr.send(o, apply.Request{}, false); refusal != "" {
			t.Fatalf("installing %s: %s", o.ID, refusal)
		}
		tr.put(o)
		done[o.ID] = true
	}
	var fit []*manifest.Object
	for _, o := range objects {
		if o.ID.Namespace != "" {
			put(parse(t, "{apiVersion: v1, kind: Namespace, metadata: {name: "+o.ID.Namespace+"}}")[0])
		}
		info, _ := tr.kinds.Lookup(tr.reader(), o.APIVersion, o.ID.Kind)
		if info.Provider == kinds.Flux {
			put(fluxcrd.Get(facts.NewestFlux, info.Plural, o.ID.Group))
		} else if info.Provider == 0 {
			put(defined[o.ID.GroupKind()])
		}
		const largest = 100_000 // keeps a run to minutes
		if _, served := tr.kinds.Lookup(tr.reader(), o.APIVersion, o.ID.Kind); served && len(o.JSON()) < largest {
			fit = append(fit, anew(o))
		}
	}
	for _, o := range fit {
		if !done[o.ID.GroupKind().Named("", "")] {
			done[o.ID.GroupKind().Named("", "")] = true
			tr.await(o.ID.Kind, func() bool { code, _ := tr.do(http.MethodGet, tr.path(o, false), ""); return code == http.StatusOK })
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

func TestVerdictsEqualARealServers(t *testing.T) {
	objects := valid(t)
	files, _ := filepath.Glob(*rendered)
	for _, file := range files {
		objects = append(objects, parseFile(t, file)...)
	}
	server := startServer(t)
	tr := trial{server, newCluster(t, server.version(), true)}
	objects = slices.DeleteFunc(tr.install(t, objects), func(o *manifest.Object) bool {
		byServer, byFlate := tr.verdicts(o, apply.Request{})
		if byServer == "" && byFlate != "" {
			t.Errorf("flate refuses %s as it is: %s", o.ID, byFlate)
		}
		return byServer != ""
	})
	bungler := newBungler(*seed, objects)
	var refused, caught, falselyRefused int
	for i := range *mistakes {
		o, what := bungler.next()
		// Half go as a Kustomization sends them, and the rest as Helm 4 and Helm 3 do.
		var request apply.Request
		switch how := i % 8; {
		case how < 4:
			o, what = normalized(o), what+" (normalized)"
		case how == 7:
			request.ClientSide, what = true, what+" (created)"
		}
		switch byServer, byFlate := tr.verdicts(o, request); {
		case byServer != "" && byFlate != "":
			refused, caught = refused+1, caught+1
		case byServer != "":
			refused++
			t.Logf("missed: %s %s\n\t%.400s", o.ID, what, byServer)
		case byFlate != "":
			falselyRefused++
			t.Errorf("false refusal: %s %s\n\t%.400s", o.ID, what, byFlate)
		}
	}
	t.Logf("Kubernetes %s, %d objects, %d mistakes: the server refuses %d, flate catches %d (%.2f%%) and refuses %d more",
		server.version(), len(objects), *mistakes, refused, caught, 100*float64(caught)/float64(refused), falselyRefused)
	if caught*100 < refused*98 {
		t.Error("flate catches less than 98%")
	}
}
