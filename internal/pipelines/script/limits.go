package script

import (
	"fmt"
	"runtime/metrics"
	"sync"
	"time"

	"github.com/dlclark/regexp2/v2"
	"github.com/dop251/goja"
)

const (
	timeLimit    = time.Second
	memoryLimit  = 256 << 20
	maxCallDepth = 1000
	// tick is how often a run is looked at. Nearly all end before the first.
	tick = 10 * time.Millisecond
)

// An interrupt does not reach into a match, and goja has no setting of its own for this.
func init() { regexp2.DefaultMatchTimeout = 2 * timeLimit }

// watch interrupts a runtime that goes past a limit, until the returned function is called.
//
// It counts ticks and does not read the clock, so a process that was frozen or
// throttled does not blame the record. Go cannot tell whose memory is whose, so
// the limit is on the growth of the whole heap.
func watch(vm *goja.Runtime) (stop func() (interrupted bool)) {
	var (
		mu                   sync.Mutex
		timer                *time.Timer
		stopped, interrupted bool
		spent                time.Duration
		baseline             uint64
	)
	look := func() {
		mu.Lock()
		defer mu.Unlock()
		heap := heapBytes()
		if spent += tick; spent == tick {
			baseline = heap
		}
		switch {
		case stopped:
		case spent >= timeLimit:
			vm.Interrupt(fmt.Sprintf("ran for over %s", timeLimit))
		case heap > baseline+memoryLimit:
			vm.Interrupt(fmt.Sprintf("took over %d MiB", memoryLimit>>20))
		default:
			timer.Reset(tick)
			return
		}
		interrupted = true
	}
	mu.Lock()
	defer mu.Unlock()
	timer = time.AfterFunc(tick, look)
	return func() bool {
		mu.Lock()
		defer mu.Unlock()
		stopped = true
		timer.Stop()
		return interrupted
	}
}

func heapBytes() uint64 {
	sample := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}
