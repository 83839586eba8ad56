//go:build apiserver

package admission_test

import (
	"flag"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"flate/internal/apiserver/admission"
	"flate/internal/manifest"
)

var (
	mistakes = flag.Int("mistakes", 6000, "number of mistakes to make")
	seed     = flag.Uint64("seed", 1, "seed of the mistakes")
	rendered = flag.String("objects", "", "pattern of files with more rendered objects, such as the output of flate build")
	record   = flag.Bool("record", false, "write the recording of verdicts anew")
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
func (tr trial) send(o *manifest.Object, request admission.Request, dryRun bool) string {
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
		// The server hangs up on a request that it panics over.
		if code, _ := tr.do(http.MethodGet, "/readyz", ""); code == 0 {
			tr.t.Fatal(body)
		}
		return body
	case code >= http.StatusBadRequest:
		return body
	}
	return ""
}

// verdict returns the server's refusal. A node port is checked only when it is stored.
func (tr trial) verdict(o *manifest.Object, request admission.Request) string {
	stored := o.ID.Kind == "Service" && strings.Contains(o.JSON(), "odePort") && !strings.Contains(o.JSON(), "finalizers")
	refusal := tr.send(o, request, !stored)
	if refusal == "" && stored {
		tr.do(http.MethodDelete, tr.path(o, true), "")
	}
	return refusal
}

// newTrial starts a server, and returns the objects that are fit for trials.
func newTrial(t *testing.T, objects []*manifest.Object) (trial, []*manifest.Object) {
	t.Helper()
	server := startServer(t)
	tr := trial{server, newCluster(t, server.version(), true)}
	fit := tr.install(t, objects, func(o *manifest.Object) {
		if refusal := tr.send(o, admission.Request{}, false); refusal != "" {
			t.Fatalf("installing %s: %s", o.ID, refusal)
		}
	})
	served := map[manifest.GroupKind]bool{}
	for _, o := range fit {
		if !served[o.ID.GroupKind()] {
			served[o.ID.GroupKind()] = true
			tr.await(o.ID.Kind, func() bool { code, _ := tr.do(http.MethodGet, tr.path(o, false), ""); return code == http.StatusOK })
		}
	}
	return tr, fit
}

func TestRealServerAgreesOnMistakes(t *testing.T) {
	objects := valid(t)
	files, _ := filepath.Glob(*rendered)
	for _, file := range files {
		objects = append(objects, parseFile(t, file)...)
	}
	tr, objects := newTrial(t, objects)
	objects = slices.DeleteFunc(objects, func(o *manifest.Object) bool {
		byServer, byFlate := tr.verdict(o, admission.Request{}), tr.refusal(o, admission.Request{})
		if byServer == "" && byFlate != "" {
			t.Errorf("flate refuses %s as it is: %s", o.ID, byFlate)
		}
		if byServer != "" && *rendered == "" {
			t.Logf("the server refuses %s as it is: %.300s", o.ID, byServer)
		}
		return byServer != ""
	})
	bungler := newBungler(*seed, objects)
	var refused, caught, falselyRefused int
	for range *mistakes {
		o, request, what := bungler.attempt()
		switch byServer, byFlate := tr.verdict(o, request), tr.refusal(o, request); {
		case byServer != "" && byFlate != "":
			refused, caught = refused+1, caught+1
		case byServer != "":
			refused++
			if !unchecked.MatchString(what) {
				t.Logf("missed: %s\n\t%.400s", what, byServer)
			}
		case byFlate != "":
			falselyRefused++
			t.Errorf("false refusal: %s\n\t%.400s", what, byFlate)
		}
	}
	t.Logf("Kubernetes %s, %d objects, %d mistakes: the server refuses %d, flate catches %d (%.2f%%) and refuses %d more",
		tr.version(), len(objects), *mistakes, refused, caught, 100*float64(caught)/float64(refused), falselyRefused)
	if caught*100 < refused*98 {
		t.Error("flate catches less than 98%")
	}
}

func TestRealServerAgreesWithTheRecording(t *testing.T) {
	old, _ := os.ReadFile(recording)
	tr, objects := newTrial(t, valid(t))
	text, bungler := tr.version(), newBungler(1, objects)
	if !*record && !strings.HasPrefix(string(old), text+"\n") {
		t.Skipf("the recording is not of Kubernetes %s", text)
	}
	for i := range recordedMistakes {
		if i%100 == 0 {
			text += "\n"
		}
		if o, request, _ := bungler.attempt(); tr.verdict(o, request) == "" {
			text += "."
		} else {
			text += "x"
		}
	}
	if *record {
		if err := os.WriteFile(recording, []byte(text+"\n"), 0o600); err != nil {
			t.Fatal(err)
		}
	} else if string(old) != text+"\n" {
		t.Error("the recording is out of date: run again with -record")
	}
}
