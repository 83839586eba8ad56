package resourceset

import (
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/fluxcd/pkg/apis/meta"
	"sigs.k8s.io/yaml"

	"flate/internal/diag"
	"flate/internal/manifest"
	"flate/internal/manifest/placeholder"
	"flate/internal/manifest/redact"
	"flate/internal/reconcile/apply"
	"flate/internal/store"
)

// The annotations that read other objects, and the one that checksumFrom adds.
const (
	copyFrom       = manifest.OperatorGroup + "/copyFrom"
	kubeConfigFrom = manifest.OperatorGroup + "/convertKubeConfigFrom"
	checksumFrom   = manifest.OperatorGroup + "/checksumFrom"
	checksum       = manifest.OperatorGroup + "/checksum"
)

// A resolver carries out those annotations on the drafts of one set.
type resolver struct {
	*reconciliation
	reader  *store.Reader
	objects []*manifest.Object
	drafts  []*apply.Draft

	// anyKey marks the copies of objects whose keys are not all known.
	anyKey map[manifest.ID]bool
}

// A missingError names an object that an annotation needs.
type missingError struct{ id manifest.ID }

func (e missingError) Error() string { return e.id.String() + " not found" }

func (rv *resolver) resolve() *store.Status {
	passes := []struct {
		annotation string
		run        func(manifest.ID, *apply.Draft) error
	}{{copyFrom, rv.copy}, {kubeConfigFrom, rv.convertKubeConfig}, {checksumFrom, rv.checksums}}
	for _, pass := range passes {
		for i, draft := range rv.drafts {
			err := pass.run(rv.objects[i].ID, draft)
			if err == nil {
				continue
			}
			status := store.Fail(meta.ReconciliationFailedReason, "%s of %s: %v", pass.annotation, rv.objects[i].ID, err)
			if missing, ok := errors.AsType[missingError](err); ok {
				status.State, status.WaitsFor = store.Pending, []manifest.ID{missing.id}
			}
			return new(status.At(rv.objects[i].Origin.Template, ""))
		}
	}
	return nil
}

// annotation returns an annotation of a draft. One that is not a string hides them all.
func annotation(draft *apply.Draft, key string) (string, bool) {
	annotations := manifest.Field[map[string]any](draft.Content, "metadata", "annotations")
	value, ok := annotations[key].(string)
	return value, ok && len(manifest.Strings(annotations)) == len(annotations)
}

// get returns an object of the cluster. In an open world one that the tree lacks is taken as unknown.
func (rv *resolver) get(id manifest.ID, draft *apply.Draft) (*manifest.Object, error) {
	rights := rv.Applier.Authorize(rv.reader, rv.client(), "get", id)
	if len(rights.Refusals) > 0 {
		return nil, fmt.Errorf("reading %s is forbidden: %s", id, rights.Refusals[0].Message)
	}
	for _, warning := range rights.Warnings {
		warning.Field = "metadata.annotations"
		draft.Warnings = append(draft.Warnings, warning)
	}
	if o, found := rv.Applier.Server.Get(rv.reader.WithoutOwn(), id); found {
		return rv.merged(o)
	}
	if rv.Facts.Strict || slices.ContainsFunc(rv.objects, func(o *manifest.Object) bool { return o.ID == id }) {
		return nil, missingError{id}
	}
	draft.Warnings = append(draft.Warnings, diag.Diagnostic{
		Code: diag.UnknownCopySource, Field: "metadata.annotations", Related: id,
		Message: "it reads " + id.String() + ", which nothing in the tree creates, so its content is unknown",
		Hint:    "if that is made outside Git, run flate init to write a stand-in, or pass it with --cluster-state",
	})
	unknown, err := manifest.New(map[string]any{
		"apiVersion": "v1", "kind": id.Kind, "metadata": map[string]any{"namespace": id.Namespace, "name": id.Name},
	})
	if err == nil {
		unknown.AnyKey = true
	}
	return unknown, err
}

// merged returns an object with the keys that it has kept of those that it was applied over (rs-copy-from-merged-object).
func (rv *resolver) merged(o *manifest.Object) (*manifest.Object, error) {
	if o.Over == nil {
		return o, nil
	}
	stored := rv.Applier.Server.Stored(rv.reader, o)
	merged, err := o.Edit(func(content map[string]any) {
		clear(content)
		maps.Copy(content, stored)
	})
	for version := o.Over; version != nil && err == nil; version = version.Over {
		merged.Secrets = slices.Concat(merged.Secrets, version.Secrets)
	}
	return merged, err
}

func splitReference(kind manifest.GroupKind, text string) (manifest.ID, error) {
	parts := strings.Split(text, "/")
	if len(parts) != 2 {
		return manifest.ID{}, fmt.Errorf("%q must have the form namespace/name", text)
	}
	return kind.Named(parts[0], parts[1]), nil
}

// copy carries out copyFrom (rs-copy-from).
func (rv *resolver) copy(id manifest.ID, draft *apply.Draft) error {
	reference, ok := annotation(draft, copyFrom)
	if !ok || draft.Content["apiVersion"] != "v1" {
		return nil
	}
	from, err := splitReference(id.GroupKind(), reference)
	if err != nil || !id.Is(manifest.ConfigMap) && !id.Is(manifest.Secret) {
		return err
	}
	source, err := rv.get(from, draft)
	if err != nil {
		return err
	}
	rv.anyKey[id] = source.AnyKey
	content := source.Copy()
	if id.Is(manifest.ConfigMap) {
		draft.Content["data"] = content["data"]
		for _, field := range [][]string{{"data"}, {"binaryData"}} {
			draft.Secrets = append(draft.Secrets, redact.Moved(source.Secrets, field, field)...)
		}
		if len(manifest.Strings(content, "binaryData")) > 0 {
			draft.Content["binaryData"] = content["binaryData"]
		}
		return nil
	}
	data := map[string]any{}
	maps.Copy(data, manifest.Field[map[string]any](draft.Content, "data"))
	for key, value := range source.Data() {
		data[key] = base64.StdEncoding.EncodeToString([]byte(value))
	}
	draft.Content["data"] = data
	delete(draft.Content, "stringData")
	if draft.Content["type"] == nil {
		draft.Content["type"] = cmp.Or(manifest.Field[string](content, "type"), "Opaque")
	}
	return nil
}

func (rv *resolver) convertKubeConfig(id manifest.ID, draft *apply.Draft) error {
	reference, ok := annotation(draft, kubeConfigFrom)
	if !ok || !id.Is(manifest.ConfigMap) {
		return nil
	}
	reference, key, keyed := strings.Cut(reference, ":")
	from, err := splitReference(manifest.Secret, reference)
	if err != nil {
		return err
	}
	secret, err := rv.get(from, draft)
	if err != nil {
		return err
	}
	if !keyed {
		key = "kubeconfig"
		if secret.Data()[key] == "" && secret.Data()["value"] != "" {
			key = "value"
		}
	}
	text, found := placeholder.Value(secret, key)
	if !found {
		return fmt.Errorf("%s has no key %q", from, key)
	}
	address, authority := placeholder.For(from.String(), "address"), placeholder.For(from.String(), "ca.crt")
	if !placeholder.In(text) {
		address, authority, err = firstCluster(text)
		if err != nil {
			return fmt.Errorf("the kubeconfig in %s %w", from, err)
		}
		for _, key := range []string{"address", "ca.crt"} {
			draft.Secrets = append(draft.Secrets, manifest.Mark{Path: []string{"data", key}, Shown: redact.Mask})
		}
	}
	data := map[string]any{"address": address, "ca.crt": authority}
	maps.Copy(data, manifest.Field[map[string]any](draft.Content, "data"))
	draft.Content["data"] = data
	return nil
}

// firstCluster never quotes the kubeconfig in an error.
func firstCluster(kubeConfig string) (address, authority string, err error) {
	var config struct {
		Clusters []struct {
			Cluster struct {
				Server    string `json:"server"`
				Authority []byte `json:"certificate-authority-data"`
			} `json:"cluster"`
		} `json:"clusters"`
	}
	if yaml.Unmarshal([]byte(kubeConfig), &config) != nil || len(config.Clusters) == 0 {
		return "", "", errors.New("is malformed or has no cluster")
	}
	for _, entry := range config.Clusters {
		if entry.Cluster.Server == "" || len(entry.Cluster.Authority) == 0 {
			return "", "", errors.New("has a cluster without server or certificate-authority-data")
		}
	}
	return config.Clusters[0].Cluster.Server, string(config.Clusters[0].Cluster.Authority), nil
}

// checksums carries out checksumFrom in the annotations at every depth (rs-checksum-from).
func (rv *resolver) checksums(_ manifest.ID, draft *apply.Draft) error {
	return rv.checksumsBelow(draft.Content, nil, draft)
}

func (rv *resolver) checksumsBelow(value any, path []string, draft *apply.Draft) error {
	below := func(steps ...string) []string { return slices.Concat(path, steps) }
	for i, item := range manifest.Field[[]any](value) {
		if err := rv.checksumsBelow(item, below(strconv.Itoa(i)), draft); err != nil {
			return err
		}
	}
	annotations := manifest.Field[map[string]any](value, "metadata", "annotations")
	if references := manifest.Field[string](annotations, checksumFrom); references != "" {
		sum, secret, err := rv.checksum(references, draft)
		if err != nil {
			return err
		}
		annotations[checksum] = sum
		if secret {
			mark := manifest.Mark{Path: below("metadata", "annotations", checksum), Shown: "sha256:" + redact.Mask}
			draft.Secrets = append(draft.Secrets, mark)
		}
	}
	entries := manifest.Field[map[string]any](value)
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		if err := rv.checksumsBelow(entries[key], below(key), draft); err != nil {
			return err
		}
	}
	return nil
}

// checksum also reports whether a secret value went into the sum.
func (rv *resolver) checksum(references string, draft *apply.Draft) (text string, secret bool, err error) {
	sum := sha256.New()
	for reference := range strings.SplitSeq(references, ",") {
		reference = strings.TrimSpace(reference)
		if reference == "" {
			continue
		}
		kind, rest, _ := strings.Cut(reference, "/")
		id, err := splitReference(manifest.GroupKind{Kind: kind}, rest)
		if err != nil || !id.Is(manifest.ConfigMap) && !id.Is(manifest.Secret) {
			return "", false, fmt.Errorf("%q must have the form ConfigMap/namespace/name or Secret/namespace/name",
				reference)
		}
		var source *manifest.Object
		if own := slices.IndexFunc(rv.objects, func(o *manifest.Object) bool { return o.ID == id }); own >= 0 {
			source, err = manifest.New(withTextOnly(rv.drafts[own].Content))
			secret = secret || len(rv.drafts[own].Secrets) > 0
		} else {
			source, err = rv.get(id, draft)
		}
		if err != nil {
			return "", false, err
		}
		secret = secret || len(redact.Marks(source)) > 0
		data := source.Data()
		for key, encoded := range manifest.Strings(source.Content(), "binaryData") {
			value, _ := base64.StdEncoding.DecodeString(encoded) // the API server refuses what does not decode
			data[key] = string(value)
		}
		sum.Write([]byte(reference + "\x00"))
		for _, key := range slices.Sorted(maps.Keys(data)) {
			sum.Write([]byte(key + "\x00" + data[key] + "\x00"))
		}
	}
	return fmt.Sprintf("sha256:%x", sum.Sum(nil)), secret, nil
}

// withTextOnly leaves out each map of data that holds anything but text (rs-checksum-from-null-value).
func withTextOnly(content map[string]any) map[string]any {
	content = maps.Clone(content)
	for _, field := range []string{"data", "binaryData", "stringData"} {
		if len(manifest.Strings(content, field)) < len(manifest.Field[map[string]any](content, field)) {
			delete(content, field)
		}
	}
	return content
}
