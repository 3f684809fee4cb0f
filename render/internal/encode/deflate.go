package encode

import (
	"encoding/binary"
	"slices"
)

// scanlines is the content of a PNG's zlib stream: each row is its filter's
// byte and then its pixels, already filtered.
type scanlines struct {
	bitmap
	depth int // bytes to a pixel; if 1, its number in the workspace's colours
	rows  []scanline
}

type scanline struct {
	rowSums
	filter   byte
	grain    []stretch
	repeated int // how many rows in a row, ending with this one, equal the one above
}

func newScanlines(b bitmap, depth int) scanlines {
	return scanlines{b, depth, make([]scanline, b.height)}
}

// repeats reports whether row y equals the one above, and if so completes it.
func (s *scanlines) repeats(y int) bool {
	if y == 0 || matchLen(s.row(y), s.row(y-1)) < s.width {
		return false
	}
	s.rows[y].rowSums = s.rows[y-1].rowSums
	s.rows[y].repeated = s.rows[y-1].repeated + 1
	return true
}

const (
	deflateWindow = 32768
	// About how many pixels and copies share one pair of codes. A photograph's change less.
	drawnPerBlock, filteredPerBlock = 1 << 12, 1 << 15
)

// deflate returns a zlib stream, which is valid until the workspace is used again. Comparing whole pixels,
// it finds longer matches than a general compressor does in the same time.
func (w *workspace) deflate(lines scanlines) []byte {
	m := &w.matcher
	depth := lines.depth
	r := rules{shortest: 1, longest: lines.width, withinRow: true, aboveCost: 1, farCost: 1, tries: 6}
	if depth == 1 {
		r.shortest = 3
		r.aboveCost = 2
		r.farCost = 2
		r.tries = 3
	}
	// Every row crossed adds its filter's byte to a distance.
	r.farthest = (deflateWindow - deflateWindow/(lines.width*depth+1) - 1) / depth
	m.reset(lines.bitmap, r)

	// Memory that is never written costs nothing, and growing a buffer does.
	w.stream = resize(w.stream, len(lines.pix)*depth*2/3)
	out := bitWriter{out: append(w.stream[:0], 0x78, 0x5e)}
	w.block = block{pix: lines.pix, depth: depth, parts: resize(w.block.parts, drawnPerBlock+lines.width)[:0]}
	for y := range lines.rows {
		w.addRow(&lines, y)
		last := y == lines.height-1
		full := drawnPerBlock
		switch filter := lines.rows[y].filter; {
		case !last && lines.rows[y+1].filter != filter: // its bytes are of another kind
			full /= 4
		case filter != 0:
			full = filteredPerBlock
		}
		if last || w.block.symbols >= full {
			w.block.flush(&out, last)
		}
	}
	w.block.pix = nil
	w.stream = binary.BigEndian.AppendUint32(out.bytes(), lines.checksum())
	return w.stream
}

// addRow adds a row to the block. Its grainy stretches are not searched for copies, since they have none.
func (w *workspace) addRow(lines *scanlines, y int) {
	m := &w.matcher
	row := &lines.rows[y]
	start := y * lines.width
	end := start + lines.width
	w.block.addByte(row.filter)
	// The tokens of a row that equals the one above serve for the next such row.
	beyondRowAbove := func(t token) bool { return t.length > 0 && int(t.value) > lines.width }
	if row.repeated >= 2 && !slices.ContainsFunc(m.tokens, beyondRowAbove) {
		m.scanned = end
		w.addTokens(start, 0)
		return
	}
	at := start
	search := func(to int) {
		m.tokens = m.tokens[:0]
		m.tokenize(at, to)
		w.addTokens(at, at-start)
	}
	for _, grain := range row.grain {
		search(start + grain.from)
		at = start + grain.to
		w.block.addPixels(start+grain.from, at)
		m.scanned = at
	}
	search(end)
}

// addTokens adds the matcher's tokens, which begin at a pixel that is in column x.
func (w *workspace) addTokens(at, x int) {
	b := &w.block
	width := w.matcher.width
	rowStart := at - x
	written := at
	for _, t := range w.matcher.tokens {
		if t.length == 0 {
			at++
			if b.depth == 1 {
				b.addByte(byte(w.colors.number(t.value)))
				written = at
			}
			continue
		}
		if written < at {
			b.addPixels(written, at)
		}
		rowsBack := (t.value + uint32(width-1-(at-rowStart))) / uint32(width)
		b.addCopy(int(t.length)*b.depth, int(t.value)*b.depth+int(rowsBack))
		at += int(t.length)
		written = at
	}
	if written < at {
		b.addPixels(written, at)
	}
}

// rowSums is the sum of a row's bytes, and the sum of that sum's running values.
type rowSums struct{ sum, sums uint64 }

// checksum returns the stream's Adler-32 without spelling out its bytes.
func (s *scanlines) checksum() uint32 {
	const modulus = 65521
	sum := uint64(1)
	sums := uint64(0)
	for _, row := range s.rows {
		sum += uint64(row.filter)
		sums = (sums + sum*uint64(1+s.width*s.depth) + row.sums) % modulus
		sum = (sum + row.sum) % modulus
	}
	return uint32(sums<<16 | sum)
}

// sumPixels sums the first depth channels of each pixel.
func sumPixels(row []uint32, depth int) (r rowSums) {
	// Sixteen pairs of pixels at a time are summed with their channels in lanes of 16 bits.
	const evenLanes = 0x00ff00ff00ff00ff // red and blue
	oddLanes := uint64(evenLanes)        // green and alpha
	if depth == 3 {
		oddLanes = 0x000000ff000000ff
	}
	total := func(lanes uint64) uint64 {
		lanes = lanes&0x0000ffff0000ffff + lanes>>16&0x0000ffff0000ffff
		return lanes&0xffffffff + lanes>>32
	}
	d := uint64(depth)
	for ; len(row) >= 32; row = row[32:] {
		var even, odd, evens, odds uint64
		for chunk, i := (*[32]uint32)(row), 0; i < 32; i += 4 {
			a := uint64(chunk[i&28]) | uint64(chunk[i&28+1])<<32
			b := uint64(chunk[i&28+2]) | uint64(chunk[i&28+3])<<32
			even += a & evenLanes
			odd += a >> 8 & oddLanes
			evens += even
			odds += odd
			even += b & evenLanes
			odd += b >> 8 & oddLanes
			evens += even
			odds += odd
		}
		// A byte is in fewer of the running sums the later it stands in its pair.
		both := even + odd
		const thirdAndFourth = 0xffff0000ffff0000
		late := total(odd) + 2*total(both&thirdAndFourth) + d*total(both>>32)
		r.sums += (32*r.sum+2*(total(evens)+total(odds)))*d - late
		r.sum += total(both)
	}
	for _, p := range row {
		for channel := range depth {
			r.sum += uint64(byte(p >> (8 * channel)))
			r.sums += r.sum
		}
	}
	return r
}
