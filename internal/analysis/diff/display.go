package diff

import (
	"encoding/base64"
	"maps"
	"slices"
	"strings"

	"flate/internal/manifest"
	"flate/internal/manifest/redact"
)

// ChartLabels repeat a chart's version on every object, and are hidden by default.
var ChartLabels = []string{"helm.sh/chart", "chart", "app.kubernetes.io/version"}

const (
	checksumMark = "<checksum>"
	// changedMark follows a mask or a checksum behind which something has changed.
	changedMark = " (changed)"
)

// A display turns objects into what a reviewer sees: first without noise, then
// without secret values and their hashes.
type display struct {
	*comparison
	// hashes takes the hash out of the generated names that are not shown.
	hashes *strings.Replacer
	// explained holds the objects that change, and the releases whose chart, ConfigMaps or Secrets do.
	explained map[manifest.ID]bool
	// configs holds the ConfigMaps and Secrets that change, by namespace.
	configs map[string][]manifest.ID
}

func (c *comparison) newDisplay() *display {
	d := &display{comparison: c, explained: map[manifest.ID]bool{}, configs: map[string][]manifest.ID{}}
	var names []string
	for _, p := range c.pairs {
		for _, it := range []item{p.before, p.after} {
			if !it.exists() {
				continue
			}
			d.explained[it.ID] = true
			if isConfig(it.ID) {
				d.explained[it.owner.ID] = true
				d.configs[it.ID.Namespace] = append(d.configs[it.ID.Namespace], it.ID)
			}
			secret := it.ID.Is(manifest.Secret) || len(it.Secrets) > 0
			if name := it.ID.WithoutHash(); name != it.ID.Name && (p.renamed() || secret && !c.ShowSecrets) {
				names = append(names, it.ID.Name, name)
			}
		}
	}
	for before, after := range c.chartPairs() {
		d.explained[after.ID] = d.explained[after.ID] || chartOf(before) != chartOf(after)
	}
	d.hashes = strings.NewReplacer(names...)
	return d
}

// derivesChecksums reports whether those in an object follow from another change. Only a chart computes
// them. One that is written by hand is an edit, unless it stands for a ConfigMap or Secret of its pods.
func (d *display) derivesChecksums(it item) bool {
	if it.owner.ID.Is(manifest.HelmRelease) {
		return d.explained[it.owner.ID]
	}
	configs := d.configs[it.ID.Namespace]
	if len(configs) == 0 {
		return false
	}
	pods := manifest.Field[any](it.Content(), "spec", "template", "spec")
	return slices.ContainsFunc(configs, func(config manifest.ID) bool { return refersTo(pods, config) })
}

// change returns a pair as it is shown, and whether anything of it is left to show.
func (d *display) change(p pair) (change Change, visible bool) {
	it := p.latest()
	before, after := d.withoutNoise(p.before), d.withoutNoise(p.after)
	if p.both() && d.derivesChecksums(it) {
		hideChecksums(before)
		hideChecksums(after)
	}
	change = Change{Type: Changed, Owner: d.unitName(it.owner), Scope: d.scope(it.owner)}
	change.Before, change.After = d.hide(p.before, before), d.hide(p.after, after)
	change.Object = d.name(it.Object, p.before.Object)
	change.Object.Name = d.hashes.Replace(change.Object.Name)
	switch {
	case before == nil:
		change.Type, change.Edits = Added, []Edit{{Type: Added, To: change.After}}
	case after == nil:
		change.Type, change.Edits = Removed, []Edit{{Type: Removed, From: change.Before}}
	case equal(before, after) && !p.moved():
		return change, false
	default:
		markHidden(before, change.Before, after, change.After)
		change.Edits = edits(change.Before, change.After)
	}
	change.Brief = brief(change)
	if p.moved() {
		change.PreviousOwner = d.unitName(p.before.owner)
	}
	return change, true
}

// withoutNoise returns the content of an item less what only follows from other changes.
func (d *display) withoutNoise(it item) map[string]any {
	if !it.exists() {
		return nil
	}
	content, strip := it.Copy(), d.Strip
	if strip == nil && it.owner.ID.Is(manifest.HelmRelease) {
		strip = ChartLabels
	}
	if it.ID.Is(manifest.Secret) && content["stringData"] != nil && !d.ShowSecrets {
		data := map[string]any{}
		for key, value := range it.Data() {
			data[key] = base64.StdEncoding.EncodeToString([]byte(value))
		}
		content["data"] = data
		delete(content, "stringData")
	}
	eachMetadata(content, func(metadata map[string]any) {
		for _, field := range []string{"labels", "annotations"} {
			entries := manifest.Field[map[string]any](metadata, field)
			maps.DeleteFunc(entries, func(key string, _ any) bool { return slices.Contains(strip, key) })
			if len(entries) == 0 && entries != nil {
				delete(metadata, field)
			}
		}
	})
	for _, hidden := range d.Hide {
		hidden.remove(it.ID, content)
	}
	walk(content, content, "", func(_ string, leaf, _ any) any {
		if text, ok := leaf.(string); ok {
			return d.hashes.Replace(text)
		}
		return leaf
	})
	return content
}

// eachMetadata visits the metadata of an object and of the templates in it.
func eachMetadata(value any, visit func(map[string]any)) {
	switch value := value.(type) {
	case map[string]any:
		if metadata, ok := value["metadata"].(map[string]any); ok {
			visit(metadata)
		}
		for _, item := range value {
			eachMetadata(item, visit)
		}
	case []any:
		for _, item := range value {
			eachMetadata(item, visit)
		}
	}
}

// hideChecksums replaces those in labels, annotations and environment variables.
func hideChecksums(content map[string]any) {
	walk(content, content, "", func(path string, leaf, _ any) any {
		steps := strings.Split(strings.TrimSuffix(path, "\x00value"), "\x00")
		if text, ok := leaf.(string); ok && len(steps) > 2 &&
			isChecksum(steps[len(steps)-2], strings.ToLower(steps[len(steps)-1]), text) {
			return checksumMark
		}
		return leaf
	})
}

func isChecksum(field, key, value string) bool {
	const shortened, md5, sha256 = 7, 32, 64
	if len(value) < shortened || strings.Trim(value, "0123456789abcdef") != "" ||
		!slices.Contains([]string{"labels", "annotations", "env"}, field) {
		return false
	}
	return strings.Contains(key, "checksum") ||
		strings.Contains(key, "hash") && !strings.Contains(key, "commit") && len(value) >= md5 ||
		field == "annotations" && len(value) == sha256
}

// hide returns an item, which is quiet once the noise is gone, without its secret values.
// Checksums go too, since one may be that of a secret.
func (d *display) hide(it item, quiet map[string]any) map[string]any {
	if !it.exists() || d.ShowSecrets {
		return quiet
	}
	o := redact.Object(it.Object)
	hidden := d.withoutNoise(item{o, it.owner})
	if data := manifest.Field[map[string]any](hidden, "data"); o.ID.Is(manifest.Secret) {
		for key := range data {
			data[key] = redact.Mask
		}
	}
	hideChecksums(hidden)
	return hidden
}

// markHidden marks each line of shownAfter that reads as it did before only because it is masked.
func markHidden(before, shownBefore, after, shownAfter map[string]any) {
	type line struct{ path, text string }
	was, looked := map[line]bool{}, map[line]bool{}
	walk(before, shownBefore, "", func(path string, raw, shown any) any {
		if text, ok := shown.(string); ok && raw != shown {
			lines := strings.Split(text, "\n")
			for i, raw := range rawLines(raw, len(lines)) {
				was[line{path, raw}], looked[line{path, lines[i]}] = true, true
			}
		}
		return shown
	})
	walk(after, shownAfter, "", func(path string, raw, shown any) any {
		text, ok := shown.(string)
		if !ok || raw == shown {
			return shown
		}
		lines := strings.Split(text, "\n")
		for i, raw := range rawLines(raw, len(lines)) {
			masked := strings.Contains(lines[i], redact.Mask) || lines[i] == checksumMark
			if masked && looked[line{path, lines[i]}] && !was[line{path, raw}] {
				lines[i] += changedMark
			}
		}
		return strings.Join(lines, "\n")
	})
}

// rawLines returns what stands behind each of n lines that are shown. If a mask
// covers several, that is the whole text for each.
func rawLines(raw any, n int) []string {
	text := manifest.ScalarText(raw)
	if lines := strings.Split(text, "\n"); len(lines) == n {
		return lines
	}
	return slices.Repeat([]string{text}, n)
}

// walk visits the leaves that two trees of one shape share, and replaces those
// of the second. A path names the items of a list by their names, if at all.
func walk(raw, shown any, path string, visit func(path string, raw, shown any) any) any {
	switch tree := shown.(type) {
	case map[string]any:
		original, _ := raw.(map[string]any)
		for key, item := range tree {
			if value, ok := original[key]; ok {
				tree[key] = walk(value, item, path+"\x00"+key, visit)
			}
		}
	case []any:
		original, _ := raw.([]any)
		for i := range min(len(tree), len(original)) {
			tree[i] = walk(original[i], tree[i], path+"\x00"+manifest.Field[string](tree[i], "name"), visit)
		}
	default:
		return visit(path, raw, shown)
	}
	return shown
}
