package lint_test

import (
	"fmt"
	"strings"
	"testing"

	"flate/internal/analysis/lint"
	"flate/internal/simulate/simtest"
)

const app = `-- platform/APP.yaml --
apiVersion: apps/v1
kind: Deployment
metadata: {name: APP, namespace: shop}
spec:
  selector: {matchLabels: {app: APP}}
  template:
    metadata: {labels: {app: APP, tier: web}}
    spec: {containers: [{name: a, image: a, ports: [{name: http, containerPort: 80}], envFrom: [{configMapRef: {name: NAMED}}]}]}
---
{apiVersion: v1, kind: Service, metadata: {name: APP, namespace: shop}, spec: {selector: {app: NAMED, tier: web}, ports: [{port: 80, targetPort: http}]}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: APP, namespace: shop}, data: {url: "http://NAMED.shop.svc"}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: APP, namespace: shop}
spec: {rules: [{host: APP.example.com, http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: APP, port: {number: 80}}}}]}}]}
`

// One app in a hundred has misspelt names.
func BenchmarkCheck(b *testing.B) {
	for _, objects := range []int{1600, 16_000} {
		var overlay strings.Builder
		for i := range objects / 4 {
			name := fmt.Sprint("app", i)
			named := name
			if i%100 == 0 {
				named += "z"
			}
			overlay.WriteString(strings.NewReplacer("APP", name, "NAMED", named).Replace(app))
		}
		b.Run(fmt.Sprint(objects), func(b *testing.B) {
			result := simtest.Shop(b, overlay.String())
			for b.Loop() {
				if len(lint.New(result, lint.Options{}).Check(result.Clusters[0])) == 0 {
					b.Fatal("nothing is found")
				}
			}
		})
	}
}
