package kustomize

import (
	"bytes"
	"encoding/json"
	"reflect"
	"regexp"
	"strings"

	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/yaml"

	"flate/internal/manifest"
	"flate/internal/manifest/redact"
)

// Secret values reach other objects of a build in three ways: they were
// substituted into the spec, a patch was decrypted, or a replacement or a var
// copies them out of a Secret. Only such a build has a twin.

// exposure notes what a build has read that may spread a secret.
type exposure struct {
	decryptedPatch, hasSecret, copiesData bool
	// sharedFile tells that a file of a Secret has another use too.
	sharedFile bool
	// quotes holds what kustomize's errors may repeat.
	quotes redact.Quotes
}

// dataSource matches the field that a replacement or a var reads, if that may be a Secret's data.
var dataSource = regexp.MustCompile(`(?i)fieldpath"?:\s*["']?\.?(string)?data\b`)

// note sees a file as kustomize will.
func (e *exposure) note(data []byte) {
	e.hasSecret = e.hasSecret || bytes.Contains(data, []byte("Secret")) || bytes.Contains(data, []byte("secretGenerator"))
	if bytes.Contains(data, []byte("ieldPath")) || bytes.Contains(data, []byte("ieldpath")) {
		e.copiesData = e.copiesData || dataSource.Match(data)
	}
}

// noteKustomization keeps the literals and the patches that hold a Secret's data.
func (e *exposure) noteKustomization(k *types.Kustomization) {
	for _, generator := range k.SecretGenerator {
		e.quotes = append(e.quotes, generator.LiteralSources...)
	}
	for _, patch := range k.Patches {
		if patchesSecret(patch) || strings.Contains(patch.Patch, manifest.Secret.Kind) {
			e.quotes = append(e.quotes, redact.InDocuments(patch.Patch, patchesSecret(patch))...)
		}
	}
}

func patchesSecret(patch types.Patch) bool {
	return patch.Target != nil && patch.Target.Kind == manifest.Secret.Kind
}

// dump matches what kustomize prints of a whole object, or of the bytes of a line.
var dump = regexp.MustCompile(`(?s)( in object | bytes: | from )(\{.*\}|map\[.*\]|\[[\d ]+\])`)

// mask returns a message of the build without secret values.
func (b *build) mask(message string) string {
	if b.exposure.hasSecret {
		message = dump.ReplaceAllString(message, "${1}"+redact.Mask)
	}
	spec := redact.InValue(b.request.Spec.raw(), b.request.Secrets).Distinctive()
	return append(spec, b.exposure.quotes...).Text(message)
}

// trace marks the fields of objects that depend on a secret.
func (b *build) trace(objects []*manifest.Object) []*manifest.Object {
	e, spec := b.exposure, b.request.Spec
	inSpec := len(b.request.Secrets) > 0 && !reflect.DeepEqual(b.twinSpec(redact.Decoys{}).raw(), spec.raw())
	spreads := inSpec || e.decryptedPatch || e.sharedFile && b.decrypted || e.hasSecret && e.copiesData
	if !spreads {
		return objects
	}
	return redact.Trace(objects, func(decoys redact.Decoys) []*manifest.Object {
		request := b.request
		request.Spec = b.twinSpec(decoys)
		twin := newBuild(b.ctx, request, b.remotes)
		twin.decoys = &decoys
		twin.isLarge = b.isLarge
		twins, _ := twin.objects() // without a twin all is masked
		return withHashesOf(objects, twins)
	})
}

// raw returns the spec as the raw YAML that marks refer to.
func (s Spec) raw() any {
	var raw any
	text, _ := json.Marshal(s) // strings and booleans
	_ = json.Unmarshal(text, &raw)
	return raw
}

// twinSpec leaves the components alone, since they choose what there is to build.
func (b *build) twinSpec(decoys redact.Decoys) Spec {
	var twin Spec
	spec := b.request.Spec
	text, _ := json.Marshal(decoys.Value(spec.raw(), b.request.Secrets))
	_ = json.Unmarshal(text, &twin) // decoys keep their types
	twin.Components, twin.BuildMetadata = spec.Components, spec.BuildMetadata
	return twin
}

// disguiseKustomization puts decoys in the literals and patches that give a Secret its data.
func disguiseKustomization(k *types.Kustomization, decoys redact.Decoys) {
	for _, generator := range k.SecretGenerator {
		for i, literal := range generator.LiteralSources {
			generator.LiteralSources[i] = disguiseLine(literal, decoys)
		}
	}
	for i, patch := range k.Patches {
		k.Patches[i].Patch = decoys.Documents(patch.Patch, patchesSecret(patch))
	}
	for i, patch := range k.PatchesStrategicMerge { //nolint:staticcheck // still in use
		//nolint:staticcheck // still in use
		k.PatchesStrategicMerge[i] = types.PatchStrategicMerge(decoys.Documents(string(patch), false))
	}
}

func disguiseLine(line string, decoys redact.Decoys) string {
	key, value, _ := strings.Cut(line, "=")
	return key + "=" + decoys.Text(value, redact.Mask)
}

// disguiseFile returns the twin of a file that was read as sealed, and decrypted to plain.
func disguiseFile(use use, sealed, plain []byte, decoys redact.Decoys) []byte {
	switch {
	case use.kind == secretEnv:
		var twin strings.Builder
		for line := range strings.Lines(string(plain)) {
			if strings.Contains(line, "=") {
				twin.WriteString(disguiseLine(strings.TrimRight(line, "\r\n"), decoys) + "\n")
			}
		}
		return []byte(twin.String())
	case use.kind == secretFile:
		return []byte(decoys.Text(string(plain), redact.Mask))
	case !bytes.Equal(sealed, plain):
		return disguiseDecrypted(sealed, plain, decoys)
	case use.kind == secretPatch || bytes.Contains(plain, []byte(manifest.Secret.Kind)):
		return []byte(decoys.Documents(string(plain), use.kind == secretPatch))
	}
	return plain
}

// disguiseDecrypted puts decoys in a patch wherever it had ciphertext.
func disguiseDecrypted(sealed, plain []byte, decoys redact.Decoys) []byte {
	var twin []byte
	before := redact.SplitDocuments(string(sealed))
	for i, document := range redact.SplitDocuments(string(plain)) {
		var content, encrypted map[string]any
		_ = yaml.Unmarshal([]byte(document), &content) // the real build has read both
		_ = yaml.Unmarshal([]byte(before[min(i, len(before)-1)]), &encrypted)
		printed, _ := yaml.Marshal(decoys.Value(content, redact.Decrypted(content, encrypted)))
		twin = append(append(twin, "---\n"...), printed...)
	}
	return twin
}

// withHashesOf gives twins the generated names of objects. The hash in such a name is no
// secret: masking it would hide which object a reference means, and keep it from being exported.
func withHashesOf(objects, twins []*manifest.Object) []*manifest.Object {
	const hashLength = 10
	var names []string
	for i := range min(len(objects), len(twins)) {
		id, name := objects[i].ID, twins[i].ID.Name
		stem := len(id.Name) - hashLength
		generated := (id.Is(manifest.Secret) || id.Is(manifest.ConfigMap)) && stem > 0 && id.Name[stem-1] == '-'
		if generated && name != id.Name && len(name) == len(id.Name) && name[:stem] == id.Name[:stem] {
			names = append(names, name, id.Name)
		}
	}
	if len(names) == 0 {
		return twins
	}
	replacer := strings.NewReplacer(names...)
	var renamed []*manifest.Object
	for _, twin := range twins {
		parsed, _ := manifest.Parse("", []byte(replacer.Replace(twin.JSON()))) // it is still JSON
		renamed = append(renamed, parsed...)
	}
	return renamed
}
