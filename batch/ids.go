package batch

import (
	"hash/maphash"
	"math/bits"
)

// entryIndex is a hash table of entries. For a million it takes 8 MB, where a map takes 50.
type entryIndex struct {
	seed maphash.Seed
	// slots has an entry's index plus one, or zero. At most half are taken.
	slots []int32
}

func newEntryIndex(count int) entryIndex {
	return entryIndex{maphash.MakeSeed(), make([]int32, 2<<bits.Len(uint(count)))}
}

// slotOf returns the place of the entry that has a key, or else the free one where it belongs.
func slotOf[K comparable](x entryIndex, key K, keyOf func(index int32) K) *int32 {
	for at := maphash.Comparable(x.seed, key); ; at++ {
		slot := &x.slots[at&uint64(len(x.slots)-1)]
		if *slot == 0 || keyOf(*slot-1) == key {
			return slot
		}
	}
}

func (a *assembler) slotOfID(id string) *int32 {
	return slotOf(a.byID, id, func(i int32) string { return a.entries[i].id })
}

func (a *assembler) find(id string) (index int32, found bool) {
	slot := *a.slotOfID(id)
	return slot - 1, slot > 0
}

// countTwins returns how many tasks without ids have had this content, and counts the next entry among them.
func (a *assembler) countTwins(content fingerprint) int32 {
	first := slotOf(a.byContent, content, func(i int32) fingerprint { return a.entries[i].fingerprint })
	if *first == 0 {
		*first = int32(len(a.entries)) + 1
		return 0
	}
	a.twins[*first]++
	return a.twins[*first]
}
