package report

import (
	"encoding/xml"
	"io"
	"slices"

	"flate/internal/simulate"
	"flate/internal/store"
)

type junitCounts struct {
	Name     string `xml:"name,attr"`
	Tests    int    `xml:"tests,attr"`
	Failures int    `xml:"failures,attr"`
	Errors   int    `xml:"errors,attr"`
	Skipped  int    `xml:"skipped,attr"`
}

type junitSuite struct {
	junitCounts
	Cases []junitCase `xml:"testcase"`
}

type junitCase struct {
	Class   string        `xml:"classname,attr"`
	Name    string        `xml:"name,attr"`
	File    string        `xml:"file,attr,omitempty"`
	Line    int           `xml:"line,attr,omitempty"`
	Failure *junitOutcome `xml:"failure"`
	Error   *junitOutcome `xml:"error"`
	Skipped *junitOutcome `xml:"skipped"`
	Output  string        `xml:"system-out,omitempty"`
}

type junitOutcome struct {
	Message string `xml:"message,attr"`
	Type    string `xml:"type,attr,omitempty"`
	Text    string `xml:",chardata"`
}

// writeJUnit makes a suite of each cluster, and a case of each Flux object.
func (r *Report) writeJUnit(out io.Writer) error {
	document := struct {
		XMLName xml.Name `xml:"testsuites"`
		junitCounts
		Suites []junitSuite `xml:"testsuite"`
	}{junitCounts: junitCounts{Name: "flate"}}
	for _, c := range r.Clusters {
		suite := junitSuite{junitCounts: junitCounts{Name: c.Name}}
		for _, o := range r.subjectsIn(c.Name) {
			test := r.junitCase(o)
			suite.Cases = append(suite.Cases, test)
			suite.add(test)
			document.add(test)
		}
		document.Suites = append(document.Suites, suite)
	}
	text, err := xml.MarshalIndent(document, "", "  ")
	if err == nil {
		_, err = io.WriteString(out, xml.Header+string(text)+"\n")
	}
	return err
}

// subjectsIn returns the verdicts of a cluster, and one for each other owner that has a finding.
func (r *Report) subjectsIn(cluster string) []Verdict {
	verdicts := slices.DeleteFunc(slices.Clone(r.Objects), func(o Verdict) bool { return o.Cluster != cluster })
	for _, f := range r.Findings {
		if slices.Contains(f.Clusters, cluster) && !slices.ContainsFunc(verdicts, func(o Verdict) bool { return o.id == f.Owner }) {
			verdicts = append(verdicts, Verdict{Status: simulate.Status{Cluster: cluster}, id: f.Owner})
		}
	}
	return verdicts
}

func (r *Report) junitCase(o Verdict) junitCase {
	test, outcome := junitCase{Class: o.Cluster, Name: o.id}, &junitOutcome{Message: o.Message, Type: o.Reason}
	var first *Finding
	for _, f := range r.Findings {
		own := f.Owner == o.id || slices.Contains(f.Also, o.id)
		switch {
		case !slices.Contains(f.Clusters, o.Cluster) || !own && !slices.Contains(f.Blocks, o.id):
		case !f.isError():
			test.Output += "warning: " + f.text(false)
		default:
			outcome.Text += "error: " + f.text(false)
			if first == nil && own {
				first, test.File, test.Line = &f, f.anchor.File, f.anchor.Line
			}
		}
	}
	switch {
	case o.Standing && first == nil:
		test.Skipped = &junitOutcome{Message: "as in the baseline: " + o.Message}
	case o.State == store.Degraded || o.State == store.Pending:
		test.Failure = outcome
	case first != nil && first.unreachable:
		test.Error = outcome
	case first != nil:
		test.Failure = &junitOutcome{Message: first.Message, Type: first.ID, Text: outcome.Text}
	case o.State == store.Suspended || o.State == store.Unknown:
		test.Skipped = &junitOutcome{Message: o.Message}
	}
	return test
}

func (c *junitCounts) add(test junitCase) {
	c.Tests++
	switch {
	case test.Failure != nil:
		c.Failures++
	case test.Error != nil:
		c.Errors++
	case test.Skipped != nil:
		c.Skipped++
	}
}
