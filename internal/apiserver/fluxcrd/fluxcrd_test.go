package fluxcrd

import (
	"fmt"
	"io/fs"
	"strings"
	"testing"

	"flate/internal/apiserver/custom"
	"flate/internal/apiserver/kinds"
	"flate/internal/apiserver/native"
	"flate/internal/facts"
	"flate/internal/manifest"
	"flate/internal/store"
)

func TestAServerAcceptsEveryDefinition(t *testing.T) {
	names, _ := fs.Glob(files, "*/*.yaml")
	generated, _ := fs.Glob(files, "*/*/*.json")
	for _, name := range append(names, generated...) {
		crd := load(name, strings.HasSuffix(name, ".yaml"))
		if crd == nil {
			t.Errorf("%s is malformed", name)
		} else if found := custom.ValidateDefinition(nil, crd.Copy(), native.Server{Minor: facts.NewestKube}); len(found) > 0 {
			t.Errorf("%s: %s", name, found[0].Message)
		}
	}
}

func TestEveryKindThatFluxServesHasASchema(t *testing.T) {
	for minor := facts.OldestFlux; minor <= facts.NewestFlux; minor++ {
		version := fmt.Sprintf("2.%d", minor)
		f, _ := facts.New(version, "")
		catalog, empty := kinds.New(f), store.New().Reader(manifest.ID{})
		for _, name := range catalog.All(empty) {
			parts := strings.Split(name, "/")
			if len(parts) != 3 {
				continue
			}
			if info, _ := catalog.Lookup(empty, parts[0]+"/"+parts[1], parts[2]); info.Provider == kinds.Flux {
				if crd := new(Set).Get(int(f.Flux.Minor()), info.Plural, parts[0]); crd == nil || custom.Load(crd, parts[1], native.Server{}) == nil {
					t.Errorf("Flux %s: no schema for %s", version, name)
				}
			}
		}
	}
}
