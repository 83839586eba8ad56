package helmrelease

import (
	"fmt"
	"slices"

	"flate/internal/diag"
	"flate/internal/manifest"
	"flate/internal/store"
)

// The actions of Helm.
const (
	install   = "install"
	upgrade   = "upgrade"
	rollback  = "rollback"
	uninstall = "uninstall"
)

// A state is how the last action on a release has ended.
type state string

const (
	deployed state = "deployed"
	// unhealthy is deployed, and still waited for.
	unhealthy   state = "unhealthy"
	failed      state = "failed"
	uninstalled state = "uninstalled"
)

// A record is what Helm stores of a release, and what helm-controller remembers of its attempts. Nothing changes one.
type record struct {
	// id has the storage namespace and the name of the release.
	id     manifest.ID
	target string
	// owner is the HelmRelease that made the attempt, at a generation, when so many commits had landed.
	owner              *manifest.Object
	generation, commit int

	// attempt is the last install or upgrade, and base what an upgrade would start from.
	attempt, base *rendered
	// revision is the number of the last action, which may be the rollback of attempt.
	revision int
	state    state
	tested   bool

	status   store.Status
	warnings []diag.Diagnostic
}

func (rec *record) String() string {
	return fmt.Sprintf("%s v%d %s", rec.owner.ID, rec.revision, rec.state)
}

var recordKind = manifest.GroupKind{Group: "helm.sh", Kind: "Release"}

// recordID returns that of the object which holds a record. Those of other clusters lie in no namespace of the hub.
func recordID(target string, release manifest.ID) manifest.ID {
	if target == "" {
		return release
	}
	return recordKind.Named("", target+"/"+release.NamespacedName())
}

// object returns the record as a child of its HelmRelease.
func (rec *record) object() *manifest.Object {
	id := recordID(rec.target, rec.id)
	o, _ := manifest.New(map[string]any{ // strings always encode
		"apiVersion": id.Group + "/v1", "kind": id.Kind, "summary": rec.String(),
		"metadata": map[string]any{"name": id.Name, "namespace": id.Namespace},
	})
	o.Role, o.Record = manifest.Internal, rec
	return o
}

func recordIn(o *manifest.Object) *record {
	if o == nil {
		return nil
	}
	rec, _ := o.Record.(*record)
	return rec
}

// ownRecord returns the record that the HelmRelease had when the round began, or nil.
func ownRecord(r *store.Reader) *record {
	children := r.Past().Children
	if i := slices.IndexFunc(children, func(o *manifest.Object) bool { return o.Record != nil }); i >= 0 {
		return recordIn(children[i])
	}
	return nil
}

// stored returns the record that Helm finds for the release, whoever has written it, or nil.
func (rel *release) stored(r *store.Reader) *record {
	id := recordID(rel.target, rel.releaseID())
	if rec := recordIn(r.Live(id)); rec != nil {
		return rec
	}
	// Of two HelmReleases with one release name, the second upgrades the first (field-two-releases-one-record).
	if rec := recordIn(r.Rival(id)); rec != nil && !rec.attempt.settings.Upgrade {
		return rec
	}
	return nil
}

func (rel *release) releaseID() manifest.ID {
	return recordKind.Named(rel.hr.GetStorageNamespace(), ReleaseName(rel.hr))
}
