package flate_test

import (
	"context"
	"fmt"
	"log"

	"flate"
)

func ExampleWorkspace_Build() {
	workspace, err := flate.Open("fixtures/example/clusters/prod", flate.Options{})
	if err != nil {
		log.Fatal(err)
	}
	result, err := workspace.Build(context.Background())
	if err != nil {
		log.Fatal(err)
	}
	for _, o := range result.Objects {
		if o.GetKind() == "Deployment" {
			fmt.Printf("%s comes from %s, at %s:%d\n", o.GetName(), o.Owner, o.File, o.Line)
		}
	}
	// Output: hello comes from HelmRelease web/hello, at charts/hello/templates/deployment.yaml:2
}

func ExampleWorkspace_Test() {
	workspace, err := flate.Open("fixtures/example/clusters/prod", flate.Options{KubeVersion: "1.34"})
	if err != nil {
		log.Fatal(err)
	}
	report, err := workspace.Test(context.Background())
	if err != nil {
		log.Fatal(err)
	}
	for _, o := range report.Objects {
		if o.Kind == "HelmRelease" {
			fmt.Println(o.Name, o.State)
		}
	}
	fmt.Println("failed:", report.Failed())
	// Output:
	// hello ready
	// failed: false
}

func ExampleWorkspace_Diff() {
	workspace, err := flate.Open("clusters/prod", flate.Options{})
	if err != nil {
		log.Fatal(err)
	}
	review, err := workspace.Diff(context.Background(), "main")
	if err != nil {
		log.Fatal(err)
	}
	for _, danger := range review.Dangers {
		fmt.Println(danger.Object, danger.Message)
	}
}
