package sops

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"io"
	"path"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"flate/internal/manifest"
	"flate/internal/manifest/placeholder"
)

var (
	dotenvMark = regexp.MustCompile(`(?m)^sops_mac=ENC\[`)
	iniMark    = regexp.MustCompile(`(?m)^\[sops\]\r?$`)
	// flatKey matches the age entries in the metadata of a dotenv or INI file.
	flatKey = regexp.MustCompile(`(?s)age__list_\d+__map_enc *= *"*(-----BEGIN.*?-----END[A-Z ]*-----)`)
)

// File returns the plain form of a file that SOPS wrote, in any of its formats,
// and the values that were really decrypted. Any other file is returned as it is.
func (k Keys) File(name string, data []byte) (plain []byte, secrets []string, err error) {
	if !bytes.Contains(data, []byte(Ciphertext)) {
		return data, nil, nil
	}
	format, documents, wrapped := inspect(name, data)
	if format == "" {
		return data, nil, nil
	}
	o := &opener{key: k.dataKey(wrapped), scope: name}
	if o.key == nil {
		if plain, ok := k.byProgram(data, format); ok {
			return plain, programValues(data, plain, format), nil
		}
		if k.complete {
			return nil, nil, ErrNoKey
		}
	}
	switch format {
	case "dotenv", "ini":
		plain = o.lines(data, format == "ini")
	case "binary":
		plain = []byte(manifest.ScalarText(o.value(documents[0].Content[0].Content[1].Value, []string{"data"})))
	default:
		plain, err = o.documents(documents, format == "json")
	}
	return plain, o.secrets, errors.Join(err, o.err)
}

// inspect returns the format of a SOPS file, or "" for any other, with its
// wrapped keys and, unless it is made of lines, its documents without their metadata.
func inspect(name string, data []byte) (format string, documents []*yaml.Node, wrapped []string) {
	if dotenv, ini := dotenvMark.Match(data), iniMark.Match(data); dotenv || ini {
		for _, match := range flatKey.FindAllSubmatch(data, -1) {
			wrapped = append(wrapped, strings.ReplaceAll(string(match[1]), `\n`, "\n"))
		}
		if ini {
			return "ini", nil, wrapped
		}
		return "dotenv", nil, wrapped
	}
	for stream := yaml.NewDecoder(bytes.NewReader(data)); ; {
		var document yaml.Node
		var content map[string]any
		if err := stream.Decode(&document); errors.Is(err, io.EOF) {
			break
		} else if err != nil || document.Decode(&content) != nil || !Encrypted(content) {
			return "", nil, nil
		}
		root := document.Content[0]
		for i := 0; i < len(root.Content); i += 2 {
			if root.Content[i].Value == "sops" {
				root.Content = slices.Delete(root.Content, i, i+2)
			}
		}
		documents, wrapped = append(documents, &document), wrappedKeys(content["sops"])
	}
	switch {
	case len(documents) == 0:
		return "", nil, nil
	case !bytes.HasPrefix(bytes.TrimSpace(data), []byte("{")):
		return "yaml", documents, wrapped
	}
	if root := documents[0].Content[0]; len(root.Content) == 2 && root.Content[0].Value == "data" && path.Ext(name) != ".json" {
		return "binary", documents, wrapped
	}
	return "json", documents, wrapped
}

// programValues returns the values in what the sops program gave for a file.
func programValues(sealed, plain []byte, format string) []string {
	secrets := []string{string(plain)}
	var tree any
	if (format == "yaml" || format == "json") && yaml.Unmarshal(plain, &tree) == nil {
		return append(secrets, newValues(sealed, tree)...)
	}
	for line := range strings.Lines(string(plain)) {
		if _, value, ok := strings.Cut(line, "="); ok {
			secrets = append(secrets, strings.TrimSpace(value))
		}
	}
	return secrets
}

// lines opens a dotenv or an INI file.
func (o *opener) lines(data []byte, ini bool) []byte {
	var out strings.Builder
	var section []string
	if ini {
		section = []string{"DEFAULT"}
	}
	for line := range strings.Lines(string(data)) {
		key, value, assigns := strings.Cut(strings.TrimRight(line, "\r\n"), "=")
		name, sealed := strings.TrimSpace(key), strings.TrimSpace(value)
		if ini && strings.HasPrefix(name, "[") {
			section = []string{strings.Trim(name, "[]")}
		}
		switch {
		case ini && section[0] == "sops", !ini && strings.HasPrefix(name, "sops_"):
		case strings.Contains(line, ",type:comment]") && strings.Contains(line, Ciphertext):
			if start := strings.Index(line, Ciphertext); o.key != nil {
				out.WriteString(line[:start] + manifest.ScalarText(o.value(strings.TrimSpace(line[start:]), section)) + "\n")
			}
		case assigns && strings.HasPrefix(sealed, Ciphertext):
			plain := manifest.ScalarText(o.value(sealed, append(slices.Clip(section), name)))
			out.WriteString(key + "=" + strings.TrimSuffix(value, sealed) + strings.ReplaceAll(plain, "\n", `\n`) + "\n")
		default:
			out.WriteString(line)
		}
	}
	if ini { // the blank line that set the metadata apart
		return []byte(strings.TrimRight(out.String(), "\r\n") + "\n")
	}
	return []byte(out.String())
}

// documents opens YAML or JSON, and prints it as sops does.
func (o *opener) documents(documents []*yaml.Node, asJSON bool) ([]byte, error) {
	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	for _, document := range documents {
		o.node(document, nil, isSecret(document.Content[0]))
		if asJSON {
			err := json.Indent(&out, appendJSON(nil, document.Content[0]), "", "\t")
			return append(out.Bytes(), '\n'), err
		}
		if err := encoder.Encode(document); err != nil {
			return nil, err
		}
	}
	err := encoder.Close()
	return out.Bytes(), err
}

func isSecret(root *yaml.Node) bool {
	var header struct{ Kind string }
	return root.Decode(&header) == nil && header.Kind == manifest.Secret.Kind
}

func (o *opener) node(n *yaml.Node, path []string, secret bool) {
	o.comment(&n.HeadComment, path)
	o.comment(&n.FootComment, path)
	switch n.Kind {
	case yaml.MappingNode:
		for i := 0; i+1 < len(n.Content); i += 2 {
			o.comment(&n.Content[i].HeadComment, path)
			o.comment(&n.Content[i].FootComment, path)
			o.node(n.Content[i+1], append(path, n.Content[i].Value), secret)
		}
	case yaml.ScalarNode:
		if !strings.HasPrefix(n.Value, Ciphertext) {
			return
		}
		value := o.value(n.Value, path)
		if text, _ := value.(string); secret && len(path) == 2 && path[0] == "data" && o.key == nil && placeholder.In(text) {
			value = base64.StdEncoding.EncodeToString([]byte(text))
		}
		head, foot := n.HeadComment, n.FootComment
		_ = n.Encode(value) // a scalar always encodes
		n.HeadComment, n.FootComment = head, foot
	default:
		n.Content = slices.DeleteFunc(n.Content, func(item *yaml.Node) bool { return strings.HasSuffix(item.Value, ",type:comment]") })
		for _, item := range n.Content {
			o.node(item, path, secret)
		}
	}
}

// comment decrypts the lines of a comment, or drops it for want of a key.
func (o *opener) comment(text *string, path []string) {
	if !strings.Contains(*text, Ciphertext) {
		return
	}
	var lines []string
	for line := range strings.SplitSeq(*text, "\n") {
		if o.key != nil {
			lines = append(lines, "#"+manifest.ScalarText(o.value(strings.TrimPrefix(line, "#"), path)))
		}
	}
	*text = strings.Join(lines, "\n")
}

// appendJSON prints a node with its keys in their own order.
func appendJSON(out []byte, n *yaml.Node) []byte {
	if n.Kind != yaml.MappingNode && n.Kind != yaml.SequenceNode {
		var value any
		_ = n.Decode(&value) // what does not decode is null
		text, _ := json.Marshal(value)
		return append(out, text...)
	}
	brackets, separators := "[]", ",,"
	if n.Kind == yaml.MappingNode {
		brackets, separators = "{}", ",:"
	}
	out = append(out, brackets[0])
	for i, item := range n.Content {
		if i > 0 {
			out = append(out, separators[i%2])
		}
		out = appendJSON(out, item)
	}
	return append(out, brackets[1])
}
