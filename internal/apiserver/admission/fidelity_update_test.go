//go:build apiserver

package admission_test

import (
	"flag"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/json"

	"flate/internal/diag"
	"flate/internal/facts"
	"flate/internal/manifest"
)

var (
	updates = flag.Int("updates", 3000, "number of changes to make to objects that exist")
	only    = flag.String("kinds", "", "regular expression for the kinds to update")
)

// unstored matches the fields that flate does not claim to store as the server does.
var unstored = regexp.MustCompile(strings.Join([]string{
	// Only a running server knows these.
	`^status`, `^metadata\.(uid|resourceVersion|generation|creationTimestamp|managedFields)`, `template\.generation`,
	`odePort$`, `^spec\.(clusterIP|ipFamil)`, `controller-uid`, `job-name`,
	// The server adds these to a bare Pod.
	`^spec\.(tolerations|priority$|preemptionPolicy|containers.*appArmorProfile)`,
	// The server drops these while a feature gate is off, and flate keeps them.
	`hostnameOverride`, `stopSignal`, `\]\.restartPolicy`, `^spec\.updateStrategy.*maxUnavailable`, `deprecatedTopology`,
	`^spec\.dataSourceRef`, `nodeAllocatable`, `tolerance`, `^spec\.(strategy|preferredHolder)$`, `extendedResourceName`,
}, "|"))

// differences returns the fields in which what flate would store differs from the server's answer.
func (tr trial) differences(o *manifest.Object, answer string) (paths []string) {
	if strings.Contains(o.JSON(), `"image":{`) {
		return nil // such a volume is dropped too, which shifts the others
	}
	var byServer map[string]any
	if err := json.Unmarshal([]byte(answer), &byServer); err != nil {
		tr.t.Fatal(err)
	}
	leaves := map[string][2]string{}
	for i, content := range []map[string]any{byServer, tr.server.Stored(tr.reader(), o)} {
		manifest.Leaves(content, func(path string, leaf any) bool {
			pair := leaves[path]
			pair[i] = manifest.ScalarText(leaf)
			leaves[path] = pair
			return true
		})
	}
	for path, pair := range leaves {
		if pair[0] != pair[1] && !unstored.MatchString(path) {
			paths = append(paths, fmt.Sprintf("%s is %q, not %q", path, pair[0], pair[1]))
		}
	}
	slices.Sort(paths)
	return paths
}

func (tr trial) apply(o *manifest.Object, query string) (code int, body string) {
	return tr.do(http.MethodPatch, tr.path(o, true)+"?fieldManager="+o.Manager+"&force=true"+query, o.JSON())
}

// settle does what the cluster's controllers would do to a new object.
func (tr trial) settle(o *manifest.Object) {
	switch o.ID.Kind {
	case "PersistentVolumeClaim":
		size := manifest.Field[string](o.Content(), "spec", "resources", "requests", "storage")
		tr.do(http.MethodPatch, tr.path(o, true)+"/status?fieldManager=binder&force=true", fmt.Sprintf(
			`{"apiVersion": "v1", "kind": %q, "status": {"phase": "Bound", "capacity": {"storage": %q}}}`, o.ID.Kind, size))
	case manifest.CRD.Kind:
		tr.await(o.ID.Name, func() bool {
			_, body := tr.do(http.MethodGet, tr.path(o, true), "")
			return strings.Contains(body, "InitialNamesAccepted")
		})
	}
}

func TestRealServerAgreesOnUpdates(t *testing.T) {
	tr, objects := newTrial(t, valid(t))
	bungler, wanted := newBungler(*seed, objects), regexp.MustCompile(*only)
	objects = slices.DeleteFunc(objects, func(o *manifest.Object) bool { return !wanted.MatchString(o.ID.Kind) })
	total := 0
	for _, o := range objects {
		total += len(o.JSON())
	}
	var tried, refused, caught, unequal int
	for _, original := range objects {
		live := byKustomization.Sent(original, nil)
		code, answer := tr.apply(live, "")
		if code >= http.StatusBadRequest {
			continue // an older server lacks a field
		}
		known := tr.differences(live, answer)
		if len(known) > 0 {
			t.Logf("%s is stored otherwise: %s", live.ID, strings.Join(known, "; "))
			// An older server drops more fields behind gates, and prints a null time in every template.
			if tr.version() == fmt.Sprint("1.", facts.Default().KubeMinor()) {
				t.Fail()
			}
		}
		tr.settle(live)
		for range *updates*len(live.JSON())/total + 1 {
			changed, what := bungler.change(live)
			if changed.ID != live.ID {
				continue
			}
			// One in four comes from another manager, and so leaves in place what it lacks.
			request := pick(bungler, byKustomization, byKustomization, byKustomization, byHelm)
			o := request.Sent(changed, live)
			what = fmt.Sprintf("%s %s (%s)", o.ID, what, o.Manager)
			code, answer := tr.apply(o, "&dryRun=All")
			found := slices.DeleteFunc(tr.server.Admit(tr.reader(), request, []*manifest.Object{o}),
				func(d diag.Diagnostic) bool { return d.Severity != diag.Error })
			tried++
			switch byServer := code == 0 || code >= http.StatusBadRequest; {
			case byServer && len(found) > 0:
				refused, caught = refused+1, caught+1
				if (code == http.StatusUnprocessableEntity) != (found[0].Refusal == diag.Invalid) {
					t.Logf("force would act otherwise: %s\n\t%d %.200s\n\t%.200s", what, code, answer, found[0].Message)
				}
			case byServer:
				refused++
				if !unchecked.MatchString(what) {
					t.Logf("missed: %s\n\t%.300s", what, answer)
				}
			case len(found) > 0 && !strings.HasSuffix(found[0].Field, "odePort"): // no dry run sees a port's range
				t.Errorf("false refusal: %s\n\t%.300s", what, found[0].Message)
			default:
				if paths := tr.differences(o, answer); len(paths) > 0 && len(known) == 0 {
					unequal++
					t.Logf("stored otherwise: %s\n\t%.300s", what, strings.Join(paths, "; "))
				}
			}
		}
		tr.do(http.MethodDelete, tr.path(live, true), "")
	}
	t.Logf("Kubernetes %s, %d objects, %d updates: the server refuses %d, flate catches %d; of the others %d are stored otherwise",
		tr.version(), len(objects), tried, refused, caught, unequal)
	if caught*100 < refused*98 || unequal*100 > (tried-refused)*2 {
		t.Error("flate agrees on less than 98%")
	}
}
