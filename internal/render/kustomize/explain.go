package kustomize

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"flate/internal/diag"
	"flate/internal/diag/suggest"
	"flate/internal/manifest"
	"flate/internal/render/sops"
)

// wrapping matches what kustomize puts in front of a cause for each directory on the way to it.
var wrapping = regexp.MustCompile(`^(?s:.*)(?:recursed (?:accumulation of|merging from) path '[^']*'|couldn't make target for path '[^']*'|kustomize build failed|accumulating (?:resources|components)): `)

// lastCause drops the wrapping of a message, and the quotes that closed it.
func lastCause(message string) string {
	cause := strings.TrimSpace(wrapping.ReplaceAllString(message, ""))
	for strings.HasSuffix(cause, `"`) && (strings.Count(cause, `"`)%2 == 1 || strings.HasSuffix(cause, `""`)) {
		cause = cause[:len(cause)-1]
	}
	return cause
}

// explain works out which file a failed build stumbled over. kustomize's errors
// are text only, so this goes by what the build last did to its file system.
func (b *build) explain(err error) (message string, cause *diag.Diagnostic) {
	message = strings.NewReplacer(sourceRoot+"/", "", sourceRoot, ".").Replace(b.mask(err.Error()))
	cause = &diag.Diagnostic{Message: lastCause(message)}
	entry, listed := b.mentions[b.view.lastMissed]
	switch {
	case b.failedEntry.file != "":
		b.point(cause, b.failedEntry)
	case listed && strings.Contains(message, entry.text):
		cause.Message, cause.Hint = entry.text+" does not exist in the source", b.hintMissing(b.view.lastMissed)
		b.point(cause, entry)
	case b.view.abort != nil:
		b.point(cause, mention{file: b.view.lastRead})
		if b.decryptErr != nil {
			cause.Hint = sops.Hint(b.decryptErr)
		}
	case !b.blameFile(cause, b.view.lastRead, message):
		b.blameAnyFile(cause, message)
	}
	return message, cause
}

// point sets the file and line of an entry, or of the local entry that leads to it if it is in a remote base.
func (b *build) point(d *diag.Diagnostic, entry mention) {
	if !strings.HasPrefix(entry.file, sourceRoot+"/") {
		return
	}
	if data, err := fs.ReadFile(b.request.FS, display(entry.file)); err == nil {
		d.File, d.Line = display(entry.file), lineOf(data, entry.text)
	}
}

func (b *build) hintMissing(name string) string {
	if mounted, dir, err := b.view.resolve(path.Dir(name)); err == nil {
		entries, _ := fs.ReadDir(mounted, dir) // no directory, no suggestion
		names := make([]string, len(entries))
		for i, e := range entries {
			names[i] = e.Name()
		}
		if hint := suggest.Hint(path.Base(name), names); hint != "" {
			return hint
		}
	}
	return "Flux sees no symbolic links, and no files that .gitignore, .sourceignore or spec.ignore exclude"
}

var yamlLine = regexp.MustCompile(`line (\d+): (.*)`)

// blameFile points at a file if it is malformed, or if the message names it.
func (b *build) blameFile(d *diag.Diagnostic, file, message string) bool {
	data, err := b.view.raw(file)
	if original, readErr := fs.ReadFile(b.request.FS, display(file)); readErr == nil {
		data, err = original, nil
	}
	if file == "" || err != nil {
		return false
	}
	entry := b.mentions[file]
	named := entry.text != "" && strings.Contains(message, "'"+entry.text+"'")
	if !named && !isKustomizationFile(file) {
		return false
	}
	line, problem := firstFault(data, named && !isKustomizationFile(file))
	unknown := unknownField.FindStringSubmatch(message)
	switch {
	case problem != "":
		d.Message = problem
		if b.generated && !strings.HasPrefix(problem, "invalid YAML") && strings.HasPrefix(entry.text, "./") &&
			!b.hasFile(entry.file) {
			d.Hint = "without a kustomization.yaml Flux takes every YAML file below spec.path for manifests; " +
				"add one that lists them, or put this file in .sourceignore"
		}
	case unknown != nil:
		line = lineOf(data, unknown[1]+":")
	case named:
		if _, after, found := strings.Cut(d.Message, "'"+entry.text+"': "); found {
			d.Message, _, _ = strings.Cut(after, "': must build at directory")
		}
	case !strings.Contains(strings.ToLower(d.Message), "kustomization"):
		return false
	}
	b.point(d, mention{file: file})
	d.Line = line
	return true
}

func (b *build) hasFile(name string) bool {
	_, err := fs.Stat(b.request.FS, display(name))
	return err == nil
}

var unknownField = regexp.MustCompile(`unknown field \\*"([^"\\]+)`)

// blameAnyFile looks for a repeated key, which kustomize meets long after it has read the file.
func (b *build) blameAnyFile(d *diag.Diagnostic, message string) {
	if !strings.Contains(message, "already defined at line") {
		return
	}
	for _, file := range slices.Sorted(maps.Keys(b.mentions)) {
		data, _ := b.view.raw(file) // a directory has no fault
		if line, problem := firstFault(data, false); strings.Contains(problem, "already defined") {
			b.point(d, mention{file: file})
			d.Line, d.Message = line, problem
			return
		}
	}
}

// firstFault returns the first thing that is wrong with a YAML file, and its line.
func firstFault(data []byte, manifests bool) (int, string) {
	for stream := yaml.NewDecoder(bytes.NewReader(data)); ; {
		var document yaml.Node
		var content any
		err := stream.Decode(&document)
		if errors.Is(err, io.EOF) {
			return 0, ""
		}
		if err != nil {
			fault := manifest.Syntax(data, err)
			return fault.Line, fault.Error()
		}
		if err := document.Decode(&content); err != nil {
			if match := yamlLine.FindStringSubmatch(err.Error()); match != nil {
				line, _ := strconv.Atoi(match[1])
				return line, "invalid YAML: " + match[2]
			}
			return 0, fmt.Sprintf("invalid YAML: %v", err)
		}
		if lacks := lacking(content); manifests && lacks != "" {
			return document.Content[0].Line, "this document is not a Kubernetes object: it has no " + lacks
		}
	}
}

func lacking(document any) string {
	content, _ := document.(map[string]any)
	kind, _ := content["kind"].(string)
	metadata, _ := content["metadata"].(map[string]any)
	switch {
	case document == nil, content != nil && len(content) == 0, strings.HasSuffix(kind, "List"):
		return ""
	case kind == "":
		return "kind"
	case metadata["name"] == nil:
		return "metadata.name"
	}
	return ""
}

// lineOf returns the first line of data that holds text outside a comment, or 0.
func lineOf(data []byte, text string) int {
	number := 0
	for line := range bytes.Lines(data) {
		number++
		if code, _, _ := bytes.Cut(line, []byte("#")); text != "" && bytes.Contains(code, []byte(text)) {
			return number
		}
	}
	return 0
}
