// Package lint finds what Flux would accept but the author did not mean. A [Linter] runs
// the [Rules] over finished clusters, and [Levels] silences warnings or makes them errors.
//
// A false warning costs as much as a miss. So a rule says nothing of what may come from outside
// the tree (see world.go), and reads a secret value as one that is not known.
package lint

import (
	"slices"
	"strings"
	"sync"

	"flate/internal/analysis/lint/reference"
	"flate/internal/analysis/locate"
	"flate/internal/diag"
	"flate/internal/manifest"
	"flate/internal/scheduler"
	"flate/internal/simulate"
)

// A Rule raises the warnings of one id. Its cost must grow in step with the objects.
type Rule struct {
	Code  string
	Check func(*Cluster)
}

// Rules holds all that are run. Where objects have not been through admission, only the first is.
var Rules = []Rule{
	{diag.TwoOwners, twoOwners},
	{diag.BootstrapOrder, bootstrapOrder},
	{diag.DanglingAddress, danglingAddress},
	{diag.DanglingReference, danglingReference},
	{diag.Deprecated, deprecated},
	{diag.DuplicateRoute, duplicateRoute},
	{diag.EmptySelector, emptySelector},
	{diag.InvalidImage, invalidImage},
	{diag.MissingGrant, missingGrant},
	{diag.MissingImage, missingImage},
	{diag.MissingImagePolicy, missingImagePolicy},
	{diag.MissingPort, missingPort},
	{diag.OddAPIVersion, oddAPIVersion},
	{diag.PodSecurity, podSecurity},
	{diag.RemovedAPI, removedAPI},
	{diag.RootUser, rootUser},
	{diag.StuckRollout, stuckRollout},
	{diag.UnattachedRoute, unattachedRoute},
	{diag.UnknownWarningID, unknownWarningID},
	{diag.UnlistedFile, unlistedFile},
	{diag.UnmatchedImage, unmatchedImage},
	{diag.UnmatchedPatch, unmatchedPatch},
	{diag.UnreadEdit, unreadEdit},
	{diag.UnreadValue, unreadValue},
	{diag.UnusedVariable, unusedVariable},
}

// Options hold what the rules know besides the result.
type Options struct {
	// References holds the user's rows for each cluster, by its name.
	References map[string][]reference.Row
	// AbsentImages holds the images that their registries are known not to have.
	AbsentImages map[string]bool
	// Whole tells that the result has every cluster of the repository.
	Whole bool
	// Inputs holds the files and directories of the checkout that flate itself has read, such as a cluster's state.
	Inputs []string
}

// A Linter checks the clusters of one result, each with the others in view. It belongs to one goroutine.
type Linter struct {
	Options
	result   *simulate.Result
	clusters []*Cluster

	repository func() *repository
	// effective holds the keys of the patches and images entries that match something in some cluster.
	effective func() map[string]bool
	// usedVariables holds the names that some build reads.
	usedVariables func() map[string]bool
	readElsewhere map[string]bool
}

// New returns a Linter for a result, which may be masked.
func New(result *simulate.Result, options Options) *Linter {
	l := &Linter{Options: options, result: result.Unmasked(), readElsewhere: map[string]bool{}}
	for _, c := range l.result.Clusters {
		l.clusters = append(l.clusters, l.newCluster(c))
	}
	l.repository = sync.OnceValue(l.readRepository)
	l.effective, l.usedVariables = sync.OnceValue(l.findEffective), sync.OnceValue(l.findUsedVariables)
	return l
}

// Check returns the warnings about one of the result's clusters, masked as that is.
func (l *Linter) Check(cluster *simulate.Cluster) []diag.Diagnostic {
	return cluster.Check(func(unmasked *simulate.Cluster) []diag.Diagnostic {
		c, rules := l.clusters[slices.Index(l.result.Clusters, unmasked)], Rules
		if !c.Admitted {
			rules = rules[:1]
		}
		c.found = nil
		for _, rule := range rules {
			c.code, c.said = rule.Code, map[remark]bool{}
			rule.Check(c)
		}
		clear(c.worlds) // A fleet has many clusters, and only its own rules look there.
		return c.found
	})
}

// A Cluster is what a rule looks at.
type Cluster struct {
	*simulate.Cluster
	linter *Linter
	finder *locate.Finder
	// objects holds all that Flux would apply.
	objects []*object

	// worlds holds what exists in the hub and in each cluster that it applies to.
	worlds    map[string]*world
	table     func() *reference.Table
	settings  func() []setting
	workloads func() []*object
	readers   func() map[string]*scheduler.Unit

	// code is that of the rule which runs, and said what that has reported.
	code  string
	said  map[remark]bool
	found []diag.Diagnostic
}

type remark struct {
	unit    manifest.ID
	message string
}

func (l *Linter) newCluster(cluster *simulate.Cluster) *Cluster {
	c := &Cluster{
		Cluster: cluster, linter: l, finder: locate.New(cluster.Result, l.result.Checkout.Tree()),
		worlds: map[string]*world{},
	}
	for u, o := range cluster.Applied() {
		c.objects = append(c.objects, &object{Object: o, unit: u})
	}
	c.table = sync.OnceValue(func() *reference.Table { return reference.NewTable(l.References[c.Name]) })
	c.settings, c.readers = sync.OnceValue(c.findSettings), sync.OnceValue(c.findReaders)
	c.workloads = sync.OnceValue(c.findWorkloads)
	return c
}

// warn raises a warning about a field of an object.
func (c *Cluster) warn(o *object, field, message, hint string) {
	c.raise(diag.Diagnostic{Unit: o.unit.ID, Object: o.Object, Field: field, Message: message, Hint: hint})
}

// warnOnce is [Cluster.warn] for a message that has one fix, however many objects of an owner it is true of.
func (c *Cluster) warnOnce(o *object, field, message, hint string) {
	if c.first(o.unit, message) {
		c.raise(diag.Diagnostic{
			Unit: o.unit.ID, Object: o.Object, IsExample: true, Field: field, Message: message, Hint: hint,
		})
	}
}

// first reports whether the rule has not yet said something of a unit.
func (c *Cluster) first(u *scheduler.Unit, message string) bool {
	r := remark{u.ID, message}
	said := c.said[r]
	c.said[r] = true
	return !said
}

func (c *Cluster) raise(d diag.Diagnostic) {
	d.Severity, d.Code = diag.Warning, c.code
	c.found = append(c.found, d)
}

// withEffect adds to a hint what a mistake leads to.
func withEffect(hint, effect string) string {
	if hint == "" || effect == "" {
		return hint + effect
	}
	if strings.HasSuffix(hint, "?") {
		return hint + " As it is, " + effect
	}
	return hint + "; as it is, " + effect
}
