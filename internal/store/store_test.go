package store

import (
	"slices"
	"testing"

	"flate/internal/manifest"
	"flate/internal/manifest/manifesttest"
)

var (
	me    = manifest.Kustomization.Named("default", "me")
	other = manifest.Kustomization.Named("default", "another")
)

func put(s *Store, owner manifest.ID, o *manifest.Object) []Topic {
	return s.Put(Key{ID: o.ID}, owner, o)
}

// Each read must notice the write that changes its answer, through one of its topics, and outlast one that does not.
func TestReadsNoticeWhatChangesThem(t *testing.T) {
	vars, unrelated := manifesttest.ConfigMap("vars", "a", "1"), manifesttest.Sketch(manifest.Secret.Named("default", "vars"), "type", "Opaque")
	crd := manifesttest.One(t, `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: ws.x.example}, spec: {group: x.example, names: {kind: W}}}`)
	widget := manifesttest.One(t, `{apiVersion: x.example/v1, kind: W, metadata: {name: w}}`)
	for name, c := range map[string]struct {
		read  func(*Reader)
		write func(*Store) []Topic
	}{
		"a miss":        {func(r *Reader) { r.Get(vars.ID) }, func(s *Store) []Topic { return put(s, other, vars) }},
		"existence":     {func(r *Reader) { r.Exists(vars.ID) }, func(s *Store) []Topic { return put(s, other, vars) }},
		"a list":        {func(r *Reader) { r.List(manifest.ConfigMap, nil) }, func(s *Store) []Topic { return put(s, other, vars) }},
		"definitions":   {func(r *Reader) { r.Definitions("x.example") }, func(s *Store) []Topic { return put(s, other, crd) }},
		"kinds":         {func(r *Reader) { r.Kinds("x.example") }, func(s *Store) []Topic { return put(s, other, widget) }},
		"a status":      {func(r *Reader) { r.Status(other) }, func(s *Store) []Topic { return s.SetStatus(other, Succeed("Done", "done")) }},
		"an answer":     {func(r *Reader) { Ask(r, func(r *Reader) bool { return r.Exists(vars.ID) }) }, func(s *Store) []Topic { return put(s, other, vars) }},
		"another store": {func(r *Reader) { r.In("edge").Get(vars.ID) }, func(s *Store) []Topic { return s.Put(Key{"edge", vars.ID}, other, vars) }},
	} {
		t.Run(name, func(t *testing.T) {
			s := New()
			r := s.Reader(me)
			c.read(r)
			if put(s, other, unrelated); !r.Reads().Hold() {
				t.Error("an unrelated write spoilt the read")
			}
			read := slices.Collect(r.Reads().Topics())
			if !slices.ContainsFunc(c.write(s), func(topic Topic) bool { return slices.Contains(read, topic) }) {
				t.Error("the write named no topic that was read")
			}
			if r.Reads().Hold() {
				t.Error("the read still holds")
			}
		})
	}
}

func TestAnAnswerOutlivesTheReadsBehindIt(t *testing.T) {
	s := New()
	put(s, other, manifesttest.ConfigMap("vars", "a", "1"))
	r := s.Reader(me)
	Ask(r, func(r *Reader) int { return len(r.List(manifest.ConfigMap, nil)) })
	if put(s, other, manifesttest.ConfigMap("vars", "a", "2")); !r.Reads().Hold() {
		t.Error("the count is the same, and yet its reader would run again")
	}
}

func TestReadersSeeOneVersionWhateverTheOrderOfWrites(t *testing.T) {
	promised := manifesttest.ConfigMap("vars", "from", "promise")
	promised.Role = manifest.Promised
	claims := []Claim{{me, manifesttest.ConfigMap("vars", "from", "me"), 0}, {other, manifesttest.ConfigMap("vars", "from", "another"), 0}, {manifest.ID{}, promised, 0}}
	for range claims {
		s := New()
		claims = append(claims[1:], claims[0])
		for _, c := range claims {
			put(s, c.Owner, c.Object)
		}
		if o, _ := s.Reader(me).Get(promised.ID); o.Data()["from"] != "another" {
			t.Errorf("readers see the version from %s", o.Data()["from"])
		}
		if o, _ := s.Reader(other).WithoutOwn().Get(promised.ID); o.Data()["from"] != "me" {
			t.Errorf("without its own a reader sees the version from %s", o.Data()["from"])
		}
	}
}
