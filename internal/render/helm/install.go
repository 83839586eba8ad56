package helm

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/Masterminds/semver/v3"
	v4util "helm.sh/helm/v4/pkg/chart/v2/util"

	"flate/internal/diag"
	"flate/internal/files/artifact"
	"flate/internal/render/helm/chart"
	"flate/internal/render/helm/engine"
	"flate/internal/render/helm/postrender"
	"flate/internal/render/helm/values"
	"flate/internal/trouble"
)

// An install is one render that the memo did not have.
type install struct {
	Release
	library *chart.Library
	asker   *asker

	loaded   *chart.Chart
	settings chart.Settings
	resolved *chart.Resolved

	result Result
	// transient tells that another try could end otherwise.
	transient bool
}

func (in *install) run(ctx context.Context, a *artifact.Artifact) {
	defer func() {
		if r := recover(); r != nil {
			in.result.Failure = templateFailure(trouble.Errorf("recovered from a panic in a chart: %v", r))
		}
		if failure := in.result.Failure; failure != nil {
			_ = trouble.Note(ctx, failure.cause)
		}
	}()
	for _, step := range []func() *Failure{
		in.compose,
		func() *Failure { return in.load(a) },
		in.setVersion,
		in.resolve,
		in.readCRDs,
		in.checkName,
		in.validate,
		in.checkKubeVersion,
		func() *Failure { return in.render(ctx) },
		in.checkRecord,
	} {
		in.result.Failure = step()
		if in.result.Failure != nil {
			in.result = Result{Account: in.result.Account, CRDs: in.result.CRDs, SkippedCRDs: in.result.SkippedCRDs}
			return
		}
	}
}

func (in *install) compose() *Failure {
	own, err := values.Compose(in.Values)
	if err != nil {
		return valuesFailure(err)
	}
	in.settings = in.chartSettings(own)
	return nil
}

func (in *install) load(a *artifact.Artifact) *Failure {
	var err error
	in.loaded, err = in.library.Load(a)
	if err != nil {
		return loadFailure(err)
	}
	m := in.loaded.Metadata()
	in.result.Chart = ChartInfo{Name: m.Name, Version: m.Version, Effective: m.Version, AppVersion: m.AppVersion}
	return nil
}

// setVersion ties the chart to the revision of an OCIRepository or ExternalArtifact.
func (in *install) setVersion() *Failure {
	version := in.result.Chart.Version
	if tag, err := semver.NewVersion(strings.ReplaceAll(in.Tag, "_", "+")); err == nil {
		if own, err := semver.NewVersion(version); err != nil || !own.Equal(tag) {
			return &Failure{Stage: StageVersion, Inherent: true, Diagnostic: diag.Diagnostic{
				Field:   "spec.chartRef",
				Message: fmt.Sprintf("artifact revision %s does not match chart version %s", in.Tag, version),
				Hint:    "a tag that reads as a version must be the one in Chart.yaml",
			}}
		}
	}
	if in.Build != "" {
		var err error
		in.settings.Version, err = chart.WithBuild(version, in.Build)
		if err != nil {
			cause := diag.Diagnostic{Field: "spec.chartRef", Message: err.Error()}
			return &Failure{Stage: StageVersion, Inherent: true, Diagnostic: cause}
		}
		in.result.Chart.Effective = in.settings.Version
	}
	return nil
}

func (in *install) resolve() *Failure {
	var err error
	in.resolved, err = in.loaded.Resolve(in.settings)
	if err != nil {
		message, _, _ := strings.Cut(err.Error(), ": %!t(") // Helm goes on to print the value
		return &Failure{Stage: StageCheck, Diagnostic: diag.Diagnostic{
			Field:   "spec.values",
			Message: "chart dependencies processing failed: " + message,
			Hint:    "the values under a subchart's name must be a map",
		}}
	}
	return nil
}

func (in *install) checkName() *Failure {
	if err := v4util.ValidateReleaseName(in.Name); err != nil {
		return &Failure{Stage: StageCheck, Diagnostic: diag.Diagnostic{
			Field:   "spec.releaseName",
			Message: fmt.Sprintf("release name %q: %v", in.Name, err),
			Hint:    "use lower-case letters, digits, - and .",
		}}
	}
	return nil
}

func (in *install) checkKubeVersion() *Failure {
	if wanted := in.loaded.Metadata().KubeVersion; wanted != "" && !v4util.IsCompatibleRange(wanted, in.KubeVersion) {
		hint := "choose another version of the chart; if the cluster runs another Kubernetes, give --kube-version"
		if release, _, suffixed := strings.Cut(in.KubeVersion, "-"); suffixed && v4util.IsCompatibleRange(wanted, release) {
			hint = "the vendor's suffix makes the version a pre-release, so the chart's range needs a -0"
		}
		return &Failure{Stage: StageCheck, Inherent: true, Diagnostic: diag.Diagnostic{
			File: in.result.Chart.Name + "/" + chart.MetadataFile,
			Hint: hint,
			Message: fmt.Sprintf("chart requires kubeVersion: %s which is incompatible with Kubernetes %s", wanted,
				in.KubeVersion),
		}}
	}
	return nil
}

// validate checks the values against the schemas. What the real values might
// meet does not stop the render.
func (in *install) validate() *Failure {
	if in.SkipSchema || in.Lenient {
		return nil
	}
	unreachable := false
	fetch := func(url string) ([]byte, error) {
		if in.NoRemoteSchemas {
			return nil, errors.New("external schema $ref resolution is not supported")
		}
		data, err := in.asker.Fetch(url)
		unreachable = unreachable || errors.Is(err, ErrUnreachable)
		return data, err
	}
	violations, err := in.library.Validate(in.resolved, chart.Validation{Draft7: in.Draft7, Fetch: fetch})
	switch {
	case unreachable:
		in.transient = true
		in.result.Unchecked = append(in.result.Unchecked, err.Error())
	case err != nil:
		return &Failure{Stage: StageSchema, Inherent: true, cause: err, Diagnostic: diag.Diagnostic{
			Message: err.Error(),
			Hint:    "repair the chart's schema, or set spec." + in.verb() + ".disableSchemaValidation",
		}}
	}
	incomplete := slices.ContainsFunc(in.Values.From, values.Reference.Unknown)
	violations = slices.DeleteFunc(violations, func(v chart.Violation) bool {
		v.Uncertain = v.Uncertain || incomplete && !in.isInline(v.Path)
		if v.Uncertain && !v.Unknown {
			in.result.Unchecked = append(in.result.Unchecked, v.String())
		}
		return v.Uncertain
	})
	if len(violations) == 0 {
		return nil
	}
	return schemaFailure(violations, values.Leaves(in.Values, in.resolved.Values))
}

// isInline reports whether spec.values sets the leaf at path, so that no values
// file can change it.
func (in *install) isInline(path []string) bool {
	return slices.ContainsFunc(values.Leaves(in.Values, in.settings.Values), func(l values.Leaf) bool {
		_, isTable := l.Value.(map[string]any)
		return l.Object.IsZero() && !isTable && len(l.Path) <= len(path) && slices.Equal(l.Path, path[:len(l.Path)])
	})
}

func (in *install) render(ctx context.Context) *Failure {
	server := newServer(in.asker, in.result.CRDs)
	out, err := engine.Render(ctx, in.resolved.Tree, in.engineInput(in.resolved, server))
	if err != nil {
		failure := templateFailure(err)
		failure.Unserved = server.lastMiss
		return failure
	}
	docs, err := in.readOutput(ctx, out.Files)
	if err != nil {
		return outputFailure(err)
	}
	in.result.Unmatched = postrender.Unmatched(ctx, out.Files, docs, in.PostRender)
	seeded := func(postrender.Document) bool { return false }
	if out.Seeded && !in.Lenient {
		seeded = in.findSeeded(ctx, server, out)
	}
	return in.collect(docs, seeded)
}

// readOutput does without the files that cannot be read, if the render is lenient.
func (in *install) readOutput(ctx context.Context, files map[string]string) ([]postrender.Document, error) {
	for {
		docs, err := postrender.Run(ctx, files, in.PostRender)
		broken, located := errors.AsType[*postrender.Error](err)
		if !in.Lenient || !located || files[broken.Template] == "" {
			return docs, err
		}
		delete(files, broken.Template)
	}
}

func (in *install) engineInput(resolved *chart.Resolved, server *server) engine.Input {
	identity := in.Namespace + "/" + in.Name
	if in.Revision > 1 {
		identity += "." + strconv.Itoa(in.Revision)
	}
	return engine.Input{
		Upgrade: in.Upgrade, Revision: in.Revision,
		Release: in.Name, Namespace: in.Namespace, Values: resolved.Values, Cluster: server, Lenient: in.Lenient,
		KubeVersion: in.KubeVersion, HelmVersion: in.HelmVersion, DNS: in.DNS,
		Seed: engine.Seed{Identity: identity}, Trees: &in.loaded.Trees,
	}
}

// findSeeded tells which objects hold seeded values by rendering again with
// others. It follows them through variables, includes and checksums alike.
func (in *install) findSeeded(ctx context.Context, server *server, first engine.Output) func(postrender.Document) bool {
	resolved, err := in.loaded.Resolve(in.settings)
	var second engine.Output
	if err == nil {
		input := in.engineInput(resolved, server)
		input.Seed.Alternate = true
		second, err = engine.Render(ctx, resolved.Tree, input)
	}
	if err != nil {
		return func(postrender.Document) bool { return true }
	}
	maps.DeleteFunc(second.Files, func(name, text string) bool { return first.Files[name] == text })
	return postrender.Differing(ctx, first.Files, second.Files)
}

func (in *install) verb() string {
	if in.Upgrade {
		return "upgrade"
	}
	return "install"
}
