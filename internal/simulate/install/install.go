// Package install reads how Flux is installed in a cluster, from the
// controllers' Deployments or a FluxInstance, and turns that into facts. Call [Read].
package install

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/Masterminds/semver/v3"

	"flate/internal/facts"
	"flate/internal/manifest"
)

// The controllers whose flags change a render.
const (
	kustomizeController = "kustomize-controller"
	helmController      = "helm-controller"
	sourceController    = "source-controller"
	sourceWatcher       = "source-watcher"
	operator            = "flux-operator"
)

// An Installation is what some objects say about Flux. The zero value says nothing.
type Installation struct {
	// From names where it was read: an object, or the controllers.
	From      string
	Namespace string
	// Version is empty if nothing tells it.
	Version string
	// Args holds the arguments of each controller that was seen.
	Args map[string][]string

	// Root and Source are the objects of a FluxInstance's spec.sync.
	Root, Source *manifest.Object
	// ShardKey and Shards are set if a FluxInstance has shards.
	ShardKey string
	Shards   []string

	// allowed holds the minor versions in a FluxInstance's range, and users the objects that only some versions serve.
	allowed []int
	users   []*manifest.Object
}

// Read looks among objects for a FluxInstance, and else for the controllers' Deployments or their manifests.
func Read(ctx context.Context, objects []*manifest.Object) Installation {
	var in Installation
	if i := slices.IndexFunc(objects, func(o *manifest.Object) bool { return o.ID.Is(manifest.FluxInstance) }); i >= 0 {
		in = readInstance(ctx, objects[i])
	}
	for _, o := range objects {
		if isController(o) && in.Args[o.ID.Name] == nil {
			in.readDeployment(o)
		}
	}
	for _, o := range objects {
		if version := manifestsVersion(o); version != "" && in.From == "" {
			in.From, in.Version = o.ID.String(), version
		}
		if datesFlux(o) {
			in.users = append(in.users, o)
		}
	}
	return in
}

// isController reports whether o is the Deployment of a controller whose flags change a render.
func isController(o *manifest.Object) bool {
	names := []string{kustomizeController, helmController, sourceController, sourceWatcher, operator}
	return o.ID.Is(manifest.Deployment) && slices.Contains(names, o.ID.Name)
}

var controllerTag = regexp.MustCompile(`:v?1\.(\d+)\.(\d+)`)

func (in *Installation) readDeployment(o *manifest.Object) {
	containers := manifest.Field[[]any](o.Content(), "spec", "template", "spec", "containers")
	if len(containers) == 0 {
		return
	}
	isManager := func(c any) bool { return manifest.Field[string](c, "name") == "manager" }
	manager := containers[max(0, slices.IndexFunc(containers, isManager))]
	args := []string{}
	for _, arg := range manifest.Field[[]any](manager, "args") {
		args = append(args, manifest.ScalarText(arg))
	}
	if in.Args == nil {
		in.Args = map[string][]string{}
	}
	in.Args[o.ID.Name] = args
	if o.ID.Name != kustomizeController || in.From != "" {
		return
	}
	in.From, in.Namespace = "its controllers", o.ID.Namespace
	if label, err := semver.NewVersion(o.Labels()["app.kubernetes.io/version"]); err == nil && label.Major() == 2 {
		in.Version = label.String()
	} else if tag := controllerTag.FindStringSubmatch(manifest.Field[string](manager, "image")); tag != nil {
		in.Version = "2." + tag[1] // Flux 2.N has kustomize-controller 1.N
	}
}

// Overrides are what the user says, which outranks the tree.
type Overrides struct {
	FluxVersion, KubeVersion string
	// Args are added to those of every controller.
	Args []string
}

// Facts returns the facts of the cluster, and a sentence for each thing that had to be assumed.
func (in Installation) Facts(user Overrides) (facts.Facts, []string, error) {
	var assumed []string
	version, isGuess := user.FluxVersion, false
	if version == "" {
		var phrase string
		version, phrase, isGuess = in.version()
		if phrase != "" {
			assumed = append(assumed, phrase)
		}
	}
	f, err := facts.New(version, user.KubeVersion)
	if err != nil {
		return f, nil, err
	}
	if f.LaterFlux != "" {
		assumed = append(assumed, fmt.Sprintf("Flux %s, the nearest that flate simulates to %s", f.FluxName(), f.LaterFlux))
	}
	if f.KubeIsLater() {
		const format = "the rules of Kubernetes 1.%d, the nearest that flate simulates to %s"
		assumed = append(assumed, fmt.Sprintf(format, f.KubeMinor(), f.Kube.Original()))
	}
	if user.KubeVersion == "" {
		assumed = append(assumed, fmt.Sprintf("Kubernetes %s (--kube-version)", f.Kube))
	}
	f.Namespace, f.KubeAssumed, f.FluxAssumed = cmp.Or(in.Namespace, f.Namespace), user.KubeVersion == "", isGuess
	parseArgs(&f.Source, in.Args[sourceController])
	controllers := map[string]*facts.Flags{
		kustomizeController: &f.Kustomize, helmController: &f.Helm, sourceWatcher: &f.Source, operator: &f.Operator,
	}
	for name, flags := range controllers {
		if in.Args[name] != nil {
			flags.Gates[facts.GateExternalArtifact] = false // on only while nothing is known
		}
		parseArgs(flags, in.Args[name])
		if name != operator {
			parseArgs(flags, user.Args)
		}
	}
	if f.Has(facts.ObjectIdentity) {
		f.Kustomize.Gates[facts.GateWorkloadIdentity] = true
	}
	if f.Kustomize.Gates[facts.GateWorkloadIdentity] {
		f.Source.Gates[facts.GateWorkloadIdentity] = true
	}
	return f, assumed, nil
}

// version returns the one to simulate, and a phrase unless the tree states just that.
func (in Installation) version() (version, phrase string, isGuess bool) {
	stated, err := semver.NewVersion(in.Version)
	if err != nil {
		version, phrase = in.guess()
		return version, phrase, true
	}
	if !stated.LessThan(semver.New(2, facts.OldestFlux, 0, "0", "")) {
		return in.Version, "", false
	}
	version = fmt.Sprintf("2.%d", facts.OldestFlux)
	const format = "Flux %s, the nearest that flate simulates to the %s of %s"
	return version, fmt.Sprintf(format, version, in.Version, in.From), false
}

// parseArgs reads the arguments that change a render, and passes over the others.
func parseArgs(flags *facts.Flags, args []string) {
	for i, arg := range args {
		name, value, joined := strings.Cut(strings.TrimLeft(arg, "-"), "=")
		on := !joined || isTrue(value)
		if !joined && i+1 < len(args) {
			value = args[i+1]
		}
		switch name {
		case "no-cross-namespace-refs":
			flags.NoCrossNamespaceRefs = on
		case "no-remote-bases":
			flags.NoRemoteBases = on
		case "default-service-account":
			flags.DefaultServiceAccount = value
		case "sops-age-secret":
			flags.SOPSAgeSecret = value
		case "custom-apply-stage-kinds":
			flags.CustomStageKinds = strings.Split(value, ",")
		case "helm-index-max-size":
			flags.MaxIndexSize, _ = strconv.ParseInt(value, 0, 64) // with anything else the controller would not start
		case "helm-chart-max-size":
			flags.MaxChartSize, _ = strconv.ParseInt(value, 0, 64)
		case "feature-gates":
			for gate := range strings.SplitSeq(value, ",") {
				gate, state, stated := strings.Cut(gate, "=")
				gate = strings.TrimSpace(gate)
				if slices.Contains(facts.Gates, gate) {
					flags.Gates[gate] = !stated || isTrue(state)
					flags.Chosen = append(flags.Chosen, gate)
				}
			}
		}
	}
}

func isTrue(text string) bool {
	on, _ := strconv.ParseBool(strings.TrimSpace(text)) // anything else is off
	return on
}
