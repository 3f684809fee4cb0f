package encode

import "math/bits"

// token is one pixel, or else a copy of length pixels from value pixels back.
type token struct{ value, length uint32 }

const (
	hashBits  = 14
	chainBits = 16
	// tries is how many borders are looked at for each token.
	tries = 8
	// remembered is how far before the end of a long copy borders are noted.
	remembered = 96
	// patience is the count of misses at which the search thins out.
	patience = 1024
)

// matcher describes an image as pixels and copies of earlier pixels.
//
// A template is runs of one colour, so the matcher remembers only the borders
// between runs, by the two colours that meet there. The best copy for any
// pixel is one that also gets the next border right.
type matcher struct {
	rules
	pix    []uint32
	width  int
	tokens []token

	latest  [1 << hashBits]int32 // the newest border with each hash
	borders [1 << chainBits]border
	count   int32 // of the borders so far, from 1; only the newest are kept
	scanned int   // where the search for borders has got to
	misses  int   // rises while tokens are short
	lastFar int   // the distance of the last copy from afar
}

type border struct {
	at    int32 // the first pixel after it
	older int32 // the one before with the same hash
}

// rules is what a format allows a copy to be, and what it costs.
type rules struct {
	shortest, longest, farthest int
	withinRow                   bool // neither end may cross into another row
	// A copy from the row above, or from elsewhere, must be so many pixels
	// longer than a run to pay for its distance.
	aboveCost, farCost int
}

func (m *matcher) reset(b bitmap, r rules) {
	m.rules, m.pix, m.width, m.count, m.scanned, m.lastFar = r, b.pix, b.width, 1, 1, 0
	m.misses = 0
	clear(m.latest[:])
}

func borderHash(before, after uint32) uint32 {
	return (bits.RotateLeft32(before, 13)*0x85ebca6b + after) * 0x9e3779b1 >> (32 - hashBits)
}

// scanTo remembers the borders before a pixel.
func (m *matcher) scanTo(end int) {
	pix, at, count := m.pix[:end], m.scanned, m.count
	for ; at < end; at++ {
		if pix[at] == pix[at-1] {
			if at+8 < end && pix[at+8] == pix[at] {
				at += matchLen(pix[at:], pix[at-1:]) - 1
			}
			continue
		}
		latest := &m.latest[borderHash(pix[at-1], pix[at])]
		m.borders[count&(1<<chainBits-1)], *latest = border{int32(at), *latest}, count
		count++
	}
	m.scanned, m.count = at, count
}

// tokenize appends the tokens for the pixels from one position up to another.
func (m *matcher) tokenize(from, to int) {
	pix := m.pix
	for i := from; i < to; {
		rest := pix[i:min(i+m.longest, to)]
		run := runLen(rest)
		length, distance, worth := 1, 0, m.shortest-1
		if i > from && pix[i-1] == rest[0] && run >= m.shortest {
			length, distance, worth = run, 1, run
		}
		try := func(d, cost int) {
			need := worth + cost
			if need >= len(rest) || d > i || d > m.farthest || pix[i-d+need] != rest[need] || pix[i-d] != rest[0] {
				return
			}
			n := matchLen(rest, pix[i-d:])
			if m.withinRow {
				n = min(n, m.width-(i-d)%m.width)
			}
			if n > need {
				length, distance, worth = n, d, n-cost
			}
		}
		if distance == 0 && run > m.shortest {
			worth = max(worth, run-1-m.farCost) // a pixel and then a run would do
		}
		try(m.width, m.aboveCost)
		if m.lastFar > 0 {
			try(m.lastFar, m.farCost)
		}
		if run < len(rest) && length < len(rest) {
			m.scanTo(i)
			n := m.latest[borderHash(rest[0], rest[run])]
			for left := tries; left > 0 && n > 0 && m.count-n <= 1<<chainBits; left-- {
				b := m.borders[n&(1<<chainBits-1)]
				d := i + run - int(b.at)
				if d > m.farthest {
					break
				}
				try(d, m.farCost)
				n = b.older
			}
		}
		if distance == 0 {
			m.tokens = append(m.tokens, token{rest[0], 0})
		} else {
			m.tokens = append(m.tokens, token{uint32(distance), uint32(length)})
		}
		if distance > 1 && distance != m.width {
			m.lastFar = distance
		}
		i += length
		m.scanned = max(m.scanned, i-remembered)
		// Searching a photograph is slow and finds nothing.
		if m.misses = min(max(m.misses+4-length, 0), 2*patience); m.misses > patience {
			for end := min(i+12, to); i < end; i++ {
				m.tokens = append(m.tokens, token{pix[i], 0})
			}
			m.scanned = i
		}
	}
}
