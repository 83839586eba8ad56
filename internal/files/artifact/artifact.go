// Package artifact holds what a Flux source hands to its consumers.
package artifact

import (
	"io/fs"
	"maps"
	"path"
	"reflect"
)

// An Artifact is a read-only tree of regular files and directories, with a
// revision. It is shared between goroutines and never changed.
type Artifact struct {
	// FS holds the files that survive the source's ignore rules. For a packaged
	// chart they lie under a directory of the chart's name.
	FS fs.FS
	// Archive returns the gzipped tar file of an artifact that is stored as it
	// came, such as a packaged chart. It is nil for other artifacts.
	Archive func() ([]byte, error)
	// Revision is status.artifact.revision.
	Revision string
	// Digest identifies the content of FS within one run: equal digests mean equal files.
	Digest string
	// Immutable is set when Digest means the same files in every run, so that
	// it can key a memo. For a directory on this machine it does not.
	Immutable bool
	// Layout is Digest as it would be if files had no content.
	// It is empty unless FS has only files of the work tree, at their paths.
	Layout string
	// Checkout is set when paths in FS are those of the user's repository.
	Checkout bool
	// Part is the directory of the user's repository that FS holds, if it holds just one.
	Part string
	// Originals holds, for each file that a generator has copied from the user's repository, its path there.
	Originals map[string]string
	// Metadata is status.artifact.metadata.
	Metadata map[string]string
	// Inputs is the raw YAML that an ExternalArtifact has in status.exportedInputs.
	Inputs map[string]any
}

// Original returns the path that a file of FS has in the user's repository, or "" if it is not from there.
func (a *Artifact) Original(name string) string {
	if a.Checkout || a.Part != "" {
		return path.Join(a.Part, name)
	}
	return a.Originals[name]
}

// Equal reports whether a consumer could not tell the two apart. Either may be nil.
func (a *Artifact) Equal(other *Artifact) bool {
	if a == nil || other == nil {
		return a == other
	}
	return a.Revision == other.Revision && a.Digest == other.Digest && maps.Equal(a.Metadata, other.Metadata) &&
		reflect.DeepEqual(a.Inputs, other.Inputs)
}
