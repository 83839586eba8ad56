package pin

import (
	"slices"
	"strings"

	"flate/internal/fetch"
	"flate/internal/manifest"
)

// A User is a Flux object that follows a reference.
type User struct {
	// Cluster is the path of its cluster's entry point, from the repository's root.
	Cluster string
	ID      manifest.ID
}

func (u User) String() string { return u.ID.String() + " in " + u.Cluster }

// parseUser reads what [User.String] writes.
func parseUser(text string) User {
	object, cluster, _ := strings.Cut(text, " in ")
	kind, name, _ := strings.Cut(object, " ")
	namespace, name, _ := strings.Cut(name, "/")
	return User{cluster, manifest.ID{Kind: kind, Namespace: namespace, Name: name}}
}

// isNamed reports whether name is "NAME", "NAMESPACE/NAME", "KIND/NAME" or "KIND/NAMESPACE/NAME" of the object.
func (u User) isNamed(name string) bool {
	id := u.ID
	return slices.ContainsFunc([]string{
		id.Name, id.NamespacedName(), id.Kind + "/" + id.Name, id.Kind + "/" + id.NamespacedName(),
	},
		func(spelling string) bool { return strings.EqualFold(spelling, name) })
}

// A Use is one reference that one object resolved.
type Use struct {
	User       User
	Reference  fetch.Reference
	Resolution fetch.Resolution
	// Holder says who has fixed a reference to a commit or digest outside the lock file.
	Holder string
	// Displaces is the reference that the manifest itself follows, where the cluster holds another.
	Displaces fetch.Reference
}

// A Survey is what one run of the tree resolved.
type Survey struct {
	// Clusters holds the paths of those that ran.
	Clusters []string
	Uses     []Use
	// Failures says what could not be fetched.
	Failures []error
	// Covers reports whether the run saw all that a cluster follows. Only then are its unused pins dropped.
	Covers func(cluster string) bool
}

// A Surveyor runs the tree with some pins in force.
type Surveyor func(fetch.Answers) (*Survey, error)

// held returns the uses that someone else has fixed.
func (s *Survey) held() []Use {
	return slices.DeleteFunc(slices.Clone(s.Uses), func(use Use) bool { return use.Holder == "" })
}

// Unpinnable counts the files, buckets and API listings that were fetched. Their hosts keep no earlier state to ask for.
func (s *Survey) Unpinnable() int {
	urls := map[string]bool{}
	for _, use := range s.Uses {
		if kind := use.Reference.Kind; use.Resolution.Status == 0 &&
			(kind == fetch.KindFile || kind == fetch.KindBucket || kind == fetch.KindForge) {
			urls[use.Reference.URL] = true
		}
	}
	return len(urls)
}
