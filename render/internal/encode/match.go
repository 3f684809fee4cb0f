package encode

import "math/bits"

// token is one pixel, or else a copy of length pixels from value pixels back.
type token struct{ value, length uint32 }

const (
	hashBits  = 14
	chainBits = 16
	// maxMisses is the count of misses at which the search thins out.
	maxMisses = 1024
	// lookAhead is how far it then searches, and stride how far it moves on.
	lookAhead = 12
	stride    = 96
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
	next    int32 // the first border that the tokens have not passed
	scanned int   // where the search for borders has got to
	found   []int32
	misses  int // rises while tokens are short
	lastFar int // the distance of the last copy from afar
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
	tries              int // how many borders are looked at for each token
}

func (m *matcher) reset(b bitmap, r rules) {
	m.rules = r
	m.pix = b.pix
	m.width = b.width
	m.count = 1
	m.next = 1
	m.scanned = 1
	m.misses = 0
	m.lastFar = 0
	clear(m.latest[:])
}

func (m *matcher) border(n int32) *border { return &m.borders[n&(1<<chainBits-1)] }

// findBorders returns, in buffer if it fits, where pix changes colour.
func findBorders(buffer []int32, pix []uint32) []int32 {
	buffer = resize(buffer, len(pix))
	n := 0
	at := 1
	last := pix[0]
	// Borders cannot be foreseen, so every place is stored and only they are kept.
	note := func(at int, p uint32) {
		buffer[n] = int32(at)
		n += int((uint64(p^last) + 1<<32 - 1) >> 32)
		last = p
	}
	for ; at+8 <= len(pix); at += 8 {
		p := (*[8]uint32)(pix[at:])
		if (p[0]^last)|(p[1]^last)|(p[2]^last)|(p[3]^last)|(p[4]^last)|(p[5]^last)|(p[6]^last)|(p[7]^last) == 0 {
			continue
		}
		for i := 0; i < 8; i += 2 {
			note(at+i, p[i])
			note(at+i+1, p[i+1])
		}
	}
	for ; at < len(pix); at++ {
		note(at, pix[at])
	}
	return buffer[:n]
}

// scanTo remembers the borders before a pixel.
func (m *matcher) scanTo(end int) {
	start := m.scanned - 1
	count := m.count
	pix := m.pix[start:end]
	m.found = findBorders(m.found, pix)
	for _, at := range m.found {
		latest := &m.latest[(bits.RotateLeft32(pix[at-1], 13)*0x85ebca6b+pix[at])*0x9e3779b1>>(32-hashBits)]
		*m.border(count) = border{int32(start) + at, *latest}
		*latest = count
		count++
	}
	m.scanned = end
	m.count = count
}

// tokenize appends the tokens for the pixels from one position up to another.
func (m *matcher) tokenize(from, to int) {
	for i := from; i < to; {
		horizon := min(m.longest, len(m.borders)/4)
		if m.misses > maxMisses {
			horizon = lookAhead
		}
		end := min(i+horizon, to)
		if m.scanned < end {
			m.scanTo(min(end+horizon, to))
		}
		length, distance := m.bestCopy(i, end, i > from)
		if distance == 0 {
			m.tokens = append(m.tokens, token{m.pix[i], 0})
		} else {
			m.tokens = append(m.tokens, token{uint32(distance), uint32(length)})
		}
		if distance > 1 && distance != m.width {
			m.lastFar = distance
		}
		i += length

		// Searching a photograph is slow and finds nothing.
		m.misses = max(m.misses+4-length, 0)
		if length >= lookAhead {
			m.misses = min(m.misses, maxMisses*7/8)
		}
		if m.misses > maxMisses {
			for end := min(i+stride, to); i < end; i++ {
				m.tokens = append(m.tokens, token{m.pix[i], 0})
			}
			m.scanned = max(m.scanned, i)
			m.misses = maxMisses + lookAhead
		}
	}
}

// bestCopy returns the best copy for the pixels from i up to end, or one pixel
// at no distance. It may repeat the pixel before only if there is one.
func (m *matcher) bestCopy(i, end int, hasBefore bool) (length, distance int) {
	rest := m.pix[i:end]
	pix := m.pix
	for m.next < m.count && int(m.border(m.next).at) <= i {
		m.next++
	}
	run := len(rest)
	if m.next < m.count {
		run = min(run, int(m.border(m.next).at)-i)
	}
	// Failing all else, there is one pixel and then a run of it.
	length = 1
	worth := max(m.shortest-1, run-1-m.farCost)
	if hasBefore && pix[i-1] == rest[0] && run >= m.shortest {
		length = run
		distance = 1
		worth = run
	}
	farthest := min(i, m.farthest)
	try := func(d, cost int) {
		need := worth + cost
		if need >= len(rest) || d > farthest || (pix[i-d+need]^rest[need])|(pix[i-d]^rest[0]) != 0 {
			return
		}
		n := matchLen(rest, pix[i-d:])
		if m.withinRow {
			n = min(n, m.width-int(uint32(i-d)%uint32(m.width)))
		}
		if n > need {
			length = n
			distance = d
			worth = n - cost
		}
	}
	try(m.width, m.aboveCost)
	if m.lastFar > 0 {
		try(m.lastFar, m.farCost)
	}
	if max(run, length) == len(rest) {
		return length, distance
	}
	n := m.border(m.next).older
	for left := m.tries; left > 0 && n > 0 && int(m.count-n) <= len(m.borders); left-- {
		b := m.border(n)
		d := i + run - int(b.at)
		if d > m.farthest {
			break
		}
		try(d, m.farCost)
		n = b.older
	}
	return length, distance
}
