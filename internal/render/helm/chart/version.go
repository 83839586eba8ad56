package chart

import (
	"fmt"

	"github.com/Masterminds/semver/v3"
)

// WithBuild returns a chart version in normal form, with its build metadata
// replaced: v1.4+a becomes 1.4.0+build.
func WithBuild(version, build string) (string, error) {
	v, err := semver.NewVersion(version)
	if err != nil {
		return "", fmt.Errorf("chart version %q: %w", version, err)
	}
	suffixed, err := v.SetMetadata(build)
	if err != nil {
		return "", fmt.Errorf("cannot add %q to the chart version: %w", build, err)
	}
	return suffixed.String(), nil
}
