package native

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/ptr"
)

// An aggregatedAPI is an APIService, whose Go type is not in k8s.io/api.
type aggregatedAPI struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Service *struct {
			Namespace string `json:"namespace,omitempty"`
			Name      string `json:"name,omitempty"`
			Port      *int32 `json:"port,omitempty"`
		} `json:"service,omitempty"`
		Group                 string `json:"group,omitempty"`
		Version               string `json:"version,omitempty"`
		InsecureSkipTLSVerify bool   `json:"insecureSkipTLSVerify,omitempty"`
		CABundle              []byte `json:"caBundle,omitempty"`
		GroupPriorityMinimum  int32  `json:"groupPriorityMinimum"`
		VersionPriority       int32  `json:"versionPriority"`
	} `json:"spec"`
	Status runtime.RawExtension `json:"status"`
}

func apiService(s site, a *aggregatedAPI) {
	spec := &a.Spec
	want := spec.Version + "." + spec.Group
	s.at("metadata", "name").invalidIf(a.Name != want, a.Name, "must be `spec.version+\".\"+spec.group`: \""+want+"\"")
	s = s.at("spec")
	s.at("group").may(spec.Group, dnsSubdomain)
	s.at("version").is(spec.Version, validation.IsDNS1035Label)
	between(s.at("groupPriorityMinimum"), &spec.GroupPriorityMinimum, 1, 20000)
	between(s.at("versionPriority"), &spec.VersionPriority, 1, 1000)
	if spec.Service == nil {
		s.at("caBundle").forbidIf(len(spec.CABundle) > 0, "local APIs may not have a caBundle")
		s.at("insecureSkipTLSVerify").forbidIf(spec.InsecureSkipTLSVerify, "local APIs may not have insecureSkipTLSVerify")
		return
	}
	s.at("service", "namespace").must(spec.Service.Namespace)
	s.at("service", "name").must(spec.Service.Name)
	s.at("service", "port").port(ptr.Deref(spec.Service.Port, 443))
	s.at("insecureSkipTLSVerify").forbidIf(spec.InsecureSkipTLSVerify && len(spec.CABundle) > 0,
		"may not be true if caBundle is present")
}
