package kustomization

import (
	"context"
	"io/fs"
	"slices"
	"strings"

	"flate/internal/manifest"
)

// Detail is the account of one Kustomization's run, as far as that got.
type Detail struct {
	Source   manifest.ID
	Revision string
	// Dir is spec.path, cleaned.
	Dir string
	// Path is Dir as it is printed.
	Path string

	// Files were read by the build, in this order, Dirs listed, and Absent looked for in vain.
	Files, Dirs, Absent []string
	// Rendered is false if the build was remembered.
	Rendered bool

	// Built holds each object as it was before decryption and substitution, by its final ID.
	Built map[manifest.ID]*manifest.Object
	// Prepared holds each object as it was to be sent, whether or not it got in.
	Prepared []*manifest.Object
	// Variables holds those that some object used, and Provided all that have a value.
	Variables, Provided map[string]Variable
	// Missing names the substituteFrom objects that do not exist, and Wanted the
	// variables that are in use and that no other entry provides.
	Missing []manifest.ID
	Wanted  []string

	// sealedKinds holds the length of the kind of each object that was left out because that is encrypted.
	sealedKinds []int
	plan        func(context.Context) []manifest.ID
}

// Summary implements [scheduler.Detail].
func (d *Detail) Summary() string { return d.Path + " at " + d.Revision }

// Plan implements [scheduler.Planner].
func (d *Detail) Plan(ctx context.Context) []manifest.ID { return d.plan(ctx) }

// A Variable is the value that substitution gave a name.
type Variable struct {
	Value string
	// Shown is Value as it may be printed.
	Shown string
	// From is the ConfigMap or Secret that has it, or the Kustomization for one
	// of spec.postBuild.substitute. It is zero for a variable that is not set.
	From manifest.ID
}

// VariablesIn returns, sorted, those of [Detail.Variables] that text refers to.
func (d *Detail) VariablesIn(text string) []string {
	var names []string
	for _, match := range reference.FindAllStringSubmatch(text, -1) {
		if _, used := d.Variables[match[1]]; used {
			names = append(names, match[1])
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// ReadsTheSame reports whether the build would find in one source what it found in another.
func (d *Detail) ReadsTheSame(one, other fs.FS) bool {
	read := func(source fs.FS, name string) string {
		data, err := fs.ReadFile(source, name)
		if err == nil {
			return "file " + string(data)
		}
		var names []string
		entries, _ := fs.ReadDir(source, name) // what is absent has none
		for _, entry := range entries {
			names = append(names, entry.Name())
		}
		return strings.Join(names, "/")
	}
	differs := func(name string) bool { return read(one, name) != read(other, name) }
	return len(d.Files) > 0 && !slices.ContainsFunc(slices.Concat(d.Files, d.Dirs, d.Absent), differs)
}
