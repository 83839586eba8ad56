package listing

import (
	"maps"
	"slices"
	"strings"

	"flate/internal/analysis/images"
	"flate/internal/simulate"
	"flate/internal/simulate/discovery"
)

// An Image is a container image and what runs it.
type Image struct {
	Image      string `json:"image"`
	Repository string `json:"repository"`
	Version    string `json:"version"`
	Uses       []Use  `json:"uses"`
}

// A Use is an object that names an image.
type Use struct {
	Cluster string `json:"cluster"`
	Object  string `json:"object"`
	Owner   string `json:"owner"`
}

// An ImageList is sorted by image.
type ImageList []Image

// Images returns the images of the applied objects that a filter selects, or whose owner it does.
func Images(result *simulate.Result, filter Filter) ImageList {
	uses := map[string][]Use{}
	for _, c := range result.Clusters {
		for u, o := range c.Applied() {
			found := images.Of(o)
			if len(found) == 0 || !filter.selects(o) && !filter.selects(u.Object) {
				continue
			}
			for _, image := range found {
				uses[image] = append(uses[image], Use{c.Name, o.ID.String(), u.ID.String()})
			}
		}
	}
	list := ImageList{}
	for _, image := range slices.Sorted(maps.Keys(uses)) {
		repository, version := images.Split(image)
		list = append(list, Image{image, repository, version, uses[image]})
	}
	return list
}

func (l ImageList) data() any { return l }

func (l ImageList) names() (names []string) {
	for _, image := range l {
		names = append(names, image.Image)
	}
	return names
}

func (l ImageList) rows(wide bool) [][]string {
	if !wide {
		rows := [][]string{{"IMAGE", "USED BY"}}
		for _, image := range l {
			var owners []string
			for _, use := range image.Uses {
				owners = append(owners, use.Owner)
			}
			slices.Sort(owners)
			rows = append(rows, []string{image.Image, strings.Join(slices.Compact(owners), ", ")})
		}
		return rows
	}
	rows := [][]string{{"IMAGE", "CLUSTER", "OBJECT", "OWNER"}}
	for _, image := range l {
		for _, use := range image.Uses {
			rows = append(rows, []string{image.Image, use.Cluster, use.Object, use.Owner})
		}
	}
	return rows
}

// A Cluster is an entry point.
type Cluster struct {
	Name string `json:"name"`
	Path string `json:"path"`
	// Start says how Flux starts there.
	Start string `json:"start"`

	why []string
}

// A ClusterList is in the order found. As JSON it is one line, ready for a CI job matrix.
type ClusterList []Cluster

// Clusters describes entry points.
func Clusters(entries []discovery.Entry) ClusterList {
	list := ClusterList{}
	for _, entry := range entries {
		list = append(list, Cluster{entry.Name, entry.Dir, entry.Start(), entry.Why})
	}
	return list
}

func (l ClusterList) data() any { return l }

func (l ClusterList) names() (names []string) {
	for _, c := range l {
		names = append(names, c.Name)
	}
	return names
}

func (l ClusterList) rows(wide bool) [][]string {
	rows := [][]string{{"NAME", "PATH", "START", "WHY"}}
	for _, c := range l {
		rows = append(rows, []string{c.Name, c.Path, c.Start, strings.Join(c.why, "; ")})
	}
	for i := 0; i < len(rows) && !wide; i++ {
		rows[i] = rows[i][:3]
	}
	return rows
}
