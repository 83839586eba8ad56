package helmrelease

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"strings"
	"sync"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"

	"flate/internal/apiserver/kinds"
	"flate/internal/facts"
	"flate/internal/files/artifact"
	"flate/internal/manifest"
	"flate/internal/render/helm"
	"flate/internal/render/helm/postrender"
	"flate/internal/render/kustomize"
	"flate/internal/store"
)

// helm3Defaults reports whether Helm applies on the client and waits the old way.
func (rel *release) helm3Defaults() bool {
	return !rel.Facts.Has(facts.Helm4) || rel.Facts.Helm.Gates[facts.GateHelm3Defaults]
}

// clientSide reports whether Helm applies on the client. An upgrade does as its base did, unless it is told.
func (rel *release) clientSide(p plan) bool {
	if !rel.Facts.Has(facts.Helm4) {
		return true
	}
	if p.upgrade {
		mode := rel.hr.GetUpgrade().ServerSideApply
		return mode == helmv2.ServerSideApplyDisabled || mode != helmv2.ServerSideApplyEnabled && p.base.clientSide
	}
	if chosen := rel.hr.GetInstall().ServerSideApply; chosen != nil {
		return !*chosen
	}
	return rel.helm3Defaults()
}

// options holds the settings that spec.install and spec.upgrade both have.
type options struct {
	crds                                   helmv2.CRDsPolicy
	noHooks, noSchema, noWait, noOwnership bool
}

func (rel *release) options(p plan) options {
	if u := rel.hr.GetUpgrade(); p.upgrade {
		return options{u.CRDs, u.DisableHooks, u.DisableSchemaValidation, u.DisableWait, u.DisableTakeOwnership}
	}
	i := rel.hr.GetInstall()
	return options{i.CRDs, i.DisableHooks, i.DisableSchemaValidation, i.DisableWait, i.DisableTakeOwnership}
}

func (rel *release) remediation(upgrade bool) helmv2.Remediation {
	if upgrade {
		return rel.hr.GetUpgrade().GetRemediation()
	}
	return rel.hr.GetInstall().GetRemediation()
}

// retriesOnFailure reports whether a failure is retried without end, and never remediated.
func (rel *release) retriesOnFailure(upgrade bool) bool {
	byDefault := rel.Facts.Helm.Gates["DefaultToRetryOnFailure"]
	if upgrade {
		return rel.hr.GetUpgrade().GetRetry(byDefault) != nil
	}
	return rel.hr.GetInstall().GetRetry(byDefault) != nil
}

func (rel *release) strategy() postrender.Strategy {
	switch chosen := rel.hr.Spec.PostRenderStrategy; {
	case rel.Facts.Has(facts.PostRenderStrategy) && chosen != "":
		return postrender.Strategy(chosen)
	case rel.helm3Defaults(), !rel.Facts.Has(facts.PostRenderStrategy) && rel.Facts.Has(facts.HooksSkipPostRender):
		return postrender.NoHooks
	}
	return postrender.Combined
}

// describe returns all that a render takes from the spec and the cluster's
// facts, apart from the values.
func (rel *release) describe(a *artifact.Artifact, p plan) helm.Release {
	options := rel.options(p)
	s := helm.Release{
		Upgrade: p.upgrade, Revision: p.revision,
		Name: ReleaseName(rel.hr), Namespace: rel.hr.GetReleaseNamespace(), Origin: rel.originLabels(),
		KubeVersion: "v" + rel.Facts.Kube.String(), HelmVersion: rel.Facts.HelmVersion(),
		KeepNulls: !rel.Facts.Has(facts.Helm42), AnyInCRDs: !rel.Facts.Has(facts.Helm42),
		Draft7: !rel.Facts.Has(facts.SchemaDraft2020),
		// A guess of the version fails nothing.
		NoRemoteSchemas: rel.Facts.Has(facts.NoRemoteSchemas) && !rel.Facts.FluxAssumed,
		SkipSchema:      options.noSchema, SkipCRDs: options.crds == helmv2.Skip,
		DNS:       rel.Facts.Helm.Gates[facts.GateDNSLookups],
		SkipHooks: options.noHooks, RunTests: rel.hr.GetTest().Enable,
		PostRender: postrender.Options{
			Helm3: !rel.Facts.Has(facts.Helm4), Strategy: rel.strategy(), Labels: map[string]string{}, ClusterScoped: rel.clusterScoped,
		},
	}
	for _, renderer := range rel.hr.Spec.PostRenderers {
		if k := renderer.Kustomize; k != nil {
			s.PostRender.Kustomizations = append(s.PostRender.Kustomizations, kustomize.Spec{Patches: k.Patches, Images: k.Images})
		}
	}
	if common := rel.hr.Spec.CommonMetadata; common != nil && rel.Facts.Has(facts.HelmCommonMetadata) {
		maps.Copy(s.PostRender.Labels, common.Labels)
		s.PostRender.Annotations = common.Annotations
	}
	maps.Copy(s.PostRender.Labels, s.Origin)

	id, _ := rel.chartSource()
	if colon := strings.LastIndex(a.Revision, ":"); colon >= 0 && !id.Is(manifest.HelmChart) {
		const digits = 12
		if tag, _, tagged := strings.Cut(a.Revision, "@"); tagged && id.Is(manifest.OCIRepository) {
			s.Tag = tag
		}
		if hash := a.Revision[colon+1:]; !rel.Facts.Helm.Gates[facts.GateNoDigestTracking] {
			s.Build = hash[:min(len(hash), digits)]
		}
	}
	return s
}

// clusterScoped knows Kubernetes' own kinds, which no CRD can change.
func (c *Controller) clusterScoped(apiVersion, kind string) bool {
	info, _ := c.Kinds.Lookup(emptyCluster().Reader(manifest.ID{}), apiVersion, kind)
	return info.Provider == kinds.Kubernetes && !info.Namespaced
}

var emptyCluster = sync.OnceValue(store.New)

// ReleaseName returns the name under which Helm knows a release.
func ReleaseName(hr *helmv2.HelmRelease) string {
	const longest, kept = 53, 40
	name := hr.GetReleaseName()
	if len(name) <= longest {
		return name
	}
	sum := sha256.Sum256([]byte(name))
	return fmt.Sprintf("%s-%x", name[:kept], sum[:6])
}
