package transport

import (
	"os"
	"runtime"
)

// extraRoots returns the file that SSL_CERT_FILE names, on the systems where Go ignores it.
func extraRoots() []byte {
	if runtime.GOOS != "darwin" && runtime.GOOS != "windows" {
		return nil
	}
	data, _ := os.ReadFile(os.Getenv("SSL_CERT_FILE"))
	return data
}
