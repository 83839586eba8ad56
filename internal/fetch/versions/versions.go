// Package versions reads tags as semantic versions and ranks them, as Flux does.
package versions

import (
	"fmt"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
)

// Parse reads a tag that has three dot-separated parts. A "v" and leading zeros are allowed.
func Parse(tag string) (*semver.Version, bool) {
	version, err := semver.NewVersion(tag)
	return version, err == nil && strings.Count(tag, ".") >= 2
}

// IsStrict reports whether a tag is a version by the letter of the specification.
func IsStrict(tag string) bool {
	_, err := semver.StrictNewVersion(tag)
	return err == nil
}

// Matching returns the tags in a range, highest first. Equal versions keep their order.
func Matching(tags []string, constraint string) ([]string, error) {
	allowed, err := semver.NewConstraint(constraint)
	if err != nil {
		return nil, fmt.Errorf("semver '%s' parse error: %w", constraint, err)
	}
	var matches []string
	parsed := map[string]*semver.Version{}
	for _, tag := range tags {
		if version, ok := Parse(tag); ok && allowed.Check(version) {
			matches, parsed[tag] = append(matches, tag), version
		}
	}
	slices.SortStableFunc(matches, func(a, b string) int { return parsed[b].Compare(parsed[a]) })
	return matches, nil
}

// Highest returns the tags that tie for the highest version in a range, if any.
func Highest(tags []string, constraint string) ([]string, error) {
	matches, err := Matching(tags, constraint)
	if len(matches) == 0 {
		return nil, err
	}
	top, _ := Parse(matches[0])
	for i, tag := range matches {
		if version, _ := Parse(tag); !version.Equal(top) {
			return matches[:i], nil
		}
	}
	return matches, nil
}
