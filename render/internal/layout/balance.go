package layout

import "math"

// balanceWork bounds the steps of one balance. Longer lists keep their greedy breaks.
const balanceWork = 20_000_000

// balance cuts count things into the given number of lines, so that the lines
// are as even as they can be, and returns the index at which each ends. length
// measures a line. A line longer than room holds one thing only. Of equal
// choices, the one with fuller early lines wins. The result is nil if there is
// no way, or if it is too much work to find one.
func balance(count, lines int, room float32, length func(from, to int) float32) []int {
	if float64(count)*float64(count)*float64(lines) > balanceWork {
		return nil
	}
	// best[k][i] is the least sum of squared free space for the things from i on, in k lines.
	type choice struct {
		cost float64
		end  int
	}
	best := make([][]choice, lines+1)
	for k := range best {
		best[k] = make([]choice, count+1)
		for from := range best[k] {
			c := &best[k][from]
			if k > 0 || from < count {
				c.cost = math.Inf(1)
			}
			for to := from + 1; k > 0 && to <= count; to++ {
				size := length(from, to)
				if size > room && to > from+1 {
					break
				}
				free := float64(room) - float64(min(size, room))
				if cost := free*free + best[k-1][to].cost; cost <= c.cost {
					*c = choice{cost, to}
				}
			}
		}
	}
	if math.IsInf(best[lines][0].cost, 1) {
		return nil
	}
	ends := make([]int, lines)
	for i, at := 0, 0; i < lines; i++ {
		at = best[lines-i][at].end
		ends[i] = at
	}
	return ends
}
