package admission

import (
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"fmt"

	"flate/internal/manifest"
	"flate/internal/manifest/placeholder"
	"flate/internal/store"
)

// creationTime stands for the time at which the server has created an object.
const creationTime = "2000-01-01T00:00:00Z"

// Served returns an object as a client reads it at an API version: as it is [Server.Stored], with
// what the server generates. An address that it allocates is unknown. The caller owns the result.
func (s *Server) Served(r *store.Reader, o *manifest.Object, apiVersion string) map[string]any {
	as := *o
	as.APIVersion = apiVersion
	content := s.stored(s.kindOf(r, &as), o)
	identify(content, o.ID)
	switch {
	case o.Defines != nil:
		setIfEmpty(content, "status", definitionStatus(content))
	case o.ID.Is(manifest.Namespace):
		content["status"] = map[string]any{"phase": "Active"}
	case o.ID.Is(manifest.Secret):
		foldStringData(content)
	case o.ID.Is(serviceKind):
		allocateAddress(manifest.Field[map[string]any](content, "spec"), o.ID)
	}
	return content
}

// identify adds the metadata that the server generates, unless the cluster state has given it.
func identify(content map[string]any, id manifest.ID) {
	metadata := manifest.Field[map[string]any](content, "metadata")
	setIfEmpty(metadata, "uid", UID(id))
	setIfEmpty(metadata, "resourceVersion", "1")
	setIfEmpty(metadata, "creationTimestamp", creationTime)
	if !id.Is(manifest.ConfigMap) && !id.Is(manifest.Secret) {
		setIfEmpty(metadata, "generation", int64(1))
	}
}

// UID stands for the uid of an object, which cannot be predicted. It is stable, and has the form of one.
func UID(id manifest.ID) string {
	sum := sha256.Sum256([]byte(id.String()))
	return fmt.Sprintf("%x-%x-%x-%x-%x", sum[:4], sum[4:6], sum[6:8], sum[8:10], sum[10:16])
}

func setIfEmpty(fields map[string]any, key string, value any) {
	if fields != nil && (fields[key] == nil || fields[key] == "") {
		fields[key] = value
	}
}

func definitionStatus(crd map[string]any) map[string]any {
	var stored []any
	for _, version := range manifest.Field[[]any](crd, "spec", "versions") {
		if manifest.Field[bool](version, "storage") {
			stored = append(stored, manifest.Field[string](version, "name"))
		}
	}
	return map[string]any{
		"acceptedNames":  manifest.Field[map[string]any](crd, "spec", "names"),
		"storedVersions": stored,
		"conditions": []any{
			map[string]any{"type": "NamesAccepted", "status": "True", "reason": "NoConflicts"},
			map[string]any{"type": "Established", "status": "True", "reason": "InitialNamesAccepted"},
		},
	}
}

// foldStringData completes a Secret that got no defaults, since a placeholder stands where base64 belongs.
func foldStringData(content map[string]any) {
	secret, _ := manifest.New(content) // it has been an object
	data := map[string]any{}
	for key, value := range secret.Data() {
		data[key] = base64.StdEncoding.EncodeToString([]byte(value))
	}
	delete(content, "stringData")
	if len(data) > 0 {
		content["data"] = data
	}
	setIfEmpty(content, "type", "Opaque")
}

func allocateAddress(spec map[string]any, service manifest.ID) {
	if spec["type"] == "ExternalName" {
		return
	}
	address := cmp.Or(manifest.Field[string](spec, "clusterIP"), placeholder.For(service.String(), "clusterIP"))
	setIfEmpty(spec, "clusterIP", address)
	setIfEmpty(spec, "clusterIPs", []any{address})
	setIfEmpty(spec, "ipFamilies", []any{"IPv4"})
	setIfEmpty(spec, "ipFamilyPolicy", "SingleStack")
}
