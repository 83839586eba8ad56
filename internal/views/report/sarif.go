package report

import (
	"cmp"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"flate/internal/diag"
	"flate/internal/version"
)

// The parts of SARIF 2.1.0 that a report fills.
type (
	sarifLog struct {
		Schema  string      `json:"$schema"`
		Version string      `json:"version"`
		Runs    [1]sarifRun `json:"runs"`
	}
	sarifRun struct {
		Tool struct {
			Driver sarifDriver `json:"driver"`
		} `json:"tool"`
		Results []sarifResult `json:"results"`
	}
	sarifDriver struct {
		Name    string      `json:"name"`
		Version string      `json:"version"`
		Rules   []sarifRule `json:"rules"`
	}
	sarifRule struct {
		ID          string    `json:"id"`
		Description sarifText `json:"shortDescription"`
		Help        sarifText `json:"help,omitzero"`
	}
	sarifResult struct {
		RuleID    string          `json:"ruleId"`
		Level     string          `json:"level"`
		Message   sarifText       `json:"message"`
		Locations []sarifLocation `json:"locations"`
	}
	sarifText struct {
		Text string `json:"text"`
	}
	sarifLocation struct {
		Physical struct {
			Artifact struct {
				URI string `json:"uri"`
			} `json:"artifactLocation"`
			Region struct {
				StartLine int `json:"startLine"`
			} `json:"region"`
		} `json:"physicalLocation"`
	}
)

// sarifEscapes keep brackets from starting a link in a message, and braces from marking a placeholder.
var sarifEscapes = strings.NewReplacer("](", `\](`, "{", "{{", "}", "}}")

func ruleOf(id string) sarifRule {
	kind, isWarning := diag.Catalogue.Lookup(id)
	if !isWarning {
		return sarifRule{ID: id, Description: sarifText{"Flux would report " + id + "."}}
	}
	return sarifRule{id, sarifText{kind.Summary}, sarifText{sarifEscapes.Replace(kind.Guide())}}
}

func (r *Report) sarif() sarifLog {
	run := sarifRun{Results: []sarifResult{}}
	rules := []sarifRule{}
	for _, f := range r.Findings {
		if !slices.ContainsFunc(rules, func(rule sarifRule) bool { return rule.ID == f.ID }) {
			rules = append(rules, ruleOf(f.ID))
		}
		// Code scanning drops a result without a place, so the entry point stands in.
		entry := r.Clusters[slices.IndexFunc(r.Clusters, func(c Cluster) bool { return c.Name == f.Clusters[0] })].Path
		var at sarifLocation
		at.Physical.Artifact.URI = (&url.URL{Path: filepath.ToSlash(cmp.Or(f.anchor.File, entry))}).String()
		at.Physical.Region.StartLine = max(f.anchor.Line, 1)
		message := sarifText{sarifEscapes.Replace(r.Note(f))}
		run.Results = append(run.Results, sarifResult{f.ID, string(f.Severity), message, []sarifLocation{at}})
	}
	run.Tool.Driver = sarifDriver{"flate", version.Release(), rules}
	return sarifLog{"https://json.schemastore.org/sarif-2.1.0.json", "2.1.0", [1]sarifRun{run}}
}
