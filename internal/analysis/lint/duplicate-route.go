package lint

import (
	"cmp"
	"fmt"
	"maps"
	"strings"

	"flate/internal/analysis/lint/reference"
	"flate/internal/manifest"
)

// A claim is a request that an Ingress or route asks its controller to send to a backend.
type claim struct {
	// server names the controller or listener, and match all else that tells requests apart.
	server, host, match string
}

type claimant struct {
	*object
	backend string
}

// duplicateRoute finds a host and path that two Ingresses or routes send to different backends.
func duplicateRoute(c *Cluster) {
	taken := map[claim]claimant{}
	for _, o := range c.objects {
		take := func(wanted claim, field, shown string, backend any) {
			wanted.server = o.unit.Target + " " + wanted.server
			own, first := claimant{o, o.ID.Namespace + manifest.ScalarText(backend)}, taken[wanted]
			switch {
			case first.object == nil:
				taken[wanted] = own
			case first.ID != o.ID && first.backend != own.backend && (first.unit != o.unit || c.isEditable(o, wanted.host)):
				c.warnOnce(o, field,
					fmt.Sprintf("it and %s both serve %s, so only one of them gets the requests", first.ID, shown),
					"change the host or the path of one")
			}
		}
		switch o.ID.GroupKind() {
		case manifest.GroupKind{Group: "networking.k8s.io", Kind: "Ingress"}:
			ingressClaims(o, take)
		case manifest.GroupKind{Group: gatewayGroup, Kind: "HTTPRoute"}:
			routeClaims(o, take)
		}
	}
}

// sharingWords occur in the annotations with which several Ingresses share a host and path on purpose.
var sharingWords = []string{"canary", "mergeable-ingress-type", "router.priority", "/conditions."}

// serverAnnotations holds those that give an Ingress to another server of its class.
var serverAnnotations = []string{
	"kubernetes.io/ingress.class", "traefik.ingress.kubernetes.io/router.entrypoints",
	"traefik.ingress.kubernetes.io/router.tls",
	"alb.ingress.kubernetes.io/group.name", "alb.ingress.kubernetes.io/scheme", "alb.ingress.kubernetes.io/listen-ports",
}

// shownAt returns the text of a field as it may be printed. Hosts are compared as they are, since a domain is often
// a secret.
func (o *object) shownAt(field string) string {
	value, _ := manifest.ValueAt(o.shown().Content(), field)
	return manifest.Field[string](value)
}

func ingressClaims(o *object, take func(wanted claim, field, shown string, backend any)) {
	annotations, server := o.Annotations(), manifest.Field[string](o.Content(), "spec", "ingressClassName")
	for key := range annotations {
		for _, word := range sharingWords {
			if strings.Contains(key, word) {
				return
			}
		}
	}
	for _, key := range serverAnnotations {
		server += annotations[key]
	}
	for _, host := range (reference.Value{Value: o.Content()}).Find("spec.rules.host") {
		rule := reference.Value{Field: strings.TrimSuffix(host.Field, ".host"), Value: host.Holder}
		for _, entry := range rule.Find("http.paths") {
			path := cmp.Or(manifest.Field[string](entry.Value, "path"), "/")
			isExact := manifest.Field[string](entry.Value, "pathType") == "Exact"
			shown := o.shownAt(host.Field) + cmp.Or(o.shownAt(entry.Field+".path"), "/")
			take(claim{server, host.Text(), fmt.Sprint(path, isExact)}, host.Field, shown,
				manifest.Field[any](entry.Value, "backend"))
		}
	}
}

func routeClaims(o *object, take func(wanted claim, field, shown string, backend any)) {
	content := reference.Value{Value: o.Content()}
	for _, parent := range content.Find("spec.parentRefs") {
		to := manifest.Strings(parent.Value)
		server := fmt.Sprint([]any{
			cmp.Or(to["kind"], gatewayKind.Kind), cmp.Or(to["namespace"], o.ID.Namespace), to["name"], to["sectionName"],
			manifest.Field[any](parent.Value, "port"),
		})
		for _, rule := range content.Find("spec.rules") {
			matches := rule.Find("matches")
			if len(matches) == 0 {
				matches = []reference.Value{{Field: rule.Field}}
			}
			backend := []any{texts(rule.Find("backendRefs.name|port")), manifest.Field[any](rule.Value, "filters")}
			for _, host := range content.Find("spec.hostnames") {
				for _, match := range matches {
					shown := o.shownAt(host.Field) + cmp.Or(o.shownAt(match.Field+".path.value"), "/")
					take(claim{server, host.Text(), withDefaults(match.Value)}, host.Field, shown, fmt.Sprint(backend))
				}
			}
		}
	}
}

// withDefaults returns the text of a route's match, with its path spelt out.
func withDefaults(match any) string {
	path := manifest.Strings(match, "path")
	full := map[string]any{}
	maps.Copy(full, manifest.Field[map[string]any](match))
	full["path"] = cmp.Or(path["type"], "PathPrefix") + " " + cmp.Or(path["value"], "/")
	return manifest.ScalarText(full)
}
