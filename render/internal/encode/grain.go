package encode

// stretch is a part of a row.
type stretch struct{ from, to int }

// cell is how many pixels are judged together.
const cell = 32

// findGrain returns the stretches of a row that look like a photograph, or nil if they are too little to
// filter it for. A photo's sky is as smooth as a shadow, which is better copied, so less will do below other grain.
func findGrain(row, above []uint32, grainAbove []stretch) (grain []stretch) {
	mostAlike, leastFound := 1, len(row)/12
	if grainAbove != nil {
		mostAlike, leastFound = 6, len(row)/24
	}
	found := 0
	for x := 0; x+cell <= len(row); x += cell {
		if len(grainAbove) > 0 && grainAbove[0].to <= x {
			grainAbove = grainAbove[1:]
		}
		limit := mostAlike
		if len(grainAbove) > 0 && grainAbove[0].from <= x {
			limit = 10
		}
		if !grainy((*[cell]uint32)(row[x:]), (*[cell]uint32)(above[x:]), limit) {
			continue
		}
		found += cell
		if last := len(grain) - 1; last >= 0 && x-grain[last].to <= 2*cell {
			grain[last].to = x + cell
		} else {
			grain = append(grain, stretch{x, x + cell})
		}
	}
	if found < leastFound {
		return nil
	}
	return grain
}

// grainy reports whether, of every second pixel, no more than so many are like a neighbour.
func grainy(row, above *[cell]uint32, mostAlike int) bool {
	if (row[0]^row[1])|(row[1]^row[2])|(row[cell-1]^row[cell-2])|(row[cell-2]^row[cell-3]) == 0 {
		return false // it is flat at both ends
	}
	for x := 1; x < len(row); x += 2 {
		p := row[x]
		mostAlike -= int((uint64(min(p^row[x-1], p^above[x], p^above[x-1])) - 1) >> 63)
		if mostAlike < 0 {
			return false
		}
		if mostAlike >= (len(row)-x)/2 {
			break
		}
	}
	return true
}
