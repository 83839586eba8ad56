// Package listing lists what a result holds, for people and for programs: see
// [Objects], [Images] and [Clusters].
package listing

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"flate/internal/analysis/ordering"
	"flate/internal/controllers/helmrelease"
	"flate/internal/controllers/kustomization"
	"flate/internal/manifest"
	"flate/internal/scheduler"
	"flate/internal/simulate"
	"flate/internal/store"
)

// A Filter selects objects. The zero Filter selects all.
type Filter struct {
	Kinds           []manifest.GroupKind
	Namespace, Name string
	// Labels may be nil.
	Labels labels.Selector
	// Keep, if set, must be true of an object too.
	Keep func(manifest.ID) bool
}

// Sources lists the kinds that give or make artifacts.
var Sources = []manifest.GroupKind{
	manifest.GitRepository, manifest.OCIRepository, manifest.HelmRepository, manifest.HelmChart,
	manifest.Bucket, manifest.ExternalArtifact, manifest.ArtifactGenerator,
}

func (f Filter) selects(o *manifest.Object) bool {
	if f.Keep != nil && !f.Keep(o.ID) {
		return false
	}
	return (f.Kinds == nil || slices.Contains(f.Kinds, o.ID.GroupKind())) &&
		(f.Namespace == "" || f.Namespace == o.ID.Namespace) &&
		(f.Name == "" || f.Name == o.ID.Name || f.Name == o.ID.NamespacedName()) &&
		(f.Labels == nil || f.Labels.Matches(labels.Set(o.Labels())))
}

// An Object is a Flux object and what became of it.
type Object struct {
	Cluster    string      `json:"cluster"`
	APIVersion string      `json:"apiVersion"`
	Kind       string      `json:"kind"`
	Namespace  string      `json:"namespace"`
	Name       string      `json:"name"`
	State      store.State `json:"state"`
	// ObservedGeneration is -1 for a suspended object, which has no Conditions.
	ObservedGeneration int         `json:"observedGeneration"`
	Conditions         []Condition `json:"conditions"`

	Owner     string   `json:"owner,omitempty"`
	DependsOn []string `json:"dependsOn,omitempty"`
	// Source is the object that it reads, or the URL of a source.
	Source   string `json:"source,omitempty"`
	Path     string `json:"path,omitempty"`
	Revision string `json:"revision,omitempty"`
	Chart    *Chart `json:"chart,omitempty"`
	Target   string `json:"target,omitempty"`

	// Components is set for an owner, and Recovery for one that is not ready or has a component that is not.
	Components *Components `json:"components,omitempty"`
	Recovery   *Recovery   `json:"recovery,omitempty"`
	// Because says why a change affects it.
	Because string `json:"because,omitempty"`
}

// A Condition is one of Flux's.
type Condition struct {
	Type               string `json:"type"`
	Status             string `json:"status"`
	Reason             string `json:"reason"`
	Message            string `json:"message"`
	ObservedGeneration int    `json:"observedGeneration"`
}

// A Chart is the one that a release resolved to.
type Chart struct {
	Name       string `json:"name"`
	Version    string `json:"version"`
	AppVersion string `json:"appVersion,omitempty"`
}

// Components counts the objects that an owner applies. One without a controller here is ready once it is applied.
type Components struct {
	Ready int `json:"ready"`
	Total int `json:"total"`
}

// Recovery holds the settings, defaults included, that decide what Flux does after a failure.
type Recovery struct {
	Timeout     string `json:"timeout"`
	Remediation string `json:"remediation"`
}

// Objects returns the Flux objects that a filter selects, by cluster and ID.
func Objects(result *simulate.Result, filter Filter) ObjectList {
	return objectsWhere(result, filter, func(*simulate.Cluster) map[manifest.ID]string { return nil })
}

// Affected is [Objects] for those units that why gives a reason for.
func Affected(result *simulate.Result, filter Filter, why func(*simulate.Cluster) map[manifest.ID]string) ObjectList {
	list := objectsWhere(result, filter, why)
	list.Items = slices.DeleteFunc(list.Items, func(o Object) bool { return o.Because == "" })
	return list
}

func objectsWhere(result *simulate.Result, filter Filter, why func(*simulate.Cluster) map[manifest.ID]string) ObjectList {
	list := ObjectList{Items: []Object{}, clusters: len(result.Clusters) > 1, kinds: len(filter.Kinds) != 1}
	for _, c := range result.Clusters {
		reasons := why(c)
		for _, u := range c.Listed() {
			if filter.selects(u.Object) {
				o := describe(c, u)
				o.Because = reasons[u.ID]
				list.Items = append(list.Items, o)
			}
		}
	}
	return list
}

func describe(c *simulate.Cluster, u *scheduler.Unit) Object {
	o := Object{
		Cluster: c.Name, APIVersion: u.Object.APIVersion, Kind: u.ID.Kind, Namespace: u.ID.Namespace, Name: u.ID.Name, Target: u.Target,
		State: u.Status.State, ObservedGeneration: -1, Conditions: []Condition{},
		Source: withoutLogin(manifest.Field[string](u.Object.Content(), "spec", "url")),
	}
	if ready, reconciled := readyStatus[o.State]; reconciled {
		o.ObservedGeneration, o.Conditions = 1, []Condition{{"Ready", ready, u.Status.Reason, u.Status.Message, 1}}
	}
	if !u.Parent.IsZero() {
		o.Owner = u.Parent.String()
	}
	for _, id := range ordering.DependsOn(u) {
		o.DependsOn = append(o.DependsOn, id.String())
	}
	revisionOf := u
	if source := ordering.Source(u); !source.IsZero() {
		o.Source = source.String()
		if u.Status.Artifact == nil {
			revisionOf = c.Unit(source)
		}
	}
	if revisionOf != nil && revisionOf.Status.Artifact != nil {
		o.Revision = revisionOf.Status.Artifact.Revision
	}
	rendered := 0
	switch detail := u.Detail.(type) {
	case *kustomization.Detail:
		o.Path, rendered = detail.Path, len(detail.Built)
	case *helmrelease.Detail:
		if chart := detail.Chart; chart.Name != "" {
			o.Chart, o.Revision = &Chart{chart.Name, chart.Version, chart.AppVersion}, chart.Effective
		}
	}
	if u.ID.Is(manifest.Kustomization) || u.ID.Is(manifest.HelmRelease) || u.ID.Is(manifest.ResourceSet) ||
		len(u.Children) > 0 {
		o.Components = components(c, u, rendered)
		if u.Status.Failed() || o.Components.Ready < o.Components.Total {
			o.Recovery = recovery(u)
		}
	}
	return o
}

var readyStatus = map[store.State]string{
	store.Ready: "True", store.Pending: "False", store.Degraded: "False", store.Unknown: "Unknown",
}

// withoutLogin returns a URL without the login that it may hold. The user of an SSH URL is no secret, and stays.
func withoutLogin(url string) string {
	scheme, rest, _ := strings.Cut(url, "://")
	host, _, _ := strings.Cut(rest, "/")
	at := strings.LastIndex(host, "@")
	if at < 0 {
		return url
	}
	if scheme == "ssh" {
		user, _, _ := strings.Cut(host[:at], ":")
		return scheme + "://" + user + rest[at:]
	}
	return scheme + "://" + rest[at+1:]
}

// components counts the children of a unit. rendered is how many it meant to apply, if that is known.
func components(c *simulate.Cluster, u *scheduler.Unit, rendered int) *Components {
	n := &Components{}
	for _, o := range u.Children {
		if u.ID.Is(manifest.HelmRelease) && !o.Role.Printed() {
			continue
		}
		n.Total++
		if child := c.Unit(o.ID); child == nil || child == u || u.Target != "" || child.Status.State == store.Ready {
			n.Ready++
		}
	}
	if u.Status.Failed() {
		refused := map[manifest.ID]bool{}
		for _, cause := range u.Status.Causes {
			if cause.Object != nil {
				refused[cause.Object.ID] = true
			}
		}
		n.Total = max(rendered, n.Total+len(refused))
	}
	return n
}

func recovery(u *scheduler.Unit) *Recovery {
	spec := u.Object.Content()["spec"]
	text := func(path ...string) string { return manifest.Field[string](spec, path...) }
	switch u.ID.GroupKind() {
	case manifest.Kustomization:
		const margin = 30 * time.Second
		interval, _ := time.ParseDuration(text("interval")) // the least timeout stands for a malformed one
		return &Recovery{
			cmp.Or(text("timeout"), max(interval-margin, margin).String()),
			"retry every " + cmp.Or(text("retryInterval"), text("interval")),
		}
	case manifest.HelmRelease:
		return &Recovery{
			Timeout: cmp.Or(text("install", "timeout"), text("timeout"), "5m"),
			Remediation: "install: " + remediation(manifest.Field[any](spec, "install"), "uninstall") +
				"; upgrade: " + remediation(manifest.Field[any](spec, "upgrade"), "rollback"),
		}
	case manifest.ResourceSet:
		return &Recovery{cmp.Or(u.Object.Annotations()[manifest.OperatorGroup+"/reconcileTimeout"], "5m"), "retry with backoff"}
	}
	return nil
}

func remediation(action any, strategy string) string {
	strategy = cmp.Or(manifest.Field[string](action, "remediation", "strategy"), strategy)
	switch retries := manifest.Field[int64](action, "remediation", "retries"); {
	case manifest.Field[string](action, "strategy", "name") == "RetryOnFailure":
		return "retry every " + cmp.Or(manifest.Field[string](action, "strategy", "retryInterval"), "5m")
	case retries == 0:
		return "no retries"
	case retries < 0:
		return strategy + " and retry for ever"
	default:
		return fmt.Sprintf("%s and retry %d×", strategy, retries)
	}
}
