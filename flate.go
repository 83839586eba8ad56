// Package flate renders a Flux repository without a cluster, inside your own program.
//
// Call [Open] with the directory that Flux starts from. [Workspace.Build] then
// returns what Flux would apply, [Workspace.Test] whether it would be ready,
// and [Workspace.Diff] what a change would do to a running cluster.
//
// The package reads .flate.yaml and flate.lock as the commands of the same names
// do, and no FLATE_ variable. It prints nothing, and changes nothing that is global.
package flate

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"time"

	"flate/internal/fetch"
	"flate/internal/fetch/transport"
	"flate/internal/simulate"
	"flate/internal/workspace"
	"flate/internal/workspace/config"
)

// Options outrank .flate.yaml, as the flags of the same names do. A zero field leaves the setting to the file.
type Options struct {
	// Clusters chooses some by name, if there are several below the directory.
	Clusters []string
	// KubeVersion and FluxVersion are those of the cluster, such as "1.34" and "2.9".
	KubeVersion, FluxVersion string
	// Strict closes the world: what the tree and ClusterState do not hold does not exist.
	Strict bool
	// ClusterState names files or directories with objects that exist before Flux starts.
	ClusterState []string
	// ShowSecrets leaves secret values in the results. They are masked otherwise.
	ShowSecrets bool
	// Offline makes no connection, and uses only the vendor directory and the cache.
	Offline bool
	// CacheDir holds downloads and renders. The default is flate in the user's cache directory.
	CacheDir string
}

// given returns the names of the settings that outrank the file.
func (o Options) given() (names []string) {
	for name, set := range map[string]bool{
		"cluster": o.Clusters != nil, "kube-version": o.KubeVersion != "", "flux-version": o.FluxVersion != "",
		"strict": o.Strict, "cluster-state": o.ClusterState != nil, "offline": o.Offline,
	} {
		if set {
			names = append(names, name)
		}
	}
	return names
}

// ErrIncomplete comes with a result that lacks a part of the tree, because
// a source could not be reached or flate met trouble of its own, such as a limit of time.
var ErrIncomplete = errors.New("a part of the tree could not be rendered")

// A Workspace is a directory of a repository, with the clusters at or below it.
// It is safe for concurrent use. Each call reads the files as they are then, and renders
// only what has changed since the last. So calls take turns; use several workspaces to run side by side.
type Workspace struct {
	dir     string
	options Options
	// turn holds the resident while no call is using it.
	turn chan *workspace.Resident
}

// Open returns the workspace of a directory. It fails if the directory or its .flate.yaml cannot be read.
func Open(dir string, options Options) (*Workspace, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	w := &Workspace{dir, options, make(chan *workspace.Resident, 1)}
	w.turn <- &workspace.Resident{}
	opened, err := w.open("", nil)
	if err != nil {
		return nil, err
	}
	opened.Close()
	return w, nil
}

// open reads the repository as a command does, and lets the file set some further keys.
func (w *Workspace) open(command string, kept *workspace.Resident, extra ...config.Key) (*workspace.Workspace, error) {
	o := w.options
	options := workspace.Options{
		Command: command, Given: o.given(), Extra: extra, Clusters: o.Clusters, ShowSecrets: o.ShowSecrets,
		Cluster: workspace.ClusterOptions{
			KubeVersion: o.KubeVersion, FluxVersion: o.FluxVersion, Strict: o.Strict, State: o.ClusterState,
		},
		Fetch: workspace.FetchOptions{
			CacheDir: o.CacheDir, Offline: o.Offline, Refresh: fetch.DefaultRefresh, Timeout: transport.DefaultStall,
		},
		Resident: kept, Getenv: os.Getenv, Now: time.Now,
	}
	opened, err := workspace.Open(w.dir, options)
	if err != nil {
		return nil, err
	}
	return opened, opened.File.CheckFor(options.Keys(new(string)), options.Cluster.Keys(), workspace.CommandKeys)
}

// run simulates the work tree.
func (w *Workspace) run(
	ctx context.Context, command string, task workspace.Task, selection *workspace.Selection, extra ...config.Key,
) (*workspace.Workspace, *simulate.Result, error) {
	var kept *workspace.Resident
	select {
	case kept = <-w.turn:
		defer func() { w.turn <- kept }()
	case <-ctx.Done():
		return nil, nil, context.Cause(ctx)
	}
	opened, err := w.open(command, kept, append(selection.Keys(), extra...)...)
	if err != nil {
		return nil, nil, err
	}
	defer opened.Close()
	if err := selection.Compile(); err != nil {
		return nil, nil, err
	}
	task.Selection = selection
	result, err := opened.Run(ctx, task)
	return opened, result, err
}

// incomplete returns [ErrIncomplete] if a part is missing, whatever else has failed.
func incomplete(isMissing bool) error {
	if isMissing {
		return ErrIncomplete
	}
	return nil
}
