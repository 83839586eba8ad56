//go:build !unix

package usage

import "os"

// PeakMemory is not known on this system.
func PeakMemory(*os.ProcessState) int64 { return 0 }
