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
	target, server, host, match string
}

type claimant struct {
	*object
	backend string
}

// duplicateRoute finds a host and path that two Ingresses or routes send to different backends.
func duplicateRoute(c *Cluster) {
	taken := map[claim]claimant{}
	for _, o := range c.objects {
		if claimsOfKind[o.ID.GroupKind()] == nil {
			continue
		}
		for _, own := range claimsOf(o.Object) {
			wanted := own.claim
			wanted.target = o.unit.Target
			switch first := taken[wanted]; {
			case first.object == nil:
				taken[wanted] = claimant{o, own.backend}
			case first.ID != o.ID && first.backend != own.backend && (first.unit != o.unit || c.isEditable(o, wanted.host)):
				c.warnOnce(o, own.field,
					fmt.Sprintf("it and %s both serve %s, so only one of them gets the requests", first.ID, own.shown),
					"change the host or the path of one")
			}
		}
	}
}

// A statedClaim is a claim with its place, the text that may be shown for it, and its backend.
type statedClaim struct {
	claim
	field, shown, backend string
}

var claimsOfKind = map[manifest.GroupKind]func(*object) []statedClaim{
	{Group: "networking.k8s.io", Kind: "Ingress"}: ingressClaims,
	{Group: gatewayGroup, Kind: "HTTPRoute"}:      routeClaims,
}

var claimsOf = manifest.Derive(func(o *manifest.Object) []statedClaim {
	return claimsOfKind[o.ID.GroupKind()](&object{Object: o})
})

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

func ingressClaims(o *object) (found []statedClaim) {
	annotations, server := o.Annotations(), manifest.Field[string](o.Content(), "spec", "ingressClassName")
	for key := range annotations {
		for _, word := range sharingWords {
			if strings.Contains(key, word) {
				return nil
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
			wanted := claim{server: server, host: host.Text(), match: fmt.Sprint(path, isExact)}
			backend := manifest.ScalarText(manifest.Field[any](entry.Value, "backend"))
			found = append(found, statedClaim{wanted, host.Field, shown, o.ID.Namespace + backend})
		}
	}
	return found
}

func routeClaims(o *object) (found []statedClaim) {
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
					wanted := claim{server: server, host: host.Text(), match: withDefaults(match.Value)}
					found = append(found, statedClaim{wanted, host.Field, shown, o.ID.Namespace + fmt.Sprint(backend)})
				}
			}
		}
	}
	return found
}

// withDefaults returns the text of a route's match, with its path spelt out.
func withDefaults(match any) string {
	path := manifest.Strings(match, "path")
	full := map[string]any{}
	maps.Copy(full, manifest.Field[map[string]any](match))
	full["path"] = cmp.Or(path["type"], "PathPrefix") + " " + cmp.Or(path["value"], "/")
	return manifest.ScalarText(full)
}
