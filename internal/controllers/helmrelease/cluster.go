package helmrelease

import (
	"slices"
	"strings"

	"flate/internal/apiserver/admission"
	"flate/internal/apiserver/kinds"
	"flate/internal/cache/once"
	"flate/internal/diag"
	"flate/internal/manifest"
	"flate/internal/manifest/redact"
	"flate/internal/reconcile/readiness"
	"flate/internal/render/helm"
	"flate/internal/store"
)

// A cluster answers a chart's questions from the store. It does not show the
// release its own earlier output, which a first install would not find.
type cluster struct {
	reader *store.Reader
	kinds  *kinds.Catalog
	strict bool
	// converted holds the items of lists, for all releases of the controller.
	converted *once.Map[listedKey, *manifest.Object]
	// checker shows objects as they are live, to the account of request.
	checker *readiness.Checker
	request admission.Request
	// assumed holds APIs that count as served although nothing defines them.
	assumed []string

	// secrets holds the secret values that lookups have returned.
	secrets redact.Quotes
	// decoys takes their place, if the cluster is that of a twin.
	decoys *redact.Decoys
	// promised tells that one has returned an object of which only a part is known.
	promised bool
	// guessed holds the API versions that were looked in although they are not known to be served.
	guessed []string
	// warnings holds the lookups that the account may not be allowed.
	warnings []diag.Diagnostic
}

func (rel *release) newCluster(view *store.Reader) *cluster {
	return &cluster{
		reader: view, kinds: rel.Kinds, strict: rel.Facts.Strict,
		checker: rel.Checker, request: rel.client(), converted: &rel.converted,
	}
}

func (c *cluster) Has(api string) bool {
	return slices.Contains(c.assumed, api) || c.kinds.Has(c.reader, api)
}

func (c *cluster) APIVersions() []string {
	all := slices.Concat(c.kinds.All(c.reader), c.assumed)
	slices.Sort(all)
	return all
}

// possible reports whether an API that is not served may be installed outside Git.
func (c *cluster) possible(api string) bool {
	apiVersion, kind := api, ""
	if slash := strings.LastIndex(api, "/"); slash >= 0 && api[slash+1:] != strings.ToLower(api[slash+1:]) {
		apiVersion, kind = api[:slash], api[slash+1:]
	}
	return !c.strict && c.kinds.Absence(c.reader, apiVersion, kind).Possible
}

func (c *cluster) Lookup(apiVersion, kind, namespace, name string) helm.Found {
	found := helm.Found{Content: map[string]any{}}
	api := apiVersion + "/" + kind
	if !c.Has(apiVersion) {
		found.Unserved = !c.possible(api)
		if !found.Unserved && !slices.Contains(c.guessed, apiVersion) {
			c.guessed = append(c.guessed, apiVersion)
		}
		return found
	}
	if namespaced, known := c.kinds.Namespaced(c.reader, apiVersion, kind); known && !namespaced {
		namespace = ""
	}
	id := manifest.KindOf(apiVersion, kind).Named(namespace, name)
	found.Forbidden = c.denial(id)
	server := c.checker.Applier.Server
	switch {
	case found.Forbidden != "":
	case name != "":
		if o, ok := server.Get(c.reader, id); ok {
			found.Content = c.served(o, apiVersion, &found)
		}
	case !server.MayServe(c.reader, apiVersion, kind):
		// Without a resource in its path, the request is one for the server's versions (hr-lookup-unknown-kind).
		found.Content = map[string]any{
			"kind": "APIVersions", "versions": []any{"v1"}, "serverAddressByClientCIDRs": []any{}, "items": []any{},
		}
	default:
		for _, o := range server.List(c.reader, id.GroupKind(), namespace) {
			found.Items = append(found.Items, c.listed(o, apiVersion, &found))
		}
		metadata := map[string]any{"resourceVersion": ""}
		found.Content = map[string]any{
			"apiVersion": apiVersion, "kind": kind + "List", "metadata": metadata, "items": []any{},
		}
	}
	return found
}

// denial returns why the account of the release may not read an object or a list, or "" (hr-lookup-impersonated).
func (c *cluster) denial(id manifest.ID) string {
	verb := "get"
	if id.Name == "" {
		verb = "list"
	}
	result := c.checker.Applier.Authorize(c.reader, c.request, verb, id)
	for _, warning := range result.Warnings {
		warning.Message = "a lookup of the chart is forbidden: " + warning.Message
		if c.decoys == nil && !slices.Contains(c.warnings, warning) {
			c.warnings = append(c.warnings, warning)
		}
	}
	if len(result.Refusals) == 0 {
		return ""
	}
	return result.Refusals[0].Message
}

// A listedKey is an object at an API version.
type listedKey struct {
	object     *manifest.Object
	apiVersion string
}

// listed is [cluster.served] for an item of a list. Many releases may list the same
// objects, so one that depends neither on a CRD nor on a secret is converted once.
func (c *cluster) listed(o *manifest.Object, apiVersion string, found *helm.Found) *manifest.Object {
	convert := func() *manifest.Object {
		served, _ := manifest.New(c.served(o, apiVersion, found)) // it has been an object
		return served
	}
	info, _ := c.kinds.Lookup(c.reader, apiVersion, o.ID.Kind)
	plain := o.Over == nil && len(o.Secrets) == 0 && o.Role != manifest.Promised && !o.ID.Is(manifest.Secret)
	if !plain || info.Provider != kinds.Kubernetes {
		return convert()
	}
	return c.converted.Get(listedKey{o, apiVersion}, convert)
}

// served returns an object as the API server would, and notes what it holds. Of Flux's objects only
// a source has its status: that of any other may be waiting for this very release.
func (c *cluster) served(o *manifest.Object, apiVersion string, found *helm.Found) map[string]any {
	c.promised = c.promised || o.Role == manifest.Promised
	if o.ID.Group == manifest.SourceGroup {
		content, _ := c.checker.Live(c.reader, o, apiVersion)
		return c.disguise(o, content, found)
	}
	return c.disguise(o, c.checker.Applier.Server.Served(c.reader, o, apiVersion), found)
}
