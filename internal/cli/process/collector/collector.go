// Package collector tunes the garbage collector of the program that imports it, unless the user has.
// It imports so little that it starts before the libraries, whose set-up would cause two collections.
package collector

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

func init() {
	if os.Getenv("GOGC") == "" && os.Getenv("GOMEMLIMIT") == "" {
		paceCollector()
	}
}

// headroom is how much garbage may gather between two collections. Renders make
// much garbage and keep little, so Go's default of as much as is live wastes a
// third of the time on a small heap. A fixed GOGC of 400 would waste memory on a
// large one, and a fixed memory limit would thrash once the live heap passes it.
const headroom = 96 << 20

// percentFor returns the GOGC that leaves the headroom, or half of a large live heap.
func percentFor(live uint64) int {
	const smallestHeap = 4 << 20 // the runtime takes any smaller heap for this
	return max(50, int(100*headroom/max(live, smallestHeap)))
}

// paceCollector sets GOGC now and after each collection.
func paceCollector() {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetGCPercent(percentFor(live[0].Value.Uint64()))
	runtime.AddCleanup(new(*int), func(struct{}) { paceCollector() }, struct{}{})
}
