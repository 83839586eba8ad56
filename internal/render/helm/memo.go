package helm

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strconv"
	"strings"

	"flate/internal/cache/memo"
	"flate/internal/files/artifact"
	"flate/internal/manifest/placeholder"
	"flate/internal/render/helm/chart"
	"flate/internal/trouble"
)

// ErrUnreachable marks an error of [Renderer.Fetch] that says nothing about the document.
var ErrUnreachable = errors.New("unreachable")

// stored is the part of a Result that a memo entry keeps as data.
type stored struct {
	Account
	Sizes []int
}

// Render returns the objects of a release. A result that is remembered costs
// only the questions that it rests on: the chart is not even unpacked.
func (r *Renderer) Render(ctx context.Context, a *artifact.Artifact, release Release, cluster Cluster) Result {
	key, err := keyOf("helm", a, release)
	if err != nil {
		return Result{Account: Account{Failure: loadFailure(trouble.Note(ctx, err))}, Rendered: true}
	}
	asker := &asker{cluster: cluster, fetch: func(url string) ([]byte, error) { return r.Fetch(ctx, url) }}
	entry, rendered := r.Memo.Do(key, asker.answer, func() *memo.Entry {
		ctx, met := trouble.Watch(ctx)
		in := &install{Release: release, library: &r.Charts, asker: asker}
		in.run(ctx, a)
		if in.result.Failure != nil && !in.Lenient {
			in.judge(ctx, a)
		}
		entry := &memo.Entry{
			Reads: asker.reads, Private: release.Private || asker.sawSecret,
			Transient: in.transient || ctx.Err() != nil || met.Err() != nil,
		}
		data := stored{Account: in.result.Account}
		for _, group := range in.result.Groups() {
			entry.Objects, data.Sizes = append(entry.Objects, *group...), append(data.Sizes, len(*group))
		}
		entry.Data, _ = json.Marshal(data) // plain data
		return entry
	})
	var data stored
	_ = json.Unmarshal(entry.Data, &data) // written above, by this build
	result, objects := Result{Account: data.Account, Rendered: rendered}, entry.Objects
	for i, group := range result.Groups() {
		*group, objects = slices.Clip(objects[:data.Sizes[i]]), objects[data.Sizes[i]:]
	}
	return result
}

func keyOf(work string, a *artifact.Artifact, release Release) (key memo.Key, err error) {
	digest := a.Digest
	if !a.Immutable {
		files, err := chart.FromArtifact(a)
		if err != nil {
			return key, err
		}
		digest = files.Digest()
	}
	settings, _ := json.Marshal(release) // plain data
	parts := []string{work, digest, string(settings)}
	for _, ref := range release.Values.From {
		parts = append(parts, ref.Text) // JSON drops what is not UTF-8
	}
	return memo.KeyOf(parts...), nil
}

// The kinds of question that a render asks. Arguments follow, each after a NUL.
const (
	askHas    = "has"
	askAPIs   = "apis"
	askLookup = "lookup"
	askURL    = "url"
)

// An asker passes a render's questions on, and records the answers.
type asker struct {
	cluster Cluster
	fetch   func(url string) ([]byte, error)
	reads   []memo.Read
	// sawSecret and sawUnknown tell what lookups have returned.
	sawSecret, sawUnknown bool
}

func (a *asker) note(answer string, question ...string) {
	if read := (memo.Read{Question: strings.Join(question, "\x00"), Answer: answer}); !slices.Contains(a.reads, read) {
		a.reads = append(a.reads, read)
	}
}

func (a *asker) Has(api string) bool {
	has := a.cluster.Has(api)
	a.note(strconv.FormatBool(has), askHas, api)
	return has
}

func (a *asker) APIVersions() []string {
	all := a.cluster.APIVersions()
	a.note(memo.KeyOf(all...).String(), askAPIs)
	return all
}

func (a *asker) Lookup(apiVersion, kind, namespace, name string) Found {
	found := a.cluster.Lookup(apiVersion, kind, namespace, name)
	a.sawSecret = a.sawSecret || found.Secret
	a.sawUnknown = a.sawUnknown || slices.ContainsFunc(found.texts(), placeholder.In)
	a.note(foundAnswer(found), askLookup, apiVersion, kind, namespace, name)
	return found
}

func (a *asker) Fetch(url string) ([]byte, error) {
	data, err := a.fetch(url)
	a.note(documentAnswer(data, err), askURL, url)
	return data, err
}

// answer asks a recorded question again.
func (a *asker) answer(question string) string {
	switch args := strings.Split(question, "\x00"); {
	case args[0] == askHas && len(args) == 2:
		return strconv.FormatBool(a.cluster.Has(args[1]))
	case args[0] == askAPIs:
		return memo.KeyOf(a.cluster.APIVersions()...).String()
	case args[0] == askLookup && len(args) == 5:
		return foundAnswer(a.cluster.Lookup(args[1], args[2], args[3], args[4]))
	case args[0] == askURL && len(args) == 2:
		return documentAnswer(a.fetch(args[1]))
	}
	return ""
}

func foundAnswer(found Found) string { return memo.KeyOf(found.texts()...).String() }

// texts returns all of an answer as JSON.
func (f Found) texts() []string {
	head, _ := json.Marshal(f) // decoded from JSON
	texts := []string{string(head)}
	for _, o := range f.Items {
		texts = append(texts, o.JSON())
	}
	return texts
}

func documentAnswer(data []byte, err error) string {
	if err != nil {
		return "error: " + err.Error()
	}
	return memo.KeyOf(string(data)).String()
}
