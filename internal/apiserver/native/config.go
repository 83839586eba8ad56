package native

import (
	"encoding/json"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// dataKeys checks the keys of a ConfigMap or Secret and returns the size of the values.
func dataKeys[V string | []byte](s site, data map[string]V) (size int) {
	for _, key := range slices.Sorted(maps.Keys(data)) {
		s.key(key).is(key, configKey)
		size += len(data[key])
	}
	return size
}

func (s site) fitsStorage(size int) {
	if size > corev1.MaxSecretSize {
		s.add(field.TooLong(s.path, "", corev1.MaxSecretSize))
	}
}

func configMap(s site, c *corev1.ConfigMap) {
	s.at("data").fitsStorage(dataKeys(s.at("data"), c.Data) + dataKeys(s.at("binaryData"), c.BinaryData))
	for _, key := range slices.Sorted(maps.Keys(c.BinaryData)) {
		_, both := c.Data[key]
		s.at("data").key(key).invalidIf(both, key, "duplicate of key present in binaryData")
	}
}

func secret(s site, sec *corev1.Secret) {
	data := s.at("data")
	data.fitsStorage(dataKeys(data, sec.Data))
	has := func(key string) bool {
		_, ok := sec.Data[key]
		return ok
	}
	jsonObject := func(key string) {
		data.key(key).requireIf(!has(key), "")
		data.key(key).invalidIf(has(key) && json.Unmarshal(sec.Data[key], &map[string]json.RawMessage{}) != nil,
			"<secret contents redacted>", "must be a JSON object")
	}
	switch sec.Type {
	case corev1.SecretTypeServiceAccountToken:
		const key = corev1.ServiceAccountNameKey
		s.at("metadata", "annotations").key(key).must(sec.Annotations[key])
	case corev1.SecretTypeDockercfg:
		jsonObject(corev1.DockerConfigKey)
	case corev1.SecretTypeDockerConfigJson:
		jsonObject(corev1.DockerConfigJsonKey)
	case corev1.SecretTypeBasicAuth:
		data.key("username").requireIf(!has("username") && !has("password"), "or data[password]")
	case corev1.SecretTypeSSHAuth:
		data.key(corev1.SSHAuthPrivateKey).requireIf(len(sec.Data[corev1.SSHAuthPrivateKey]) == 0, "")
	case corev1.SecretTypeTLS:
		data.key(corev1.TLSCertKey).requireIf(!has(corev1.TLSCertKey), "")
		data.key(corev1.TLSPrivateKeyKey).requireIf(!has(corev1.TLSPrivateKeyKey), "")
	}
}
