package encode

import (
	"encoding/binary"
	"math/bits"
	"slices"
)

// scanlines is the content of a PNG's zlib stream: each row is its filter's
// byte and then its pixels, already filtered.
type scanlines struct {
	bitmap
	filters []byte
	depth   int    // bytes to a pixel
	indexes []byte // if depth is 1, what stands for each pixel
}

const (
	deflateWindow = 32768
	longestMatch  = 258
	endOfBlock    = 256
	// symbolsPerBlock is about how many symbols share one pair of codes.
	symbolsPerBlock = 1 << 14
)

// deflate returns a zlib stream. Comparing whole pixels, it finds longer
// matches than a general compressor does in the same time.
func (w *workspace) deflate(lines scanlines) []byte {
	m, depth := &w.matcher, lines.depth
	r := rules{shortest: 1, longest: lines.width, withinRow: true, aboveCost: 1, farCost: 1}
	if depth == 1 {
		r.shortest, r.aboveCost, r.farCost = 3, 2, 2
	}
	// Every row crossed adds its filter's byte to a distance.
	r.farthest = (deflateWindow - deflateWindow/(lines.width*depth+1) - 1) / depth
	m.reset(lines.bitmap, r)

	out := bitWriter{out: []byte{0x78, 0x5e}}
	// A symbol is a byte, or a match's length above its distance.
	symbols := w.symbols[:0]
	for y, filter := range lines.filters {
		symbols = append(symbols, uint32(filter))
		m.tokens = m.tokens[:0]
		m.tokenize(y*lines.width, (y+1)*lines.width)
		x := 0
		for _, t := range m.tokens {
			switch {
			case t.length > 0:
				rowsBack := (int(t.value) - x + lines.width - 1) / lines.width
				symbols = appendMatch(symbols, int(t.length)*depth, int(t.value)*depth+rowsBack)
			case depth == 1:
				symbols = append(symbols, uint32(lines.indexes[y*lines.width+x]))
			default:
				symbols = append(symbols, t.value&255, t.value>>8&255, t.value>>16&255, t.value>>24)[:len(symbols)+depth]
			}
			x += max(int(t.length), 1)
		}
		if last := y == lines.height-1; last || len(symbols) >= symbolsPerBlock {
			out.putBlock(symbols, last)
			symbols = symbols[:0]
		}
	}
	w.symbols = symbols
	return binary.BigEndian.AppendUint32(out.bytes(), lines.checksum())
}

func appendMatch(symbols []uint32, length, distance int) []uint32 {
	for length > 0 {
		n := min(length, longestMatch)
		if left := length - n; left > 0 && left < 3 {
			n -= 3
		}
		symbols, length = append(symbols, uint32(n<<16|distance)), length-n
	}
	return symbols
}

// lengthSymbol returns the symbol for a match's length, and the bits that follow it.
func lengthSymbol(length uint32) (uint32, code) {
	if length == longestMatch {
		return 285, code{}
	}
	length -= 3
	extra := uint32(max(bits.Len32(length), 3) - 3)
	return 257 + 4*extra + length>>extra, code{uint16(length & (1<<extra - 1)), uint8(extra)}
}

// putBlock writes symbols as a block with codes of its own.
func (w *bitWriter) putBlock(symbols []uint32, last bool) {
	var counts [286]uint32
	counts[endOfBlock] = 1
	distanceCounts := [30]uint32{1, 1} // some decoders want two codes at least
	for _, s := range symbols {
		if s < 256 {
			counts[s]++
			continue
		}
		length, _ := lengthSymbol(s >> 16)
		distance, _ := prefix(s & 0xffff)
		counts[length]++
		distanceCounts[distance]++
	}
	codes, distanceCodes := huffman(counts[:], 15), huffman(distanceCounts[:], 15)
	runs, lengthCodes := describe(slices.Concat(codes, distanceCodes))
	w.putFlag(last)
	w.put(2, 2)
	w.put(uint32(len(codes)-257), 5)
	w.put(uint32(len(distanceCodes)-1), 5)
	w.put(19-4, 4)
	for _, symbol := range [19]int{16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15} {
		w.put(uint32(lengthCodes[symbol].length), 3)
	}
	w.putRuns(runs, forWriting(lengthCodes))
	codes, distanceCodes = forWriting(codes), forWriting(distanceCodes)
	for _, s := range symbols {
		if s < 256 {
			w.putCode(codes[s])
			continue
		}
		length, extra := lengthSymbol(s >> 16)
		w.putCode(codes[length])
		w.putCode(extra)
		w.putPrefixed(distanceCodes, s&0xffff)
	}
	w.putCode(codes[endOfBlock])
}

// checksum returns the stream's Adler-32 without spelling out its bytes.
func (s scanlines) checksum() uint32 {
	const modulus = 65521
	sum, sums := uint64(1), uint64(0)
	var rowSum, rowSums uint64
	for y, filter := range s.filters {
		if row := s.row(y); y == 0 || matchLen(row, s.row(y-1)) < len(row) {
			if s.depth == 1 {
				rowSum, rowSums = sumBytes(s.indexes[y*s.width:][:s.width])
			} else {
				rowSum, rowSums = sumPixels(row, s.depth)
			}
		}
		sum += uint64(filter)
		sums = (sums + sum*uint64(1+s.width*s.depth) + rowSums) % modulus
		sum = (sum + rowSum) % modulus
	}
	return uint32(sums<<16 | sum)
}

// sumBytes returns the sum of the bytes, and the sum of its running values.
func sumBytes(row []byte) (sum, sums uint64) {
	for _, b := range row {
		sum += uint64(b)
		sums += sum
	}
	return sum, sums
}

// sumPixels is sumBytes for the first depth channels of each pixel.
func sumPixels(row []uint32, depth int) (sum, sums uint64) {
	// Sixteen pixels are summed with their channels in lanes of 16 bits.
	for chunk := range slices.Chunk(row, 16) {
		var lanes, running uint64
		for _, p := range chunk {
			lanes += (uint64(p) | uint64(p)<<24) & 0x00ff00ff00ff00ff
			running += lanes
		}
		if depth == 3 {
			lanes, running = lanes<<16>>16, running<<16>>16
		}
		red, blue, green, alpha := lanes&0xffff, lanes>>16&0xffff, lanes>>32&0xffff, lanes>>48
		all := running&0xffff + running>>16&0xffff + running>>32&0xffff + running>>48
		sums += (sum*uint64(len(chunk))+all)*uint64(depth) - green - 2*blue - 3*alpha
		sum += red + green + blue + alpha
	}
	return sum, sums
}
