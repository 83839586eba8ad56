// Package redact keeps secret values out of output: the data of Secrets, and
// whatever was carried out of one into another object or a message.
package redact

import (
	"cmp"
	"encoding/base64"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"flate/internal/manifest"
	"flate/internal/manifest/placeholder"
)

// Mask stands for a secret value.
const Mask = "**REDACTED**"

// distinctive is the length from which a value is masked wherever it occurs.
// A shorter one, such as "1" or "true", is masked only as a whole word.
const distinctive = 6

// Object returns o without its secret values. Key names and placeholders stay.
func Object(o *manifest.Object) *manifest.Object {
	if !o.ID.Is(manifest.Secret) && len(o.Secrets) == 0 {
		return o
	}
	// Masks are strings, so the content still encodes.
	masked, _ := o.Edit(func(content map[string]any) {
		if len(o.Secrets) > 0 {
			values := For(o.Secrets)
			for key, value := range content {
				if key != "apiVersion" && key != "kind" {
					content[key] = values.Tree(value)
				}
			}
		}
		if o.ID.Is(manifest.Secret) {
			maskSecret(content)
		}
	})
	return masked
}

func maskSecret(content map[string]any) {
	for field, mask := range map[string]string{"data": base64.StdEncoding.EncodeToString([]byte(Mask)), "stringData": Mask} {
		entries, isMap := content[field].(map[string]any)
		if !isMap && content[field] != nil {
			content[field] = Mask
		}
		for key, value := range entries {
			text := manifest.ScalarText(value)
			if plain, err := base64.StdEncoding.DecodeString(text); err == nil && field == "data" {
				text = string(plain)
			}
			if !placeholder.Is(text) {
				entries[key] = mask
			}
		}
	}
	const lastApplied = "kubectl.kubernetes.io/last-applied-configuration"
	if annotations := manifest.Field[map[string]any](content, "metadata", "annotations"); annotations[lastApplied] != nil {
		annotations[lastApplied] = Mask
	}
}

// Values masks a set of secret values, in the spellings that output gives them.
type Values struct{ forms []string }

// For returns the Values of secrets.
func For(secrets []string) Values {
	var forms []string
	for _, secret := range secrets {
		if trimmed := strings.TrimSpace(secret); trimmed != "" && !placeholder.Is(secret) {
			quoted := strconv.Quote(trimmed)
			forms = append(forms, trimmed, quoted[1:len(quoted)-1])
			if len(secret) >= distinctive {
				forms = append(forms, base64.StdEncoding.EncodeToString([]byte(secret)))
			}
		}
	}
	// The longest go first, so that a value which holds another is masked whole.
	slices.SortFunc(forms, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	return Values{slices.Compact(forms)}
}

// Text returns text without the values.
func (v Values) Text(text string) string {
	for _, form := range v.forms {
		if len(form) >= distinctive {
			text = strings.ReplaceAll(text, form, Mask)
		} else {
			text = replaceWord(text, form)
		}
	}
	return text
}

func replaceWord(text, word string) string {
	var out strings.Builder
	done := 0
	for from := 0; ; {
		i := strings.Index(text[from:], word)
		if i < 0 {
			return out.String() + text[done:]
		}
		start, end := from+i, from+i+len(word)
		if from = start + 1; (start == 0 || !inWord(text[start-1])) && (end == len(text) || !inWord(text[end])) {
			out.WriteString(text[done:start] + Mask)
			done, from = end, end
		}
	}
}

func inWord(c byte) bool { return c >= '0' && c <= '9' || c|0x20 >= 'a' && c|0x20 <= 'z' }

// Tree returns a copy of raw YAML without the values. Keys are masked only if
// they hold a distinctive one, and stay distinct.
func (v Values) Tree(value any) any {
	switch typed := value.(type) {
	case nil:
		return nil
	case map[string]any:
		masked := make(map[string]any, len(typed))
		for _, key := range slices.Sorted(maps.Keys(typed)) {
			name := v.Distinctive().Text(key)
			for _, taken := masked[name]; taken; _, taken = masked[name] {
				name += "*"
			}
			masked[name] = v.Tree(typed[key])
		}
		return masked
	case []any:
		masked := make([]any, len(typed))
		for i, item := range typed {
			masked[i] = v.Tree(item)
		}
		return masked
	}
	if text := manifest.ScalarText(value); v.Text(text) != text {
		return v.Text(text)
	}
	return value
}

// Distinctive returns those of the values that are too long to occur by chance.
func (v Values) Distinctive() Values {
	short := slices.IndexFunc(v.forms, func(form string) bool { return len(form) < distinctive })
	if short < 0 {
		return v
	}
	return Values{v.forms[:short]}
}

// Writer returns a writer that masks the distinctive values in each write. It
// is the last guard for reports, in which a name may hold a secret value.
func (v Values) Writer(w io.Writer) io.Writer {
	if len(v.forms) == 0 {
		return w
	}
	return writer{v.Distinctive(), w}
}

type writer struct {
	values Values
	to     io.Writer
}

func (w writer) Write(p []byte) (int, error) {
	_, err := io.WriteString(w.to, w.values.Text(string(p)))
	return len(p), err
}
