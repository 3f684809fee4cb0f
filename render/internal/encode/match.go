package encode

// token is one pixel, or else a copy of length pixels from value pixels back.
type token struct{ value, length uint32 }

const (
	longestCopy  = 4096
	farthestCopy = 1<<20 - 120
	hashBits     = 15
)

// matcher finds the repeats in an image.
type matcher struct {
	tokens []token
	latest []int32 // by a hash of a few pixels, where they last began a token
}

// tokenize describes pix as pixels and copies. Most of a template repeats the
// pixel before or the row above; a hash finds letters that were drawn before.
func (m *matcher) tokenize(pix []uint32, width int) []token {
	m.tokens, m.latest = m.tokens[:0], resize(m.latest, 1<<hashBits)
	clear(m.latest)
	lastDistance := width + 1
	for i := 0; i < len(pix); {
		rest := pix[i:min(i+longestCopy, len(pix))]
		// A copy must beat the best so far by its handicap, in pixels, since a
		// far one costs more bits.
		length, distance := 1, 0
		try := func(d, handicap int) {
			if need := length + handicap; d > 0 && d <= i && need < len(rest) && pix[i-d+need] == rest[need] && pix[i-d] == rest[0] {
				if n := matchLen(rest, pix[i-d:]); n > need {
					length, distance = n, d
				}
			}
		}
		try(width, 0)
		try(1, 0)
		try(width-1, 1)
		try(lastDistance, 2)
		if len(rest) >= 4 {
			slot := &m.latest[(((rest[0]*31+rest[1])*61+rest[2])*127+rest[3])*0x9e3779b1>>(32-hashBits)]
			if d := i - int(*slot); d <= farthestCopy {
				try(d, 3)
			}
			*slot = int32(i)
		}
		if distance == 0 {
			m.tokens = append(m.tokens, token{rest[0], 0})
		} else {
			m.tokens = append(m.tokens, token{uint32(distance), uint32(length)})
			if distance > width {
				lastDistance = distance
			}
		}
		i += length
	}
	return m.tokens
}
