// Package kustomize builds a directory of an artifact as kustomize-controller
// does, but in parallel, from any file system, and only when its files have
// changed. Call [Builder.Build], or [Transform] for objects that are in memory.
package kustomize

import (
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"path"
	"testing/fstest"

	"sigs.k8s.io/kustomize/api/resmap"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/yaml"

	"flate/internal/cache/memo"
	"flate/internal/diag"
	"flate/internal/manifest"
	"flate/internal/manifest/redact"
	"flate/internal/render/sops"
	"flate/internal/trouble"
)

// A Builder is safe for concurrent use. Both fields may be nil.
type Builder struct {
	Memo    *memo.Table
	Remotes Remotes
}

// A Request names a directory and says how to build it.
type Request struct {
	FS fs.FS `json:"-"`
	// Source names FS. It keeps the builds of one path in many artifacts from crowding each other out of the memo.
	Source string
	// Dir is a directory of FS.
	Dir           string
	Spec          Spec
	NoRemoteBases bool
	// Keys, if set, open the files that Flux decrypts before a build.
	Keys *sops.Keys `json:"-"`
	// Secrets marks the fields of Spec that depend on a secret value.
	Secrets []manifest.Mark
}

// An Output is the result of a build.
type Output struct {
	// Objects holds what kustomize gave, with lists flattened.
	Objects []*manifest.Object `json:"-"`
	// Warnings and Failure name files of the artifact, but not the source.
	Warnings []diag.Diagnostic
	// Failure is the last link of kustomize's chain of causes, and Message all of it, in Flux's words.
	Failure *diag.Diagnostic
	Message string
	// FetchErr is set beside Failure when a remote entry could not be fetched.
	FetchErr error `json:"-"`

	// Files were read, in this order, Dirs listed, and Absent looked for in vain.
	Files, Dirs, Absent []string `json:"-"`
	// Rendered is false for a result that was remembered.
	Rendered bool `json:"-"`
}

// A build is the state of one run of kustomize.
type build struct {
	ctx     context.Context //nolint:containedctx // kustomize's file system has no other way to pass it
	request Request
	remotes Remotes
	view    *view

	// isLarge has it run in parts if it can.
	isLarge bool
	// generated is set when the directory has no kustomization file.
	generated bool
	// mentions holds, by path, the entry that names it, and origins the repository behind each mount.
	mentions map[string]mention
	origins  map[string]remote
	// uses tells which files hold the data of a Secret or a patch.
	uses map[string]use
	// searched holds the directories in which Flux looks for files to decrypt.
	searched    map[string]bool
	failedEntry mention
	fetchErr    error
	decryptErr  error
	reads       []memo.Read
	warnings    []diag.Diagnostic

	exposure exposure
	// decrypted is set once a file has given secret values, and decoys in a twin.
	decrypted bool
	decoys    *redact.Decoys
}

func newBuild(ctx context.Context, request Request, remotes Remotes) *build {
	b := &build{
		ctx: ctx, request: request, remotes: remotes, view: newView(request.FS),
		mentions: map[string]mention{}, origins: map[string]remote{}, uses: map[string]use{},
		searched: map[string]bool{path.Join(sourceRoot, request.Dir): true},
	}
	b.view.filter = b.filter
	return b
}

// Build builds a directory, or returns the result of an earlier build that read the same.
func (builder *Builder) Build(ctx context.Context, request Request) Output {
	settings, _ := json.Marshal(request) // strings and booleans
	keys := ""
	if request.Keys != nil {
		keys = "keys " + request.Keys.Fingerprint()
	}
	answer := func(question string) string {
		if answer, ok := memo.AnswerFile(request.FS, question); ok {
			return answer
		}
		return answerRemote(ctx, builder.Remotes, question)
	}
	var out Output
	entry, rendered := builder.Memo.Do(memo.KeyOf("kustomize", string(settings), keys), answer, func() *memo.Entry {
		ctx, met := trouble.Watch(ctx)
		files, recorded := memo.Record(trouble.Files(ctx, request.FS)), request
		recorded.FS = files
		b := newBuild(ctx, recorded, builder.Remotes)
		b.isLarge = isLarge(request.FS, request.Dir) // It changes no result, so its reads are not recorded.
		out = b.run()
		data, _ := json.Marshal(out) // strings and numbers
		return &memo.Entry{
			Reads: append(files.Reads(), b.reads...), Objects: out.Objects, Data: data,
			Private:   len(request.Secrets) > 0 || b.decrypted,
			Transient: out.FetchErr != nil || ctx.Err() != nil || met.Err() != nil,
		}
	})
	if !rendered {
		out.Objects = entry.Objects
		_ = json.Unmarshal(entry.Data, &out) // it was written above
	}
	out.Files, out.Dirs, out.Absent = memo.Paths(entry.Reads)
	out.Rendered = rendered
	return out
}

func (b *build) run() Output {
	objects, err := b.objects()
	if err != nil {
		message, failure := b.explain(trouble.Note(b.ctx, err))
		return Output{Warnings: b.warnings, Failure: failure, Message: message, FetchErr: b.fetchErr}
	}
	return Output{Objects: b.trace(objects), Warnings: b.warnings}
}

func (b *build) objects() ([]*manifest.Object, error) {
	dir := path.Join(sourceRoot, b.request.Dir)
	file, top, err := b.top(dir)
	if err != nil {
		return nil, err
	}
	if b.isLarge {
		if objects, err := b.inParts(file, top, partSize); err == nil {
			return objects, nil
		}
	}
	built, err := b.kustomize(file, top)
	if err != nil {
		return nil, fmt.Errorf("kustomize build failed: %w", err)
	}
	b.view.lastRead = ""
	return b.convert(built)
}

// kustomize builds the directory of file as if top were its content.
func (b *build) kustomize(file string, top *types.Kustomization) (resmap.ResMap, error) {
	data, err := yaml.Marshal(top)
	if err != nil {
		return nil, err
	}
	b.view.made[file] = data
	return run(b.view, path.Dir(file))
}

// Transform applies the patches and images of spec to a stream of YAML documents.
func Transform(ctx context.Context, documents []byte, spec Spec) (resmap.ResMap, error) {
	const file = "objects.yaml"
	top := &types.Kustomization{
		TypeMeta:  types.TypeMeta{APIVersion: types.KustomizationVersion, Kind: types.KustomizationKind},
		Resources: []string{file},
	}
	top.Patches = spec.patches()
	for _, image := range spec.Images { // unlike a Kustomization's, those of one name are not merged
		top.Images = append(top.Images, imageOf(image))
	}
	b := newBuild(ctx, Request{FS: fstest.MapFS{file: {Data: documents}}}, nil)
	return b.kustomize(sourceRoot+"/kustomization.yaml", top)
}
