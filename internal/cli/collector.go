package cli

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"

	"github.com/KimMachineGun/automemlimit/memlimit"
)

const leastGCPercent, mostGCPercent = 30, 400

// tuneCollector lets a usual one-shot end before its first collection, which
// would cost more memory than it frees. Other commands can grow large, so for
// them the collector must know of a container's limit, if there is one.
func tuneCollector(oneShot bool) {
	if !oneShot {
		_, _ = memlimit.Set()
	} else if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(200)
	}
}

// paceCollector suits the collector to a batch, whose heap may hold eight agents or thousands.
// By default a small heap is collected every few tasks, and a large one is left to double.
func paceCollector(agents int) {
	// So many agents fill the heap, as they start, faster than repace can follow.
	const crowd = 256
	switch {
	case os.Getenv("GOGC") != "":
	case agents >= crowd:
		debug.SetGCPercent(leastGCPercent)
	default:
		repace(0)
	}
}

// repace sets the percentage for the heap as it is now, and does so again after the next collection.
func repace(previous int) {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	percent := gcPercentFor(live[0].Value.Uint64())
	if percent != previous {
		debug.SetGCPercent(percent)
	}
	runtime.AddCleanup(new([32]byte), repace, percent)
}

// gcPercentFor allows about 16 MB of garbage between collections, or 30% of a large heap.
func gcPercentFor(liveBytes uint64) int {
	const garbage = 16 << 20
	return int(min(max(100*garbage/max(liveBytes, 1), leastGCPercent), mostGCPercent))
}

// paceCollectorForReport gives up a little time, since a large report keeps an index of all its rows.
func paceCollectorForReport() {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(50)
	}
}

// deferCollection lets one image finish with no garbage collection, which its canvas alone would start, at an
// eighth of the command's whole cost. One PDF is seldom collected later either, since it makes little garbage.
func deferCollection(onePDF bool) {
	if os.Getenv("GOGC") != "" {
		return
	}
	const first, forOnePDF = 800, 200
	later := debug.SetGCPercent(first)
	if onePDF {
		later = forOnePDF
	}
	runtime.AddCleanup(new([32]byte), func(percent int) { debug.SetGCPercent(percent) }, later)
}
