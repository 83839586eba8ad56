package sops

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"flate/internal/manifest"
)

// RulesFile is the name of the file that says whom sops encrypts for.
const RulesFile = ".sops.yaml"

// Rules are the creation rules of one [RulesFile]. The zero value has none.
type Rules struct {
	file  string
	rules []rule
}

type rule struct {
	PathRegex string        `yaml:"path_regex"`
	Age       recipientList `yaml:"age"`
	KeyGroups []struct {
		Age recipientList `yaml:"age"`
	} `yaml:"key_groups"`
}

// A recipientList is written as a list, or as one string with commas.
type recipientList []string

func (l *recipientList) UnmarshalYAML(n *yaml.Node) error {
	items := strings.Split(n.Value, ",")
	if n.Kind != yaml.ScalarNode {
		if err := n.Decode(&items); err != nil {
			return err
		}
	}
	for _, item := range items {
		item = strings.TrimSpace(item)
		if item != "" {
			*l = append(*l, item)
		}
	}
	return nil
}

// FindRules reads the nearest [RulesFile] at or above dir, an absolute path that need not exist.
func FindRules(dir string) (Rules, error) {
	for ; ; dir = filepath.Dir(dir) {
		file := filepath.Join(dir, RulesFile)
		data, err := os.ReadFile(file)
		if errors.Is(err, fs.ErrNotExist) {
			if dir == filepath.Dir(dir) {
				return Rules{}, nil
			}
			continue
		}
		var parsed struct {
			Rules []rule `yaml:"creation_rules"`
		}
		if err == nil {
			err = yaml.Unmarshal(manifest.Text(data), &parsed)
		}
		if err != nil {
			return Rules{}, fmt.Errorf("%s: %w", file, err)
		}
		return Rules{file, parsed.Rules}, nil
	}
}

// Recipients returns, sorted, the age recipients of the first rule that matches a file, given by its absolute path.
func (r Rules) Recipients(file string) ([]string, error) {
	if r.file == "" {
		return nil, errors.New("there is no " + RulesFile + " to name its recipients")
	}
	relative := filepath.ToSlash(strings.TrimPrefix(file, filepath.Dir(r.file)+string(filepath.Separator)))
	for i, candidate := range r.rules {
		matches, err := regexp.MatchString(candidate.PathRegex, relative)
		switch {
		case err != nil:
			return nil, fmt.Errorf("%s: creation_rules[%d].path_regex: %w", RulesFile, i, err)
		case !matches:
			continue
		case len(candidate.KeyGroups) > 1:
			return nil, fmt.Errorf("creation_rules[%d] of %s splits the key over several groups, which flate cannot do", i,
				RulesFile)
		case len(candidate.KeyGroups) == 1:
			candidate.Age = candidate.KeyGroups[0].Age
		}
		if len(candidate.Age) == 0 {
			return nil, fmt.Errorf("creation_rules[%d] of %s has no age recipient", i, RulesFile)
		}
		return slices.Compact(slices.Sorted(slices.Values(candidate.Age))), nil
	}
	return nil, fmt.Errorf("no rule of %s matches %s", RulesFile, relative)
}
