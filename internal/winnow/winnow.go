// Package winnow finds the items for whose sake a server refuses a whole batch.
package winnow

// maxRefusals bounds the calls for a batch of which most is bad. Each round of its sender still gets further.
const maxRefusals = 200

// Through offers the items up to count in their order, all at once if it can.
//
// try returns how many it has settled from the start of a part, and may go past its end to give up.
// It returns 0 for a part that was refused whole, which is then offered again in
// smaller ones. So it must settle a part of one. Through returns where it has stopped.
func Through(count int, try func(from, to int) (settled int)) (reached int) {
	for size, refusals := count, 0; reached < count && refusals < maxRefusals; {
		size = min(size, count-reached)
		if settled := try(reached, reached+size); settled > 0 {
			reached, size = reached+settled, 2*size
		} else {
			refusals, size = refusals+1, max(size/2, 1)
		}
	}
	return reached
}
