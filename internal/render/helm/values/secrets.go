package values

import (
	"cmp"
	"slices"
	"strconv"

	"flate/internal/manifest"
	"flate/internal/manifest/placeholder"
	"flate/internal/manifest/quickyaml"
	"flate/internal/manifest/redact"
)

func (r Reference) shown() string {
	if r.Kind == manifest.Secret.Kind && r.Text != "" && !placeholder.Is(r.Text) {
		return redact.Mask
	}
	return cmp.Or(r.Shown, r.Text)
}

// secret reports whether a part of the entry's text is masked.
func (r Reference) secret() bool { return r.shown() != r.Text }

// parse returns the values of an entry without a targetPath, and the marks of those that are secret.
func (r Reference) parse() (map[string]any, []manifest.Mark, error) {
	parsed, err := quickyaml.Unmarshal(r.Text)
	twin, _ := quickyaml.Unmarshal(redact.Decoys{}.Text(r.Text, r.shown())) // if this fails, all is secret
	if twin == nil {
		return parsed, []manifest.Mark{{Shown: redact.Mask}}, err
	}
	return parsed, redact.Compare(parsed, twin), err
}

// Twin returns in with decoys for the secret values of its entries, each of the type that it replaces.
func (in Input) Twin(decoys redact.Decoys) Input {
	in.From = slices.Clone(in.From)
	if in.Preserved != nil {
		in.Preserved = new(in.Preserved.Twin(decoys))
	}
	for i, ref := range in.From {
		if ref.secret() {
			in.From[i].Text = ref.twinText(decoys)
		}
	}
	return in
}

func (r Reference) twinText(decoys redact.Decoys) string {
	if r.TargetPath == "" {
		parsed, marks, err := r.parse()
		if err != nil {
			return r.Text // the real release fails
		}
		return manifest.ScalarText(decoys.Value(parsed, marks))
	}
	// helm --set gives these a type.
	number, err := strconv.ParseInt(r.Text, 10, 64)
	switch {
	case r.Literal:
	case r.Text == "true", r.Text == "false", r.Text == "null":
		return r.Text
	case err == nil && r.Text[0] != '0':
		return manifest.ScalarText(decoys.Value(number, []manifest.Mark{{Shown: redact.Mask}}))
	case len(r.Text) > 1 && r.Text[0] == '{' && r.Text[len(r.Text)-1] == '}':
		return "{" + decoys.Text(r.Text, redact.Mask) + "}"
	}
	return decoys.Text(r.Text, r.shown())
}

// Secrets returns the secret texts of the entries, and whether any entry is secret.
func (in Input) Secrets() (quotes redact.Quotes, found bool) {
	if in.Preserved != nil {
		quotes, found = in.Preserved.Secrets()
	}
	for _, ref := range in.From {
		if !ref.secret() {
			continue
		}
		found = true
		if parsed, marks, err := ref.parse(); err == nil && ref.TargetPath == "" {
			quotes = append(quotes, redact.InValue(parsed, marks)...)
		} else {
			quotes = append(quotes, redact.InText(ref.Text, ref.shown())...)
		}
	}
	return quotes, found
}

// Masked masks the values of leaves, by comparing them with the leaves of a twin.
func Masked(leaves, twins []Leaf) []Leaf {
	byName := make(map[string]any, len(twins))
	for _, twin := range twins {
		byName[twin.Name()] = twin.Value
	}
	for i, leaf := range leaves {
		leaves[i].Value = redact.Value(leaf.Value, redact.Compare(leaf.Value, byName[leaf.Name()]))
		if text, _ := leaf.Value.(string); leaf.Object.Is(manifest.Secret) && !placeholder.Is(text) {
			leaves[i].Value = redact.Mask // a boolean has no decoy
		}
	}
	return leaves
}
