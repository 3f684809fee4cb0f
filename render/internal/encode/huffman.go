package encode

import "slices"

// code is a symbol's bits, the first one highest, and their number.
type code struct {
	bits   uint16
	length uint8
}

// usualSymbols is as many as deflate has. Their scratch space stays on the stack.
const usualSymbols = 286

// huffman returns a canonical prefix code for symbols that occur so often,
// with no code longer than limit. Unused symbols get none; a lone one gets one bit.
func huffman(counts []uint32, limit int) []code {
	leaves := make([]uint64, 0, usualSymbols) // the count above the symbol, so that sorting orders by both
	for symbol, n := range counts {
		if n > 0 {
			leaves = append(leaves, uint64(n)<<16|uint64(symbol))
		}
	}
	slices.Sort(leaves)
	codes := make([]code, len(counts))
	if len(leaves) == 0 {
		return codes
	}
	// Counting rare symbols as less rare makes the tree shallower.
	depths := resize(make([]int32, 2*usualSymbols), 2*len(leaves)-1)
	for floor := uint64(1); leafDepths(depths, leaves, floor) > limit; {
		floor *= 2
	}
	var next [18]uint32
	for i, leaf := range leaves {
		length := max(depths[i], 1)
		codes[uint16(leaf)].length = uint8(length)
		next[length+1]++
	}
	for length := 1; length < len(next); length++ {
		next[length] = (next[length-1] + next[length]) << 1
	}
	for symbol, c := range codes {
		if c.length > 0 {
			codes[symbol].bits = uint16(next[c.length])
			next[c.length]++
		}
	}
	return codes
}

// leafDepths builds Huffman's tree. Leaves and inner nodes both come in rising
// weight, so the lightest node is at the front of one or the other.
// It sets the depths of all nodes, the leaves first, and returns the greatest.
func leafDepths(depths []int32, leaves []uint64, floor uint64) int {
	n := len(leaves)
	weights := resize(make([]uint64, 2*usualSymbols), len(depths))
	parents := resize(make([]int32, 2*usualSymbols), len(depths))
	for i, leaf := range leaves {
		weights[i] = max(leaf>>16, floor)
	}
	leaf := 0
	inner := n
	for node := n; node < len(weights); node++ {
		for range 2 {
			child := &inner
			if leaf < n && (inner == node || weights[leaf] <= weights[inner]) {
				child = &leaf
			}
			weights[node] += weights[*child]
			parents[*child] = int32(node)
			*child++
		}
	}
	depths[len(depths)-1] = 0
	for node := len(depths) - 2; node >= 0; node-- {
		depths[node] = depths[parents[node]] + 1
	}
	return int(slices.Max(depths))
}
