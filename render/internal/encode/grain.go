package encode

// stretch is a part of a row.
type stretch struct{ from, to int }

// cell is how many pixels are judged together.
const cell = 32

// findGrain returns the stretches of a row that look like a photograph, or nil if they are too little to
// filter it for. Less will do below other grain, since each change of filter costs.
func findGrain(row, above []uint32, grainAbove []stretch) (grain []stretch) {
	leastFound := len(row) / 12
	if grainAbove != nil {
		leastFound /= 2
	}
	found := 0
	for x := 0; x+cell <= len(row); x += cell {
		if len(grainAbove) > 0 && grainAbove[0].to <= x {
			grainAbove = grainAbove[1:]
		}
		pix, pixAbove := (*[cell]uint32)(row[x:]), (*[cell]uint32)(above[x:])
		belowGrain := len(grainAbove) > 0 && grainAbove[0].from <= x
		if belowGrain && !varied(pix, pixAbove, 11) || !belowGrain && !beginsGrain(pix, pixAbove) {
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

// varied reports whether, of every second pixel, no more than so many are like a neighbour.
func varied(row, above *[cell]uint32, mostAlike int) bool {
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

// rough reports whether the green channel goes up and down in small steps, as in a sky.
// In a gradient or a shadow it goes one way, and in text it jumps.
func rough(row *[cell]uint32) bool {
	const jump = 16
	var ups, downs int32
	for x := 1; x < len(row); x++ {
		step := int32(row[x]>>8&255) - int32(row[x-1]>>8&255)
		if step > jump || step < -jump {
			return false
		}
		ups -= -step >> 31
		downs -= step >> 31
	}
	return min(ups, downs) >= 5
}

// beginsGrain reports whether a cell is surely of a photograph.
func beginsGrain(row, above *[cell]uint32) bool {
	return varied(row, above, 7) && (varied(row, above, 1) || rough(row))
}
