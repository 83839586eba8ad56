// Package inputprovider reconciles ResourceSetInputProviders. What a provider
// exports goes into its status, under XX ResourceSets to read.
package inputprovider

import (
	"context"
	stdjson "encoding/json"
	"errors"
	"fmt"
	"hash/adler32"
	"maps"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/json"

	"flate/internal/diag"
	"flate/internal/facts"
	"flate/internal/fetch"
	"flate/internal/manifest"
	"flate/internal/reconcile/access"
	"flate/internal/reconcile/apply"
	"flate/internal/reconcile/readiness"
	"flate/internal/scheduler"
	"flate/internal/store"
)

// exportsField is the key in [store.Status.Fields] of the inputs: a []any of maps.
const exportsField = "exportedInputs"

const (
	reasonFailed     = "ReconciliationFailed"
	annotationPrefix = manifest.OperatorGroup + "/"
	defaultLimit     = 100
	hintGiveInputs   = "give sample inputs under \"inputs\" in .flate.yaml, or commit status.exportedInputs"
)

// An Input is one exported input, as raw YAML.
type Input = map[string]any

// A Controller reconciles the input providers of one cluster.
type Controller struct {
	Client *fetch.Client
	Facts  facts.Facts
	// Applier judges what a provider may list.
	Applier *apply.Applier
	// Inputs stand in for what providers would fetch, by "NAMESPACE/NAME" or "NAME".
	Inputs map[string][]Input
	// Live lets the APIs of Git hosts be asked, and sets committed inputs aside.
	Live bool
}

type spec struct {
	Type, URL, ServiceAccountName string

	Insecure  bool
	Filter    filter
	Skip      struct{ Labels []string }
	Selectors []struct {
		Name, Namespace string
		metav1.LabelSelector
	}
	Schedule []schedule
}

// A provider is one reconciliation.
type provider struct {
	*Controller
	spec
	object *manifest.Object
}

// Reconcile implements [scheduler.Controller].
func (c *Controller) Reconcile(ctx context.Context, o *manifest.Object, r *store.Reader) scheduler.Outcome {
	var decoded struct {
		Spec spec `json:"spec"`
	}
	text, err := manifest.AppendJSON(nil, map[string]any{"spec": o.Content()["spec"]})
	if err == nil {
		err = stdjson.Unmarshal(text, &decoded)
	}
	if err != nil {
		return scheduler.Stop(store.Fail(reasonFailed, "%v", err))
	}
	p := &provider{c, decoded.Spec, o}
	if strings.EqualFold(o.Annotations()[annotationPrefix+"reconcile"], "disabled") {
		return scheduler.Stop(store.Disable())
	}
	alwaysOpen, err := checkSchedules(p.Schedule, o.Annotations()[annotationPrefix+"reconcileTimeout"])
	if err != nil {
		return scheduler.Stop(store.Fail("InvalidSchedule", "%v", err).At("spec.schedule", ""))
	}
	if err := p.Filter.compile(); err != nil {
		return scheduler.Stop(store.Fail(reasonFailed, "%v", err).At("spec.filter", ""))
	}
	if inputs, ok := p.given(); ok {
		return scheduler.Stop(p.export(inputs))
	}
	if c.Facts.Strict && !alwaysOpen {
		// The answer may not depend on the clock, so it is that of a cluster made between two windows.
		status := store.Succeed("SkippedDueToSchedule", "Reconciliation skipped until the next window")
		return scheduler.Outcome{Status: status, Warnings: []diag.Diagnostic{{
			Severity: diag.Warning, Code: diag.Schedule, Field: "spec.schedule", Hint: hintGiveInputs,
			Message: "a new provider exports nothing until its next window",
		}}}
	}
	switch p.Type {
	case "Static":
		return scheduler.Stop(p.export([]Input{{"id": p.staticID()}}))
	case "ExternalArtifact":
		rights := p.authorizeListing(r)
		if blocked := rights.Forbidden(reasonFailed, "listing ExternalArtifacts"); blocked != nil {
			return scheduler.Stop(*blocked)
		}
		inputs, err := p.externalArtifacts(r)
		if err != nil {
			return scheduler.Stop(store.Fail(reasonFailed, "%v", err).At("spec.selectors", ""))
		}
		return scheduler.Outcome{Status: p.export(inputs), Warnings: rights.Warnings}
	}
	return p.fetch(ctx, r)
}

// committed returns the object's own status.exportedInputs.
func (p *provider) committed() (inputs []Input, ok bool) {
	list, ok := manifest.Field[map[string]any](p.object.Content(), "status")[exportsField].([]any)
	if p.object.Exports != "" {
		ok = json.Unmarshal([]byte(p.object.Exports), &list) == nil
	}
	for _, item := range list {
		if input, isMap := item.(Input); isMap {
			inputs = append(inputs, input)
		}
	}
	return inputs, ok
}

// given returns the inputs that the user has put in place of the provider's own.
func (p *provider) given() ([]Input, bool) {
	for _, key := range []string{p.object.ID.NamespacedName(), p.object.ID.Name} {
		if inputs, ok := p.Inputs[key]; ok {
			return inputs, true
		}
	}
	// Flux overwrites a committed status, so it yields to whatever flate can work out for certain.
	if p.Live || p.Facts.Strict && !p.needsAPI() || p.Type == "Static" && len(p.defaults()) > 0 {
		return nil, false
	}
	return p.committed()
}

// staticID stands in for the checksum of the uid, which only a committed status can tell.
func (p *provider) staticID() any {
	if inputs, _ := p.committed(); len(inputs) == 1 && inputs[0]["id"] != nil {
		return inputs[0]["id"]
	}
	return idOf(p.object.ID.String())
}

func (p *provider) defaults() Input {
	return manifest.Field[Input](p.object.Content(), "spec", "defaultValues")
}

func idOf(text string) string { return strconv.FormatUint(uint64(adler32.Checksum([]byte(text))), 10) }

// export returns the ready status, with defaultValues under each input.
func (p *provider) export(inputs []Input) store.Status {
	exports := make([]any, len(inputs))
	for i, input := range inputs {
		export := Input{}
		maps.Copy(export, withoutNulls(p.defaults()))
		maps.Copy(export, input)
		exports[i] = export
	}
	status := store.Succeed("ReconciliationSucceeded", "Reconciliation finished with %d inputs", len(inputs))
	status.Fields = store.FieldsOf(map[string]any{
		exportsField: exports, "lastExportedRevision": readiness.Digest(p.object.ID),
	})
	return status
}

// withoutNulls returns what is left of a map that reaches the status in a merge patch (rs-default-values-nested-null).
func withoutNulls(fields map[string]any) map[string]any {
	kept := make(map[string]any, len(fields))
	for key, value := range fields {
		if inner, isMap := value.(map[string]any); isMap {
			value = withoutNulls(inner)
		}
		if value != nil {
			kept[key] = value
		}
	}
	return kept
}

// errNotAsked means that the provider's inputs can only come from an API that flate does not ask.
var errNotAsked = errors.New("its inputs are not known offline")

func (p *provider) fetch(ctx context.Context, r *store.Reader) scheduler.Outcome {
	a := access.ForInputProvider(r, p.Facts, p.object)
	if a.Denied != nil {
		status := *a.Denied
		status.Reason = reasonFailed
		return scheduler.Stop(status)
	}
	inputs, err := p.ask(ctx, a.Credentials)
	if errors.Is(err, errNotAsked) {
		hint := hintGiveInputs
		if p.Type != codeCommitRequests {
			hint += "; --live-inputs asks the host"
		}
		failed := store.Fail("NoInputs", "a %s provider asks its host's API, so %v", p.Type, err)
		return scheduler.Stop(failed.At("spec.type", hint).Undecided())
	}
	if err != nil {
		status := a.Failure(err, reasonFailed, "failed to call provider")
		if status.State == store.Unknown {
			status = status.At("spec.url", hintGiveInputs)
		} else if status.Causes == nil {
			status = status.At("spec.url", "")
		}
		return scheduler.Outcome{Status: status, Warnings: a.Warnings(false)}
	}
	return scheduler.Outcome{Status: p.export(inputs), Warnings: a.Warnings(false)}
}

func (p *provider) needsAPI() bool {
	return strings.HasSuffix(p.Type, "Request") || p.Type == gitLabEnvironments
}

func (p *provider) ask(ctx context.Context, creds fetch.Credentials) ([]Input, error) {
	switch {
	case p.Type == "ExternalService":
		return p.externalService(ctx, creds)
	case strings.HasSuffix(p.Type, "ArtifactTag"):
		return p.artifactTags(ctx, creds)
	}
	repository, err := parseRepository(p.Type, p.URL)
	switch {
	case err != nil:
		return nil, err
	case strings.HasSuffix(p.Type, "Branch"):
		return p.gitRefs(ctx, "branch", creds)
	case strings.HasSuffix(p.Type, "Tag"):
		return p.gitRefs(ctx, "tag", creds)
	case !p.needsAPI():
		return nil, fmt.Errorf("unsupported type %q", p.Type)
	case !p.Live || p.Type == codeCommitRequests:
		return nil, errNotAsked
	case p.Type == gitLabEnvironments:
		return p.environments(ctx, repository, creds)
	}
	return p.requests(ctx, repository, creds)
}
