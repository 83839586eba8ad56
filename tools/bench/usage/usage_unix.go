//go:build unix

package usage

import (
	"os"
	"runtime"
	"syscall"
)

// PeakMemory returns the largest resident size that a process had, in bytes.
func PeakMemory(state *os.ProcessState) int64 {
	usage, ok := state.SysUsage().(*syscall.Rusage)
	switch {
	case !ok:
		return 0
	case runtime.GOOS == "darwin":
		return usage.Maxrss
	}
	return usage.Maxrss << 10
}
