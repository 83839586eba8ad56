package native

import (
	"slices"
	"strings"
	"time"
	_ "time/tzdata" // The verdict on a time zone does not depend on the machine.

	"github.com/robfig/cron/v3"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
)

func job(s site, j *batchv1.Job) {
	jobSpec(s.at("spec"), &j.Spec)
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
		s.at("spec", "template", "metadata", "labels").key(key).invalidIf(set && value != j.Name, value, "must be '"+j.Name+"'")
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
	s.at("backoffLimitPerIndex").requireIf(spec.MaxFailedIndexes != nil && spec.BackoffLimitPerIndex == nil, "when maxFailedIndexes is specified")
	enumIfSet(s.at("completionMode"), spec.CompletionMode, "NonIndexed", "Indexed")
	if ptr.Deref(spec.CompletionMode, "") == "Indexed" {
		s.at("completions").requireIf(spec.Completions == nil, "when completion mode is Indexed")
	} else {
		s.at("backoffLimitPerIndex").forbidIf(spec.BackoffLimitPerIndex != nil, "requires indexed completion mode")
		s.at("successPolicy").forbidIf(spec.SuccessPolicy != nil && s.minor >= 31, "requires indexed completion mode")
	}
	podTemplate(s.at("template"), &spec.Template)
	restart := s.at("template", "spec", "restartPolicy")
	if policy := spec.Template.Spec.RestartPolicy; policy == "Always" {
		restart.required(`valid values: "OnFailure", "Never"`)
	} else {
		restart.invalidIf(spec.PodFailurePolicy != nil && policy != "Never", policy, `only "Never" is supported when podFailurePolicy is specified`)
	}
	if spec.PodFailurePolicy == nil {
		enumIfSet(s.at("podReplacementPolicy"), spec.PodReplacementPolicy, "Failed", "TerminatingOrFailed")
		return
	}
	enumIfSet(s.at("podReplacementPolicy"), spec.PodReplacementPolicy, "Failed")
	for i, rule := range spec.PodFailurePolicy.Rules {
		s := s.at("podFailurePolicy", "rules").index(i)
		mustEnum(s.at("action"), rule.Action, "Count", "FailIndex", "FailJob", "Ignore")
		s.exactlyOne("`onExitCodes` or `onPodConditions`", rule.OnExitCodes != nil, len(rule.OnPodConditions) > 0)
		for j, condition := range rule.OnPodConditions {
			s.at("onPodConditions").index(j).at("type").must(string(condition.Type), qualifiedName)
			mayEnum(s.at("onPodConditions").index(j).at("status"), condition.Status, "True", "False", "Unknown")
		}
		if codes := rule.OnExitCodes; codes != nil {
			if name := codes.ContainerName; name != nil {
				named := slices.ContainsFunc(slices.Concat(spec.Template.Spec.Containers, spec.Template.Spec.InitContainers), func(c corev1.Container) bool { return c.Name == *name })
				s.at("onExitCodes", "containerName").invalidIf(!named, *name, "must be one of the container or initContainer names in the pod template")
			}
			mustEnum(s.at("onExitCodes", "operator"), codes.Operator, "In", "NotIn")
			s.at("onExitCodes", "values").requireIf(len(codes.Values) == 0, "at least one value is required")
			for j, code := range codes.Values {
				s := s.at("onExitCodes", "values").index(j)
				s.invalidIf(code == 0 && codes.Operator == "In", code, "must not be 0 for the In operator")
				s.invalidIf(j > 0 && code <= codes.Values[max(j-1, 0)], code, "must be ordered and distinct")
			}
		}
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
