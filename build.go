package flate

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"flate/internal/simulate"
	"flate/internal/views/report"
	"flate/internal/views/stream"
	"flate/internal/workspace"
	"flate/internal/workspace/config"
)

// ErrFailed is wrapped by the error of [Workspace.Build] if Flux would be red.
var ErrFailed = errors.New("the tree has failures")

// A Result is what Flux would apply.
type Result struct {
	// Objects are in the order of flate build. One with two owners comes once for each.
	Objects []Object
}

// An Object is a rendered object, with where it came from. It is the caller's to change.
type Object struct {
	*unstructured.Unstructured

	// Owner is the Flux object that applies it.
	Owner ID
	// File and Line are the place to edit. File is relative to the root of the
	// repository, or to that of Source if that is set, as for a template of a fetched chart.
	File   string
	Line   int
	Source ID
	// Cluster is set if the workspace has several, and Target if the object is applied through a kubeConfig.
	Cluster, Target string
}

// An ID names an object.
type ID struct{ Group, Kind, Namespace, Name string }

// String returns "Kind namespace/name".
func (id ID) String() string {
	return id.Kind + " " + strings.TrimPrefix(id.Namespace+"/"+id.Name, "/")
}

// Build returns every object that Flux would apply. With [ErrFailed] or
// [ErrIncomplete] it still returns those that could be rendered.
func (w *Workspace) Build(ctx context.Context) (*Result, error) {
	var selection workspace.Selection
	var target string
	opened, result, err := w.run(ctx, "build", workspace.Task{}, &selection, config.TextKey("target", &target))
	if err != nil {
		return nil, err
	}
	built := &Result{}
	options := stream.Options{Keep: selection.Object, Target: target, Locate: true}
	for _, item := range stream.Items(result, options) {
		built.Objects = append(built.Objects, Object{
			Unstructured: &unstructured.Unstructured{Object: item.Object.Copy()},
			Owner:        ID(item.Owner), File: item.File, Line: item.Line, Source: ID(item.Source),
			Cluster: item.Cluster, Target: item.Target,
		})
	}
	r := report.New(result, report.Options{Levels: opened.Levels(), Lint: opened.Lint()})
	if r.Verdict() == simulate.Red {
		return built, errors.Join(fmt.Errorf("%w:\n%s", ErrFailed, r.Errors()), incomplete(r.Unreachable()))
	}
	return built, incomplete(r.Unreachable())
}
