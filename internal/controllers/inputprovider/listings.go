package inputprovider

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"flate/internal/apiserver/admission"
	"flate/internal/fetch"
	"flate/internal/manifest"
	"flate/internal/reconcile/apply"
	"flate/internal/store"
)

// authorizeListing checks that the provider's account may list where its selectors look (rs-artifact-provider-account).
func (p *provider) authorizeListing(r *store.Reader) apply.Result {
	own := p.object.ID.Namespace
	var lists []manifest.ID
	for _, s := range p.Selectors {
		namespace := strings.TrimPrefix(cmp.Or(s.Namespace, own), "*")
		lists = append(lists, manifest.ExternalArtifact.Named(namespace, ""))
	}
	request := apply.As(admission.OperatorManager, own, p.ServiceAccountName, p.Facts.Operator.DefaultServiceAccount)
	return p.Applier.Authorize(r, request, "list", lists...)
}

func (p *provider) externalArtifacts(r *store.Reader) ([]Input, error) {
	var tests []func(*manifest.Object) bool
	for _, s := range p.Selectors {
		selector, err := metav1.LabelSelectorAsSelector(&s.LabelSelector)
		if err != nil {
			return nil, fmt.Errorf("invalid selector: %w", err)
		}
		namespace := cmp.Or(s.Namespace, p.object.ID.Namespace)
		tests = append(tests, func(o *manifest.Object) bool {
			return (namespace == "*" || namespace == o.ID.Namespace) && (s.Name == "" || s.Name == o.ID.Name) &&
				selector.Matches(labels.Set(o.Labels()))
		})
	}
	found := r.List(manifest.ExternalArtifact, func(o *manifest.Object) bool {
		return slices.ContainsFunc(tests, func(test func(*manifest.Object) bool) bool { return test(o) })
	})
	var inputs []Input
	for _, o := range limited(found, p.Filter.Limit) {
		input := Input{}
		for key, value := range o.Labels() {
			input[key] = value
		}
		if status, _ := r.Status(o.ID); status.Artifact != nil {
			maps.Copy(input, status.Artifact.Inputs)
			input["revision"] = status.Artifact.Revision
		}
		input["id"], input["name"], input["namespace"] = idOf(o.ID.NamespacedName()), o.ID.Name, o.ID.Namespace
		inputs = append(inputs, input)
	}
	return inputs, nil
}

func (p *provider) artifactTags(ctx context.Context, creds fetch.Credentials) ([]Input, error) {
	tags, err := p.Client.OCITags(ctx, p.URL, p.Filter.selection(true), creds)
	inputs := make([]Input, len(tags))
	for i, tag := range tags {
		inputs[i] = Input{"id": idOf(tag.Name), "tag": tag.Name, "digest": tag.Digest}
	}
	return inputs, err
}

// gitRefs lists branches or tags over plain Git, which gives the same data as the host's API.
func (p *provider) gitRefs(ctx context.Context, key string, creds fetch.Credentials) ([]Input, error) {
	prefix := "refs/heads/"
	if key == "tag" {
		prefix = "refs/tags/"
	}
	refs, err := p.Client.GitRefs(ctx, p.URL, prefix, p.Filter.selection(key == "tag"), creds)
	if skips(p.Skip.Labels, nil) {
		return nil, err
	}
	inputs := make([]Input, len(refs))
	for i, ref := range refs {
		inputs[i] = Input{"id": idOf(ref.Name), key: ref.Name, "sha": strings.TrimPrefix(ref.Digest, "sha1:")}
		if strings.HasPrefix(p.Type, "GitLab") {
			set(inputs[i], "slug", slug(ref.Name))
		}
	}
	return inputs, err
}

// set leaves an empty value out.
func set(input Input, key, value string) {
	if value != "" {
		input[key] = value
	}
}

// slug is GitLab's CI_COMMIT_REF_SLUG.
func slug(name string) string {
	name = strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' || '0' <= r && r <= '9' {
			return r
		}
		return '-'
	}, strings.ToLower(name))
	return strings.Trim(name[:min(len(name), 63)], "-")
}

func (p *provider) externalService(ctx context.Context, creds fetch.Credentials) ([]Input, error) {
	if strings.HasPrefix(p.URL, "http://") && !p.Insecure {
		return nil, errors.New("an http:// URL needs spec.insecure")
	}
	body, err := p.Client.Service(ctx, p.URL, creds)
	if err != nil {
		return nil, err
	}
	// As in the operator, the key may be in any case, and numbers pass through float64 (rs-service-reply-leniency).
	var reply struct{ Inputs []Input }
	if err := json.Unmarshal(body, &reply); err != nil {
		return nil, fmt.Errorf(`the reply is not a JSON object with a list of "inputs": %w`, err)
	}
	if reply.Inputs == nil {
		return nil, errors.New(`the reply has no "inputs" list`)
	}
	inputs, seen := reply.Inputs, map[string]bool{}
	for i, input := range inputs {
		id, isText := input["id"].(string)
		if !isText || seen[id] {
			return nil, fmt.Errorf(`inputs[%d] of the reply needs an "id" that is a unique string`, i)
		}
		seen[id] = true
	}
	return limited(inputs, p.Filter.Limit), nil
}
