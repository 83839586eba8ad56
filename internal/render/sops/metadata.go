package sops

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// metadata is what the sops section of a file says.
type metadata struct {
	// groups holds the age entries of each key group. With several, threshold of them give the data key together.
	groups    [][]string
	threshold int
	// remote tells that a key service can give the data key too.
	remote bool
	// covers reports whether the value below some keys, and after some comments, must be encrypted.
	covers func(keys, comments []string) bool
	// ofComments tells that the rule looks at the comments.
	ofComments bool
}

// takeMetadata removes the sops section from documents, and reads that of the first.
func takeMetadata(documents []*yaml.Node) (metadata, error) {
	if len(documents) == 0 || entry(documents[0], "sops") == nil {
		return metadata{}, errors.New("sops metadata not found")
	}
	fields := map[string]string{}
	flatten(entry(documents[0], "sops"), "", fields)
	for _, document := range documents {
		removeEntry(document, "sops")
	}
	m := metadata{groups: make([][]string, 1)}
	m.threshold, _ = strconv.Atoi(fields["shamir_threshold"]) // without one there is one group
	for name, value := range fields {
		m.addKey(name, value)
	}
	for _, rule := range coverageRules {
		m.ofComments = m.ofComments || rule.ofComments && fields[rule.field] != ""
	}
	var err error
	m.covers, err = coverage(fields)
	return m, err
}

// removeEntry keeps the comment above the entry, which belongs to the end of what comes before.
func removeEntry(mapping *yaml.Node, key string) {
	for i := 0; i < len(mapping.Content); i += 2 {
		if mapping.Content[i].Value != key {
			continue
		}
		before := &mapping.HeadComment
		if i > 0 {
			before = &mapping.Content[i-2].FootComment
		}
		*before = joinLines(*before, mapping.Content[i].HeadComment)
		mapping.Content = slices.Delete(mapping.Content, i, i+2)
		return
	}
}

// flatten names each value as a dotenv or an INI file does, such as "age__list_0__map_enc".
func flatten(n *yaml.Node, name string, fields map[string]string) {
	switch n.Kind {
	case yaml.MappingNode:
		for pair := range slices.Chunk(n.Content, 2) {
			flatten(pair[1], strings.TrimPrefix(name+"__map_"+pair[0].Value, "__map_"), fields)
		}
	case yaml.SequenceNode:
		for i, item := range n.Content {
			flatten(item, name+"__list_"+strconv.Itoa(i), fields)
		}
	default:
		if n.ShortTag() != "!!null" {
			fields[name] = n.Value
		}
	}
}

// wrappedKey matches the name of an encrypted data key, with its group and its sort.
var wrappedKey = regexp.MustCompile(`^(?:key_groups__list_(\d{1,3})__map_)?(\w+?)__list_\d+__map_enc$`)

func (m *metadata) addKey(name, value string) {
	match := wrappedKey.FindStringSubmatch(name)
	if match == nil {
		return
	}
	group, _ := strconv.Atoi(match[1]) // without one it is the first
	for len(m.groups) <= group {
		m.groups = append(m.groups, nil)
	}
	if match[2] == "age" {
		m.groups[group] = append(m.groups[group], strings.ReplaceAll(value, `\n`, "\n"))
	} else if match[2] != "pgp" {
		m.remote = true
	}
}

// coverageRules lists the fields that choose what is encrypted. A file may have one.
var coverageRules = []struct {
	field                        string
	isSuffix, ofComments, leaves bool
}{
	{field: "unencrypted_suffix", isSuffix: true, leaves: true},
	{field: "encrypted_suffix", isSuffix: true},
	{field: "unencrypted_regex", leaves: true},
	{field: "encrypted_regex"},
	{field: "unencrypted_comment_regex", ofComments: true, leaves: true},
	{field: "encrypted_comment_regex", ofComments: true},
}

func coverage(fields map[string]string) (func(keys, comments []string) bool, error) {
	rule, text := coverageRules[0], ""
	for _, other := range coverageRules {
		if fields[other.field] == "" {
			continue
		}
		if text != "" {
			return nil, fmt.Errorf("it has both %s and %s, and may have one", rule.field, other.field)
		}
		rule, text = other, fields[other.field]
	}
	if rule.isSuffix {
		text = regexp.QuoteMeta(cmp.Or(text, "_unencrypted")) + "$"
	}
	pattern, err := regexp.Compile(text)
	return func(keys, comments []string) bool {
		if rule.ofComments {
			keys = comments
		}
		matches := err == nil && slices.ContainsFunc(keys, pattern.MatchString) // SOPS too takes a malformed one as no match
		return matches != rule.leaves
	}, nil
}

// combine returns the secret of Shamir's scheme that shares were made of. The last byte of each is its x.
func combine(shares [][]byte) []byte {
	size := len(shares[0]) - 1
	if size < 1 || slices.ContainsFunc(shares, func(share []byte) bool { return len(share) != size+1 }) {
		return nil
	}
	secret := make([]byte, size)
	for i, share := range shares {
		weight := byte(1) // Lagrange's, at zero
		for j, other := range shares {
			if j != i {
				weight = multiply(weight, multiply(other[size], invert(other[size]^share[size])))
			}
		}
		for k := range secret {
			secret[k] ^= multiply(share[k], weight)
		}
	}
	return secret
}

// multiply works in the field of AES.
func multiply(a, b byte) (product byte) {
	for ; b != 0; b >>= 1 {
		product ^= a * (b & 1)
		a = a<<1 ^ 0x1b*(a>>7)
	}
	return product
}

func invert(a byte) byte {
	inverse := byte(1)
	for range 254 {
		inverse = multiply(inverse, a)
	}
	return inverse
}
