package batch

import (
	"hash/maphash"
	"math/bits"
)

// idIndex finds entries by id. For a million tasks it takes 8 MB, where a map takes 50.
type idIndex struct {
	seed maphash.Seed
	// slots has an entry's index plus one, or zero. At most half are taken.
	slots []int32
}

func newIDIndex(count int) idIndex {
	return idIndex{maphash.MakeSeed(), make([]int32, 2<<bits.Len(uint(count)))}
}

// slot returns the place that has this id, or else the free one where it belongs.
func (x idIndex) slot(entries []entry, id string) *int32 {
	for at := maphash.String(x.seed, id); ; at++ {
		slot := &x.slots[at&uint64(len(x.slots)-1)]
		if *slot == 0 || entries[*slot-1].id == id {
			return slot
		}
	}
}

func (a *assembler) find(id string) (index int32, found bool) {
	slot := *a.byID.slot(a.entries, id)
	return slot - 1, slot > 0
}
