// Package workspace holds a repository with its settings, below the commands and
// the Go API. Call [Open], then [Workspace.Run].
//
// It prints nothing: what the user should be told comes from [Workspace.Notes].
package workspace

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"flate/internal/analysis/lint"
	"flate/internal/analysis/lint/reference"
	"flate/internal/apiserver/catalogue"
	"flate/internal/fetch"
	"flate/internal/files/checkout"
	"flate/internal/manifest"
	"flate/internal/render/sops"
	"flate/internal/simulate"
	"flate/internal/simulate/discovery"
	"flate/internal/workspace/config"
)

// A Workspace is a repository with its settings. It serves one caller at a time.
type Workspace struct {
	// Options are those that it was opened with, as the file has completed them.
	Options

	Checkout *checkout.Checkout
	// Dir is the path that the user named, in the checkout.
	Dir  string
	File *config.File
	// SOPSKeys are the user's own, if they were asked for.
	SOPSKeys sops.Keys

	sources fetch.Options
	// kept is the Resident of the options, or else one of its own. connected tells that it has a client for this workspace.
	kept      *Resident
	connected bool
	// saved is the work tree as it is on disk, and unsaved tells that Checkout differs.
	saved   *checkout.Checkout
	unsaved bool

	notes []string
	// said holds the notes that are not to be repeated.
	said []string
	// found is what Dir stands for in the work tree.
	found discovery.Found
	// assumed is what the last run was said to assume.
	assumed string
	// objects holds what the settings of clusters have read, by path, and inputs all their paths.
	objects map[string][]*manifest.Object
	inputs  []string
	levels  map[string]lint.Levels
	lint    lint.Options
	// catalogues holds what each value of --crds has turned out to be. It is nil for the path of CRDs.
	catalogues map[string]*catalogue.Catalogue
}

// Open finds the repository that holds dir, and completes the options from its
// .flate.yaml. An empty dir is the one that the file names, or else ".". Close the result.
func Open(dir string, options Options) (*Workspace, error) {
	w := &Workspace{Options: options, objects: map[string][]*manifest.Object{}, levels: map[string]lint.Levels{}}
	w.catalogues = map[string]*catalogue.Catalogue{}
	w.lint.References = map[string][]reference.Row{}
	var err error
	w.Checkout, err = openCheckout(cmp.Or(dir, w.From, "."))
	if err != nil {
		return nil, err
	}
	if w.Tracked {
		w.Checkout = w.Checkout.Tracked()
	}
	w.saved, w.kept = w.Checkout, cmp.Or(options.Resident, &Resident{})
	if err := w.configure(&dir); err != nil {
		return nil, err
	}
	w.Dir, err = w.Checkout.Rel(cmp.Or(dir, w.From, "."))
	if err != nil {
		return nil, err
	}
	if w.Decrypt {
		w.SOPSKeys, err = sops.UserKeys(w.Getenv)
		if err != nil {
			return nil, err
		}
	}
	w.sources, err = w.sourceOptions()
	if err != nil {
		return nil, err
	}
	return w, nil
}

// openCheckout returns the repository that holds path, or the part of it that a .flate.yaml marks as a root.
func openCheckout(path string) (*checkout.Checkout, error) {
	whole, err := checkout.Open(path)
	if err != nil {
		return nil, err
	}
	dir, err := whole.Rel(path)
	if err != nil {
		return nil, err
	}
	root, err := config.NestedRoot(whole.Root, dir)
	if err != nil || root == whole.Root {
		return whole, err
	}
	return checkout.OpenRoot(root)
}

// configure reads the file into the options, and into dir if that is empty.
func (w *Workspace) configure(dir *string) (err error) {
	w.File = &config.File{Root: w.Checkout.Root}
	if !w.NoConfig {
		w.File, err = config.Load(w.Checkout.Root, w.Config)
		if err != nil {
			return err
		}
	}
	if *dir != "" {
		w.Given = append(slices.Clip(w.Given), "path")
	}
	w.notes, err = w.File.Resolve(w.Command, w.ungiven(append(w.Keys(dir), w.Extra...)))
	if err != nil {
		return err
	}
	return w.check()
}

// Close ends the connections, and tidies the cache.
func (w *Workspace) Close() {
	if w.connected {
		w.kept.shared.Client.Close()
		w.sources.Cache.Tidy(w.Now())
	}
}

// A Task says what one run is for.
type Task struct {
	// Admit has the API server judge the objects.
	Admit bool
	// FetchSchemas gets those that judging would need from the catalogues of --crds, and fails if it cannot.
	FetchSchemas bool
	// CheckImages asks the registries whether the images exist.
	CheckImages bool
	// Assume lists the kinds whose absent objects are taken to exist.
	Assume []manifest.GroupKind
	// Base, if set, is the state of the running cluster. Review then asks what the change does to each object.
	Base   *Base
	Review bool
	// Against, if set, names a cluster to compare the others with, in place of a baseline.
	Against string
	// Selection, if set, is narrowed to what comes from the path, if that is only a part of its clusters.
	Selection *Selection
	// Progress, if set, is called from any goroutine with the units of a cluster that are settled and known.
	Progress func(cluster string, settled, known int)
}

// Run simulates the work tree. A failure of the tree is part of the result, and no error.
// The result is masked, unless the options say to show secrets.
func (w *Workspace) Run(ctx context.Context, task Task) (*simulate.Result, error) {
	w.catchUp()
	run := w.install
	if task.Against != "" {
		run = w.against
	} else if task.Base != nil {
		run = w.merge
	}
	result, err := run(ctx, task)
	if err != nil {
		return nil, err
	}
	w.kept.doubted = w.kept.doubted || result.Unreachable()
	w.noteAssumptions(result)
	w.noteUnreached(result)
	w.prepareLint(ctx, result, task)
	result = w.shown(result)
	if w.found.Applied && task.Selection != nil {
		w.notePart(result)
		task.Selection.part = comingFrom(w.Dir, result)
	}
	return result, nil
}

// shown is where every result is masked on its way out.
func (w *Workspace) shown(result *simulate.Result) *simulate.Result {
	if w.ShowSecrets {
		return result
	}
	return result.Masked()
}

// install runs the work tree on an empty cluster.
func (w *Workspace) install(ctx context.Context, task Task) (*simulate.Result, error) {
	options, err := w.runOptions(w.Checkout, w.Dir, task)
	if err != nil {
		return nil, err
	}
	return simulate.Run(ctx, w.share(), options)
}

// runOptions returns those for a directory in one state of the repository: the work tree, or a baseline.
func (w *Workspace) runOptions(state *checkout.Checkout, dir string, task Task) (simulate.Options, error) {
	entries, err := w.entries(state, dir)
	if err != nil {
		return simulate.Options{}, err
	}
	pins, err := w.pins(state)
	settings := func(entry discovery.Entry) (simulate.Settings, error) { return w.settings(entry, task) }
	return simulate.Options{
		Checkout: state, Dir: dir, Entries: entries, Pins: pins, Settings: settings,
		Memory: w.memoryOf(state), Progress: task.Progress,
	}, err
}

// Levels returns what each cluster that has run makes of warnings, by its name.
func (w *Workspace) Levels() map[string]lint.Levels { return w.levels }

// Inputs returns the files and directories that the runs have read besides the checkout.
func (w *Workspace) Inputs() []string { return w.inputs }

// Notes returns what the user should be told, and has not been since the last call.
func (w *Workspace) Notes() []string {
	notes := w.notes
	w.notes = nil
	return notes
}

func (w *Workspace) note(format string, args ...any) {
	w.notes = append(w.notes, fmt.Sprintf(format, args...))
}

// noteAssumptions says each thing once, with its clusters unless it holds for all.
func (w *Workspace) noteAssumptions(result *simulate.Result) {
	var phrases []string
	clusters := map[string][]string{}
	for _, c := range result.Clusters {
		for _, phrase := range c.Assumptions {
			if clusters[phrase] == nil {
				phrases = append(phrases, phrase)
			}
			clusters[phrase] = append(clusters[phrase], c.Name)
		}
	}
	for i, phrase := range phrases {
		if len(clusters[phrase]) < len(result.Clusters) {
			phrases[i] += " for " + strings.Join(clusters[phrase], ", ")
		}
	}
	if text := strings.Join(phrases, "; "); text != "" && text != w.assumed {
		w.note("assuming %s", text)
		w.assumed = text
	}
}
