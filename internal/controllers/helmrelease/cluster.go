package helmrelease

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"slices"
	"strings"

	"flate/internal/apiserver/kinds"
	"flate/internal/manifest"
	"flate/internal/manifest/redact"
	"flate/internal/reconcile/readiness"
	"flate/internal/render/helm"
	"flate/internal/render/helm/postrender"
	"flate/internal/store"
)

// A cluster answers a chart's questions from the store. It does not show the
// release its own earlier output, which a first install would not find.
type cluster struct {
	reader *store.Reader
	kinds  *kinds.Catalog
	strict bool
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
	if !c.Has(apiVersion) {
		if found.Unserved = !c.possible(apiVersion + "/" + kind); !found.Unserved && !slices.Contains(c.guessed, apiVersion) {
			c.guessed = append(c.guessed, apiVersion)
		}
		return found
	}
	if namespaced, known := c.kinds.Namespaced(c.reader, apiVersion, kind); known && !namespaced {
		namespace = ""
	}
	groupKind := manifest.KindOf(apiVersion, kind)
	if name != "" {
		if o, ok := c.reader.Get(groupKind.Named(namespace, name)); ok {
			found.Content = c.served(o, &found)
		}
		return found
	}
	items := []any{}
	for _, o := range c.reader.List(groupKind, func(o *manifest.Object) bool { return namespace == "" || o.ID.Namespace == namespace }) {
		items = append(items, c.served(o, &found))
	}
	found.Content = map[string]any{"apiVersion": apiVersion, "kind": kind + "List", "metadata": map[string]any{"resourceVersion": ""}, "items": items}
	return found
}

// served returns a copy of an object as the API server would, and notes what it holds.
func (c *cluster) served(o *manifest.Object, found *helm.Found) map[string]any {
	content := o.Copy()
	if status, ok := readiness.Live(o, store.Status{})["status"]; ok && content["status"] == nil {
		content["status"] = status
	}
	metadata := manifest.Field[map[string]any](content, "metadata")
	if sum := sha256.Sum256([]byte(o.ID.String())); metadata["uid"] == nil {
		metadata["uid"] = fmt.Sprintf("%x-%x-%x-%x-%x", sum[:4], sum[4:6], sum[6:8], sum[8:10], sum[10:16])
	}
	if o.ID.Is(manifest.Namespace) {
		_ = postrender.SetMetadata(content, "labels", map[string]string{"kubernetes.io/metadata.name": o.ID.Name}) // malformed labels stay as they are
	}
	c.promised = c.promised || o.Role == manifest.Promised
	if o.ID.Is(manifest.Secret) {
		data := map[string]any{}
		for key, value := range o.Data() {
			data[key] = base64.StdEncoding.EncodeToString([]byte(value))
		}
		if delete(content, "stringData"); len(data) > 0 {
			content["data"] = data
		}
		if content["type"] == nil {
			content["type"] = "Opaque"
		}
	}
	return c.disguise(o, content, found)
}
