package winnow_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"indexer/internal/winnow"
)

func TestEachItemIsSettledOnceAndOnlyTheBadOnesAlone(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		bad, rate := make([]bool, 1+random.IntN(2000)), []float64{0, 0.002, 0.3, 1}[random.IntN(4)]
		for i := range bad {
			bad[i] = random.Float64() < rate
		}
		var rejected []bool
		calls := 0
		reached := winnow.Through(len(bad), func(from, to int) int {
			calls++
			refused := slices.Contains(bad[from:to], true)
			if refused && to-from > 1 {
				return 0
			}
			rejected = append(rejected, slices.Repeat([]bool{refused}, to-from)...)
			return to - from
		})
		if !slices.Equal(rejected, bad[:reached]) || reached == 0 || calls > 500 || rate == 0 && calls > 1 || rate < 0.01 && reached < len(bad) {
			t.Fatalf("with a share of %v bad, %d calls reach %d of %d items, and reject %v", rate, calls, reached, len(bad), rejected)
		}
	}
}
