// Package pin keeps flate.lock, which fixes every moving reference of a tree to
// a commit, digest or version.
//
// [Load] reads the file, and [Lock.Pins] gives a source client its answers.
// [Lock.Apply] carries out one "flate pin" command.
package pin

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"regexp"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"flate/internal/cache"
	"flate/internal/fetch"
	"flate/internal/manifest"
	"flate/internal/manifest/yamlguard"
)

// FileName is the lock file's name, at the repository's root.
const FileName = "flate.lock"

// formatVersion rises with any change that an older flate would misread.
const formatVersion = 1

const header = "# Written by \"flate pin\". flate renders these revisions; Flux itself does not read this file.\n"

// A Lock is the content of the file. Its zero value has no pins.
type Lock struct {
	Version int     `yaml:"version"`
	Entries []Entry `yaml:"pins"`
}

// An Entry is one moving reference and its pin.
type Entry struct {
	fetch.Reference `yaml:",inline"`
	// UsedBy lists the Flux objects that follow it, as [User.String] writes them.
	UsedBy []string `yaml:"usedBy"`
	Pin    Pin      `yaml:"pin"`
	// Observed is what the reference led to when it last moved the pin. After a rollback or a hold it differs from Pin.
	Observed string `yaml:"observed"`
	Previous *Pin   `yaml:"previous,omitempty"`
	Hold     *Hold  `yaml:"hold,omitempty"`
}

// A Pin is an answer, and when it entered the lock.
type Pin struct {
	fetch.Resolution `yaml:",inline"`
	Admitted         Time `yaml:"admitted"`
}

// A Time is written as in RFC 3339, and also read as other YAML tools write it back.
type Time struct{ time.Time }

// MarshalYAML implements [yaml.Marshaler].
func (t Time) MarshalYAML() (any, error) { return t.UTC(), nil }

// UnmarshalYAML implements [yaml.Unmarshaler].
func (t *Time) UnmarshalYAML(node *yaml.Node) (err error) {
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05Z0700", "2006-01-02T15:04:05"} {
		t.Time, err = time.Parse(layout, strings.Replace(node.Value, " ", "T", 1))
		if err == nil && t.UTC().Year() > 0 && t.UTC().Year() < 9999 {
			return nil
		}
	}
	return fmt.Errorf("line %d: %.40q is not a time such as 2006-01-02T15:04:05Z", node.Line, node.Value)
}

// A Hold keeps a pin where someone has put it.
type Hold struct {
	By string `yaml:"by"`
	// Displaced is the pin that a release restores.
	Displaced Pin `yaml:"displaced"`
}

// Load reads the lock file in a repository's root. Without one the lock is empty.
func Load(root fs.FS) (*Lock, error) {
	switch info, err := fs.Lstat(root, FileName); {
	case errors.Is(err, fs.ErrNotExist):
		return &Lock{}, nil
	case err == nil && (!info.Mode().IsRegular() || info.Size() > yamlguard.MaxBytes): // A link could lead anywhere.
		return nil, fmt.Errorf("%s: it is not a regular file of at most %d MiB%s", FileName, yamlguard.MaxBytes>>20, repair)
	}
	data, err := fs.ReadFile(root, FileName)
	if err != nil {
		return nil, err
	}
	lock, err := parse(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", FileName, err)
	}
	return lock, nil
}

const repair = `; restore it from Git, or delete it and run "flate pin"`

func parse(data []byte) (*Lock, error) {
	if err := yamlguard.Check(data); err != nil {
		return nil, err
	}
	data = manifest.Text(data)
	var document yaml.Node
	if err := yaml.Unmarshal(data, &document); err != nil {
		fault := manifest.Syntax(data, err)
		return nil, fmt.Errorf("line %d: %s%s", fault.Line, fault.Message, repair)
	}
	var versioned struct{ Version int }
	if document.Decode(&versioned) == nil && versioned.Version > formatVersion {
		return nil, fmt.Errorf("it has version %d, and this flate reads version %d; upgrade flate",
			versioned.Version, formatVersion)
	}
	var lock Lock
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	decoder.KnownFields(true)
	err := decoder.Decode(&lock)
	if mismatch, ok := errors.AsType[*yaml.TypeError](err); ok {
		problem, _, _ := strings.Cut(mismatch.Errors[0], " in type ")
		err = errors.New(strings.Replace(problem, " not found", " is not known", 1))
	}
	var more *struct{}
	switch {
	case errors.Is(err, io.EOF):
		return nil, errors.New("it is empty" + repair)
	case err != nil:
		return nil, errors.New(strings.TrimPrefix(err.Error(), "yaml: ") + repair)
	case lock.Version != formatVersion:
		return nil, fmt.Errorf(`it lacks the line "version: %d"%s`, formatVersion, repair)
	}
	for err == nil && more == nil {
		err = decoder.Decode(&more)
	}
	if !errors.Is(err, io.EOF) {
		return nil, errors.New("it has more than one YAML document" + repair)
	}
	return &lock, lock.validate()
}

func (l *Lock) validate() error {
	seen := map[fetch.Reference]bool{}
	for i, e := range l.Entries {
		problem := ""
		switch {
		case !e.Pinnable() || e.URL == "" || e.Track == "":
			problem = "needs a url, a track that moves, and one of the kinds git, oci, chart, git-refs and oci-tags"
		case seen[e.Reference]:
			problem = "repeats an earlier entry"
		case !e.Pin.fits(e.Kind) || e.Previous != nil && !e.Previous.fits(e.Kind) ||
			e.Hold != nil && !e.Hold.Displaced.fits(e.Kind):
			problem = "has a pin without a whole digest"
		}
		seen[e.Reference] = true
		if problem != "" {
			return fmt.Errorf("entry %d (%q) %s%s", i+1, e.Reference, problem, repair)
		}
	}
	return nil
}

var commitDigest = regexp.MustCompile(`^sha1:[0-9a-f]{40}$`)

// fits reports whether a pin can answer a reference of that kind.
func (p Pin) fits(kind fetch.Kind) bool {
	valid := cache.ValidDigest
	if kind == fetch.KindGit || kind == fetch.KindGitRefs {
		valid = commitDigest.MatchString
	}
	if isListing(kind) {
		return p.Name+p.Digest == "" && !slices.ContainsFunc(p.Items, func(item fetch.Item) bool { return !valid(item.Digest) })
	}
	return valid(p.Digest)
}

func isListing(kind fetch.Kind) bool {
	return kind == fetch.KindGitRefs || kind == fetch.KindOCITags
}

// Bytes returns the file's text, which is the same for the same pins.
func (l *Lock) Bytes() []byte {
	sorted := Lock{formatVersion, slices.Clone(l.Entries)}
	slices.SortFunc(sorted.Entries, func(a, b Entry) int { return a.Compare(b.Reference) })
	text := bytes.NewBufferString(header)
	encoder := yaml.NewEncoder(text)
	encoder.SetIndent(2)
	_ = encoder.Encode(sorted) // Strings and times always encode.
	return text.Bytes()
}

// Pins returns the lock's answers.
func (l *Lock) Pins() fetch.Answers {
	pins := make(fetch.Answers, len(l.Entries))
	for _, e := range l.Entries {
		pins[e.Reference] = e.Pin.Resolution
	}
	return pins
}

// describe returns a resolution in a few words.
func describe(r fetch.Resolution) string {
	if r.Revision() != "" {
		return r.Revision()
	}
	var lines []byte
	for _, item := range r.Items {
		lines = fmt.Appendf(lines, "%s %s\n", item.Name, item.Digest)
	}
	return fmt.Sprintf("%d items@%s", len(r.Items), cache.Digest(lines))
}
