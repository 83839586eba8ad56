package artifactgenerator

import (
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"flate/internal/manifest"
)

// An output is one artifact to build, with its placeholders filled in.
type output struct {
	artifactSpec
	index    int               // in spec.artifacts
	captures map[string]string // in lower case
	// metadataFile is the path of the file that describes its namespace, if any.
	metadataFile string
}

// outputs returns spec.artifacts, once for each directory that pathPattern matches if there is one.
func (g *generation) outputs() ([]output, error) {
	var outputs []output
	if g.spec.PathPattern == "" {
		for i, template := range g.spec.OutputArtifacts {
			outputs = append(outputs, output{artifactSpec: template, index: i, metadataFile: g.spec.metadataFile()})
		}
		return outputs, nil
	}
	alias, pattern, err := splitAlias(g.spec.PathPattern)
	if err != nil {
		return nil, err
	}
	tree, err := g.tree(alias)
	if err != nil {
		return nil, err
	}
	matcher, err := compilePattern(pattern)
	if err != nil {
		return nil, err
	}
	madeBy := map[manifest.ID]string{}
	err = fs.WalkDir(tree, ".", func(dir string, entry fs.DirEntry, err error) error {
		if err != nil || dir == "." || !entry.IsDir() {
			return err
		}
		if match := matcher.FindStringSubmatch(dir); match != nil {
			instances, err := g.instantiate(matcher.SubexpNames()[1:], match[1:])
			if err != nil {
				return fmt.Errorf("directory %q: %w", dir, err)
			}
			for _, instance := range instances {
				id := g.artifactID(instance.artifactSpec)
				if other, ok := madeBy[id]; ok {
					return fmt.Errorf("directories %q and %q both resolve to artifact name %q", other, dir, instance.Name)
				}
				madeBy[id] = dir
			}
			outputs = append(outputs, instances...)
		}
		if strings.Count(dir, "/") >= strings.Count(pattern, "/") { // A capture stays within a segment.
			return fs.SkipDir
		}
		return nil
	})
	return outputs, err
}

func splitAlias(reference string) (alias, rest string, err error) {
	alias, rest, ok := strings.Cut(reference, "/")
	if !ok || !strings.HasPrefix(alias, "@") {
		return "", "", fmt.Errorf("%q must have the form '@alias/path'", reference)
	}
	return alias[1:], rest, nil
}

// expand passes the text between placeholders through literal, and each placeholder's name through fill.
func expand(template string, literal func(string) string, fill func(name string) (string, error)) (string, error) {
	var out strings.Builder
	for rest := template; rest != ""; {
		text, after, opened := strings.Cut(rest, "{")
		name, after, closed := strings.Cut(after, "}")
		if strings.Contains(text, "}") || opened && !closed {
			return "", fmt.Errorf("%q has unbalanced braces", template)
		}
		out.WriteString(literal(text))
		if opened {
			value, err := fill(name)
			if err != nil {
				return "", fmt.Errorf("%q: capture variable %q %w", template, name, err)
			}
			out.WriteString(value)
		}
		rest = after
	}
	return out.String(), nil
}

func compilePattern(pattern string) (*regexp.Regexp, error) {
	seen := map[string]bool{}
	expression, err := expand(pattern, regexp.QuoteMeta, func(name string) (string, error) {
		if len(validation.IsCIdentifier(name))+len(validation.IsQualifiedName(name)) > 0 {
			return "", errors.New("must match [A-Za-z_][A-Za-z0-9_]* and be a valid label key")
		}
		if seen[name] {
			return "", errors.New("is a duplicate")
		}
		seen[name] = true
		return "(?P<" + name + ">[^/]+)", nil
	})
	if err != nil {
		return nil, err
	}
	return regexp.Compile("^" + expression + "$")
}

// instantiate fills captures into spec.artifacts: in lower case for the name, and as they are for paths.
func (g *generation) instantiate(names, values []string) ([]output, error) {
	captures := map[string]string{}
	for i, name := range names {
		captures[name] = strings.ToLower(values[i])
		if problems := validation.IsValidLabelValue(captures[name]); len(problems) > 0 {
			return nil, fmt.Errorf("captured value %q for variable %q is not a valid Kubernetes label value",
				captures[name], name)
		}
	}
	var firstErr error
	fill := func(template string, convert func(string) string) string {
		filled, err := expand(template, strings.Clone, func(name string) (string, error) {
			i := slices.Index(names, name)
			if i < 0 {
				return "", errors.New("is not defined by pathPattern")
			}
			return convert(values[i]), nil
		})
		if firstErr == nil {
			firstErr = err
		}
		return filled
	}
	var outputs []output
	for i, instance := range g.spec.OutputArtifacts {
		instance.Name, instance.Copy = fill(instance.Name, strings.ToLower), slices.Clone(instance.Copy)
		instance.Namespace = fill(instance.Namespace, strings.ToLower)
		instance.InputsFrom = fill(instance.InputsFrom, strings.Clone)
		metadataFile := fill(g.spec.metadataFile(), strings.Clone)
		for j, op := range instance.Copy {
			instance.Copy[j].From, instance.Copy[j].To = fill(op.From, strings.Clone), fill(op.To, strings.Clone)
		}
		if firstErr != nil {
			return nil, firstErr
		}
		if len(validation.IsDNS1123Subdomain(instance.Name)) > 0 {
			return nil, fmt.Errorf("rendered artifact name %q is not a valid Kubernetes object name", instance.Name)
		}
		if instance.Namespace != "" && len(validation.IsDNS1123Label(instance.Namespace)) > 0 {
			return nil, fmt.Errorf("rendered namespace %q is not a valid Kubernetes namespace", instance.Namespace)
		}
		outputs = append(outputs, output{instance, i, captures, metadataFile})
	}
	return outputs, nil
}
