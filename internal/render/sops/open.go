package sops

import (
	"crypto/aes"
	"crypto/cipher"
	"encoding/base64"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"flate/internal/manifest"
	"flate/internal/manifest/placeholder"
)

// A sealed value is one that SOPS has encrypted.
type sealed struct{ data, iv, tag, kind string }

var sealedPattern = regexp.MustCompile(`^ENC\[AES256_GCM,data:(.+),iv:(.+),tag:(.+),type:(.+)\]`)

func parseSealed(text string) (sealed, bool) {
	match := sealedPattern.FindStringSubmatch(text)
	if match == nil {
		return sealed{}, false
	}
	return sealed{match[1], match[2], match[3], match[4]}, true
}

// Length returns how many bytes text has once it is decrypted, which shows without the key.
func Length(text string) int {
	s, isSealed := parseSealed(text)
	if !isSealed {
		return len(text)
	}
	data, _ := base64.StdEncoding.DecodeString(s.data) // what does not decode has no length
	return len(data)
}

// open decrypts a value that lies below the given map keys.
func (s sealed) open(key []byte, path []string) (string, error) {
	data, err1 := base64.StdEncoding.DecodeString(s.data)
	nonce, err2 := base64.StdEncoding.DecodeString(s.iv)
	tag, err3 := base64.StdEncoding.DecodeString(s.tag)
	block, err4 := aes.NewCipher(key)
	if err := errors.Join(err1, err2, err3, err4); err != nil {
		return "", err
	}
	gcm, err := cipher.NewGCMWithNonceSize(block, len(nonce))
	if err != nil {
		return "", err
	}
	plain, err := gcm.Open(nil, nonce, append(data, tag...), []byte(strings.Join(path, ":")+":"))
	return string(plain), err
}

// typed gives a decrypted text the type that it had.
func (s sealed) typed(plain string) any {
	var value any
	var err error
	switch s.kind {
	case "int":
		value, err = strconv.ParseInt(plain, 10, 64)
	case "float":
		value, err = strconv.ParseFloat(plain, 64)
	case "bool":
		value, err = strconv.ParseBool(plain)
	case "time":
		value, err = time.Parse(time.RFC3339, plain)
	}
	if value == nil || err != nil {
		return plain
	}
	return value
}

// An opener replaces the encrypted values of one file.
type opener struct {
	metadata
	// key is the file's data key. Without one, values become placeholders of scope.
	key   []byte
	scope string
	// kind is that of the object in the current document, if it shows.
	kind string
	// onlySealed has all ciphertext opened and all else left, whatever the rule says.
	onlySealed bool
	// secrets collects what was decrypted.
	secrets []string
}

// A place is where a node lies: below which map keys, and after which comments.
type place struct{ path, comments []string }

func (p place) after(comments ...string) place {
	for line := range strings.Lines(joinLines(comments...)) {
		p.comments = append(slices.Clip(p.comments), strings.TrimSuffix(strings.TrimPrefix(line, "#"), "\n"))
	}
	return p
}

func (o *opener) documents(documents []*yaml.Node) error {
	for _, document := range documents {
		o.kind = ""
		if kind := entry(document, "kind"); kind != nil {
			o.kind = kind.Value
		}
		if err := o.node(document, place{}); err != nil {
			return fmt.Errorf("error decrypting sops tree: %w", err)
		}
	}
	return nil
}

// node leaves n in the style in which sops prints it.
func (o *opener) node(n *yaml.Node, at place) error {
	switch n.Kind {
	case yaml.MappingNode:
		return o.mapping(n, at)
	case yaml.SequenceNode:
		return o.sequence(n, at)
	case yaml.ScalarNode:
		return o.scalar(n, at)
	default:
		return nil
	}
}

func (o *opener) mapping(n *yaml.Node, at place) error {
	n.Style = 0
	o.comments(at, &n.HeadComment, &n.FootComment)
	for pair := range slices.Chunk(n.Content, 2) {
		key, value := pair[0], pair[1]
		// SOPS prints the comment beside an entry above it.
		key.HeadComment = joinLines(key.HeadComment, key.LineComment, value.LineComment)
		key.LineComment, value.LineComment = "", ""
		below := at.after(key.HeadComment)
		below.path = append(slices.Clip(at.path), key.Value)
		o.comments(at, &key.HeadComment, &key.FootComment)
		setScalar(key, scalarValue(key))
		if err := o.node(value, below); err != nil {
			return err
		}
	}
	return nil
}

// sequence turns back into comments the items that SOPS has made of them.
func (o *opener) sequence(n *yaml.Node, at place) error {
	var items []*yaml.Node
	comment := ""
	for _, item := range n.Content {
		if s, isSealed := parseSealed(item.Value); isSealed && s.kind == "comment" {
			comment = joinLines(comment, "#"+item.Value)
			continue
		}
		if err := o.node(item, at.after(item.HeadComment, item.LineComment)); err != nil {
			return err
		}
		item.HeadComment, comment = joinLines(comment, item.HeadComment), ""
		o.comments(at, &item.HeadComment, &item.LineComment, &item.FootComment)
		items = append(items, item)
	}
	o.comments(at, &comment)
	if len(items) > 0 {
		last := items[len(items)-1]
		last.FootComment = joinLines(last.FootComment, comment)
	}
	n.Style, n.Content = 0, items
	return nil
}

func (o *opener) scalar(n *yaml.Node, at place) error {
	value := scalarValue(n)
	s, isSealed := parseSealed(n.Value)
	isCovered := isSealed
	if !o.onlySealed {
		isCovered = o.covers(at.path, at.comments)
	}
	if value == nil || value == "" || !isCovered {
		setScalar(n, value)
		return nil
	}
	field := strings.Join(at.path, ".")
	if !isSealed {
		return &ClearValueError{field}
	}
	if o.key == nil {
		setScalar(n, o.standIn(s, at.path))
		return nil
	}
	plain, err := s.open(o.key, at.path)
	if err != nil {
		return fmt.Errorf("cannot decrypt %s, which was moved or edited after it was encrypted: %w", field, err)
	}
	o.secrets = append(o.secrets, plain)
	setScalar(n, s.typed(plain))
	return nil
}

// A ClearValueError is about a value in the clear where the file's own rule says that all is encrypted.
type ClearValueError struct{ Field string }

func (e *ClearValueError) Error() string {
	return "the value of " + e.Field +
		" does not match sops' data format: it is in the clear, where the file's rule wants it encrypted"
}

// standIn returns what takes the place of a value for want of a key.
func (o *opener) standIn(s sealed, path []string) any {
	// It follows the ciphertext, so that a diff sees an edit without the key.
	unknown := placeholder.For(o.scope+strings.Join(path, ":")+s.tag, path[len(path)-1])
	isSecret := o.kind == manifest.Secret.Kind
	isData := len(path) == 2 && slices.Contains([]string{"data", "stringData", "binaryData"}, path[0])
	switch {
	case !isData || !isSecret && o.kind != manifest.ConfigMap.Kind:
		return unknown
	case s.kind == "int", s.kind == "float": // the API server refuses these here, whatever their values
		return 0
	case s.kind == "bool":
		return false
	case path[0] == "binaryData", path[0] == "data" && isSecret:
		return base64.StdEncoding.EncodeToString([]byte(unknown))
	}
	return unknown
}

// comments decrypts the lines of comments. For want of a key it drops them.
func (o *opener) comments(at place, comments ...*string) {
	for _, comment := range comments {
		lines := strings.Split(*comment, "\n")
		for i, line := range lines {
			s, isSealed := parseSealed(strings.TrimPrefix(line, "#"))
			if isSealed && o.key == nil {
				lines[i] = ""
			} else if plain, err := s.open(o.key, at.path); isSealed && err == nil {
				lines[i] = "#" + plain
			}
		}
		*comment = joinLines(lines...)
	}
}

// setScalar keeps the comments of n.
func setScalar(n *yaml.Node, value any) {
	head, line, foot := n.HeadComment, n.LineComment, n.FootComment
	text, isText := value.(string)
	if isText && plainWord.MatchString(text) {
		*n = *newText(text)
	} else {
		_ = n.Encode(value) // a scalar always encodes
	}
	n.HeadComment, n.LineComment, n.FootComment = head, line, foot
}

// plainWord matches the everyday texts that need no quotes. Asking the encoder takes much longer.
var plainWord = regexp.MustCompile(`^[A-Za-z][\w./=-]{5,}$`)
