package native

import (
	"fmt"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // The verdict on a time zone does not depend on the machine.

	"github.com/robfig/cron/v3"
	batchv1 "k8s.io/api/batch/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/ptr"

	"flate/internal/facts"
)

func job(s site, j *batchv1.Job) {
	jobSpec(s.at("spec"), &j.Spec)
	if completions := ptr.Deref(j.Spec.Completions, 0); *j.Spec.CompletionMode == "Indexed" && completions > 0 {
		s.at("metadata", "name").is(fmt.Sprintf("%s-%d", j.Name, completions-1), dnsLabel) // the last pod's host name
	}
	if ptr.Deref(j.Spec.ManualSelector, false) {
		selects(s.at("spec"), j.Spec.Selector, &j.Spec.Template)
		return
	}
	if s.updating {
		return // the selector and its labels are the server's own
	}
	// The server labels the template with the Job's name and uid, and selects on those.
	s.at("metadata", "name").is(j.Name, maxLength(63))
	template := j.Spec.Template.Labels
	for _, key := range []string{"job-name", batchv1.JobNameLabel} {
		value, set := template[key]
		s.at("spec", "template", "metadata", "labels").key(key).invalidIf(set && value != j.Name, value,
			"must be '"+j.Name+"'")
	}
	for _, key := range []string{"controller-uid", batchv1.ControllerUidLabel} {
		_, set := template[key]
		s.at("spec", "template", "metadata", "labels").key(key).forbidIf(set, "must be the uid of the Job")
	}
	if selector := j.Spec.Selector; selector != nil {
		for key, value := range selector.MatchLabels {
			if (key != "job-name" && key != batchv1.JobNameLabel) || value != j.Name {
				s.at("spec", "selector").invalid(selector.MatchLabels, "`selector` not auto-generated")
				break
			}
		}
	}
}

func jobSpec(s site, spec *batchv1.JobSpec) {
	atLeast(s.at("parallelism"), spec.Parallelism, 0)
	atLeast(s.at("completions"), spec.Completions, 0)
	atLeast(s.at("activeDeadlineSeconds"), spec.ActiveDeadlineSeconds, 0)
	atLeast(s.at("backoffLimit"), spec.BackoffLimit, 0)
	atLeast(s.at("ttlSecondsAfterFinished"), spec.TTLSecondsAfterFinished, 0)
	atLeast(s.at("backoffLimitPerIndex"), spec.BackoffLimitPerIndex, 0)
	atLeast(s.at("maxFailedIndexes"), spec.MaxFailedIndexes, 0)
	s.at("backoffLimitPerIndex").requireIf(spec.MaxFailedIndexes != nil && spec.BackoffLimitPerIndex == nil,
		"when maxFailedIndexes is specified")
	if manager := spec.ManagedBy; manager != nil && s.has(facts.JobManagedBy) {
		s.add(validation.IsDomainPrefixedPath(s.at("managedBy").path, *manager)...)
		s.at("managedBy").is(*manager, maxLength(63))
	}
	enumIfSet(s.at("completionMode"), spec.CompletionMode, "NonIndexed", "Indexed")
	if ptr.Deref(spec.CompletionMode, "") == "Indexed" {
		indexedJob(s, spec)
	} else {
		s.at("backoffLimitPerIndex").forbidIf(spec.BackoffLimitPerIndex != nil, "requires indexed completion mode")
		s.at("successPolicy").forbidIf(spec.SuccessPolicy != nil && s.has(facts.JobSuccessPolicy),
			"requires indexed completion mode")
	}
	podTemplate(s.at("template"), &spec.Template)
	restart, policy := s.at("template", "spec", "restartPolicy"), spec.Template.Spec.RestartPolicy
	restart.requireIf(policy == "Always", `valid values: "OnFailure", "Never"`)
	if spec.PodFailurePolicy == nil {
		enumIfSet(s.at("podReplacementPolicy"), spec.PodReplacementPolicy, "Failed", "TerminatingOrFailed")
		return
	}
	restart.invalidIf(policy == "OnFailure", policy, `only "Never" is supported when podFailurePolicy is specified`)
	enumIfSet(s.at("podReplacementPolicy"), spec.PodReplacementPolicy, "Failed")
	for i, rule := range spec.PodFailurePolicy.Rules {
		failureRule(s.at("podFailurePolicy", "rules").index(i), rule, spec)
	}
}

func indexedJob(s site, spec *batchv1.JobSpec) {
	const manyPods = 100_000
	between(s.at("parallelism"), spec.Parallelism, 0, manyPods)
	if spec.Completions == nil {
		s.at("completions").required("when completion mode is Indexed")
		return
	}
	completions := *spec.Completions
	between(s.at("maxFailedIndexes"), spec.MaxFailedIndexes, 0, min(completions, manyPods))
	if completions > manyPods && spec.BackoffLimitPerIndex != nil {
		s.at("maxFailedIndexes").requireIf(spec.MaxFailedIndexes == nil,
			"must be specified when completions is above 100000")
		between(s.at("maxFailedIndexes"), spec.MaxFailedIndexes, 0, manyPods/10)
		between(s.at("parallelism"), spec.Parallelism, 0, manyPods/10)
	}
	if spec.SuccessPolicy == nil || !s.has(facts.JobSuccessPolicy) {
		return
	}
	s = s.at("successPolicy", "rules")
	s.requireIf(len(spec.SuccessPolicy.Rules) == 0, "at least one rules must be specified")
	for i, rule := range spec.SuccessPolicy.Rules {
		s, most := s.index(i), completions
		s.requireIf(rule.SucceededIndexes == nil && rule.SucceededCount == nil,
			"at least one of succeededCount or succeededIndexes must be specified")
		if rule.SucceededIndexes != nil {
			most = s.at("succeededIndexes").indexes(*rule.SucceededIndexes, completions)
		}
		between(s.at("succeededCount"), rule.SucceededCount, 0, most)
	}
}

// indexes checks a list such as "0,2-4", and returns how many it names.
func (s site) indexes(list string, completions int32) (total int32) {
	if list == "" {
		return 0
	}
	previous := int64(-1)
	for interval := range strings.SplitSeq(list, ",") {
		from, to, isRange := strings.Cut(interval, "-")
		if !isRange {
			to = from
		}
		first, firstErr := strconv.ParseInt(from, 10, 32)
		last, lastErr := strconv.ParseInt(to, 10, 32)
		inOrder := first > previous && (!isRange || last > first) && last < int64(completions)
		if firstErr != nil || lastErr != nil || !inOrder {
			s.invalid(list, "must be increasing indexes and ranges below completions")
			return completions
		}
		total += int32(last-first) + 1 //nolint:gosec // both lie below completions
		previous = last
	}
	return total
}

func failureRule(s site, rule batchv1.PodFailurePolicyRule, spec *batchv1.JobSpec) {
	mustEnum(s.at("action"), rule.Action, "Count", "FailIndex", "FailJob", "Ignore")
	s.at("action").invalidIf(rule.Action == "FailIndex" && spec.BackoffLimitPerIndex == nil, rule.Action,
		"requires the backoffLimitPerIndex to be set")
	s.exactlyOne("`onExitCodes` or `onPodConditions`", rule.OnExitCodes != nil, len(rule.OnPodConditions) > 0)
	for i, condition := range rule.OnPodConditions {
		s.at("onPodConditions").index(i).at("type").must(string(condition.Type), qualifiedName)
		mayEnum(s.at("onPodConditions").index(i).at("status"), condition.Status, "True", "False", "Unknown")
	}
	s, codes := s.at("onExitCodes"), rule.OnExitCodes
	if codes == nil {
		return
	}
	if name := codes.ContainerName; name != nil {
		s.at("containerName").invalidIf(!hasContainer(&spec.Template.Spec, *name), *name,
			"must be one of the container or initContainer names in the pod template")
	}
	mustEnum(s.at("operator"), codes.Operator, "In", "NotIn")
	s.at("values").requireIf(len(codes.Values) == 0, "at least one value is required")
	for i, code := range codes.Values {
		s := s.at("values").index(i)
		s.invalidIf(code == 0 && codes.Operator == "In", code, "must not be 0 for the In operator")
		s.invalidIf(i > 0 && code <= codes.Values[max(i-1, 0)], code, "must be ordered and distinct")
	}
}

func cronJob(s site, c *batchv1.CronJob) {
	s.at("metadata", "name").is(c.Name, maxLength(52))
	s, spec := s.at("spec"), &c.Spec
	s.at("schedule").must(spec.Schedule, schedule)
	s.at("timeZone").ifSet(spec.TimeZone, timeZone)
	enum(s.at("concurrencyPolicy"), spec.ConcurrencyPolicy, "Allow", "Forbid", "Replace")
	atLeast(s.at("startingDeadlineSeconds"), spec.StartingDeadlineSeconds, 0)
	atLeast(s.at("successfulJobsHistoryLimit"), spec.SuccessfulJobsHistoryLimit, 0)
	atLeast(s.at("failedJobsHistoryLimit"), spec.FailedJobsHistoryLimit, 0)
	s, template := s.at("jobTemplate", "spec"), &spec.JobTemplate.Spec
	jobSpec(s, template)
	s.at("selector").forbidIf(template.Selector != nil, "`selector` will be auto-generated")
	s.at("manualSelector").forbidIf(ptr.Deref(template.ManualSelector, false), "is not supported in a CronJob")
}

func schedule(text string) []string {
	// The parser panics on a zone with nothing after it, so this comes first.
	if strings.Contains(text, "TZ") {
		return []string{"cannot use TZ or CRON_TZ in schedule, use timeZone field instead"}
	}
	if _, err := cron.ParseStandard(text); err != nil {
		return []string{err.Error()}
	}
	return nil
}

func timeZone(name string) []string {
	if name == "" || strings.EqualFold(name, "Local") {
		return []string{"timeZone must be an explicit time zone as defined in https://www.iana.org/time-zones"}
	}
	if _, err := time.LoadLocation(name); err != nil {
		return []string{"unknown time zone " + name}
	}
	return nil
}
