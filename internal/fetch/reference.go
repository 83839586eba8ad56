package fetch

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"flate/internal/cache"
	"flate/internal/fetch/transport"
)

// A Kind is the kind of thing that a [Reference] names.
type Kind string

// The kinds, with what their resolutions hold.
const (
	KindGit     Kind = "git"      // the branch or tag, and its commit
	KindOCI     Kind = "oci"      // the tag, and its manifest's digest
	KindChart   Kind = "chart"    // the version, the archive's digest and its URL; for a registry, as KindOCI
	KindGitRefs Kind = "git-refs" // the chosen branches or tags, as items
	KindOCITags Kind = "oci-tags" // the chosen tags, as items
	KindTree    Kind = "tree"     // the digest of a commit's snapshot
	KindFile    Kind = "file"     // the digest of the body
	KindForge   Kind = "forge"    // the digest of the pages of a Git host's API
	KindBucket  Kind = "bucket"   // the keys and their ETags as items, or the digest of one object
)

// A Reference is a question for a host. It holds no credentials.
type Reference struct {
	Kind Kind   `json:"kind" yaml:"kind"`
	URL  string `json:"url" yaml:"url"`
	// Chart is the chart's name, for [KindChart].
	Chart string `json:"chart,omitempty" yaml:"chart,omitempty"`
	// Track is what is followed, as "branch main" or "semver 1.x".
	Track string `json:"track,omitempty" yaml:"track,omitempty"`
}

func (r Reference) String() string {
	words := strings.Fields(fmt.Sprint(r.Kind, " ", transport.Redact(r.URL), " ", r.Chart, " ", r.Track))
	return strings.Replace(strings.Join(words, " "), "oci oci://", "oci://", 1)
}

// Compare orders references by URL first.
func (r Reference) Compare(other Reference) int {
	return cmp.Or(cmp.Compare(r.URL, other.URL), cmp.Compare(r.Kind, other.Kind), cmp.Compare(r.Chart, other.Chart),
		cmp.Compare(r.Track, other.Track))
}

// Fixed reports whether the answer can never change.
func (r Reference) Fixed() bool {
	field, _, _ := strings.Cut(r.Track, " ")
	return field == "commit" || field == "digest" || field == "etag"
}

// Pinnable reports whether the answer can change, and its host can be asked for an earlier one.
func (r Reference) Pinnable() bool {
	return !r.Fixed() && r.Track != indexTrack &&
		slices.Contains([]Kind{KindGit, KindOCI, KindChart, KindGitRefs, KindOCITags}, r.Kind)
}

// A Resolution is the answer to a [Reference].
type Resolution struct {
	Name   string `json:"name,omitempty" yaml:"name,omitempty"`
	Digest string `json:"digest,omitempty" yaml:"digest,omitempty"` // "sha1:" and a commit, or "sha256:" and a sum
	URL    string `json:"url,omitempty" yaml:"url,omitempty"`
	Items  []Item `json:"items,omitempty" yaml:"items,omitempty"`
	// Status is the HTTP status with which a host turned down a [KindFile].
	Status int `json:"status,omitempty" yaml:"-"`
	// AsUser reports that only the user's own login was accepted.
	AsUser bool `json:"-" yaml:"-"`
	// Doubtful marks content that a host may have sent by mistake. The next run asks again.
	Doubtful bool `json:"-" yaml:"-"`
}

// An Item is one entry of a listing.
type Item struct {
	Name   string `json:"name"`
	Digest string `json:"digest"`
}

// Revision returns Flux's form: "NAME@DIGEST", or the digest alone.
func (r Resolution) Revision() string {
	if r.Name == "" || r.Digest == "" {
		return r.Name + r.Digest
	}
	return r.Name + "@" + r.Digest
}

// Concealed returns the reference as it may be written to a file: with a hash
// for a URL that has a query, or in which mask finds a secret value.
func (r Reference) Concealed(mask func(string) string) Reference {
	if strings.Contains(r.URL, "?") || mask(r.URL) != r.URL {
		return r.hashed()
	}
	return r
}

func (r Reference) hashed() Reference {
	r.URL = cache.Digest([]byte(r.URL))
	return r
}

// Answers holds resolutions by their reference, which may be concealed.
type Answers map[Reference]Resolution

// Concealed returns the answers as they may be written to a file: see [Reference.Concealed].
func (a Answers) Concealed(mask func(string) string) Answers {
	concealed := make(Answers, len(a))
	for ref, resolution := range a {
		if mask(resolution.URL) != resolution.URL {
			resolution.URL = "" // The index gives it again.
		}
		concealed[ref.Concealed(mask)] = resolution
	}
	return concealed
}

func (a Answers) find(ref Reference) (Resolution, bool) {
	resolution, ok := a[ref]
	if !ok && len(a) > 0 {
		resolution, ok = a[ref.hashed()]
	}
	return resolution, ok
}

// hasChartsOf reports whether any answer is for a chart of a repository.
func (a Answers) hasChartsOf(repository Reference) bool {
	concealed := repository.hashed()
	for ref := range a {
		if ref.Kind == KindChart && (ref.URL == repository.URL || ref.URL == concealed.URL) {
			return true
		}
	}
	return false
}
