package encode

import (
	"encoding/binary"
	"math/bits"
	"slices"
)

const (
	longestMatch = 258
	endOfBlock   = 256
	// longestCode lets a pixel's four codes go into one word, beside the seven bits that may be pending.
	longestCode = 14
)

// block gathers a stretch of a deflate stream that shares one pair of codes.
type block struct {
	pix   []uint32
	depth int // how many of a pixel's channels are written

	parts          []part
	counts         [286]uint32
	channelCounts  [4][256]uint32 // apart, so that a grey pixel does not wait for one counter three times
	distanceCounts [30]uint32
	symbols        int
}

// part is a byte, some pixels as they are, or a copy.
type part struct {
	kind                         partKind
	lengthSymbol, distanceSymbol uint8
	// value is the byte, the first pixel's index or the distance.
	value, length uint32
}

type partKind uint8

const (
	oneByte partKind = iota
	somePixels
	aCopy
)

func (b *block) addByte(value byte) {
	b.parts = append(b.parts, part{kind: oneByte, value: uint32(value)})
	b.counts[value]++
	b.symbols++
}

func (b *block) addPixels(from, to int) {
	b.parts = append(b.parts, part{kind: somePixels, value: uint32(from), length: uint32(to - from)})
	counts := &b.channelCounts
	for _, p := range b.pix[from:to] {
		counts[0][byte(p)]++
		counts[1][byte(p>>8)]++
		counts[2][byte(p>>16)]++
	}
	if b.depth == 4 {
		for _, p := range b.pix[from:to] {
			counts[3][p>>24]++
		}
	}
	b.symbols += to - from
}

// addCopy adds a copy of any length, in bytes.
func (b *block) addCopy(length, distance int) {
	distanceSymbol, _ := prefix(uint32(distance))
	for length > 0 {
		n := min(length, longestMatch)
		if left := length - n; left > 0 && left < 3 {
			n -= 3
		}
		symbol := lengthSymbol(uint32(n))
		b.parts = append(b.parts, part{aCopy, symbol, uint8(distanceSymbol), uint32(distance), uint32(n)})
		b.counts[endOfBlock+1+int(symbol)]++
		b.distanceCounts[distanceSymbol]++
		b.symbols++
		length -= n
	}
}

// lengthSymbol returns the symbol for a copy's length, counted from the first such symbol.
func lengthSymbol(length uint32) uint8 {
	if length == longestMatch {
		return 28
	}
	length -= 3
	extra := uint32(max(bits.Len32(length), 3) - 3)
	return uint8(4*extra + length>>extra)
}

// lengthExtra is how many bits follow each length symbol.
var lengthExtra = [32]uint8{8: 1, 1, 1, 1, 2, 2, 2, 2, 3, 3, 3, 3, 4, 4, 4, 4, 5, 5, 5, 5}

// flush writes the block with codes of its own, and empties it.
func (b *block) flush(w *bitWriter, last bool) {
	for value := range 256 {
		for channel := range b.channelCounts {
			b.counts[value] += b.channelCounts[channel][value]
		}
	}
	b.counts[endOfBlock] = 1
	b.distanceCounts[0]++ // some decoders want two codes at least
	b.distanceCounts[1]++
	codes := huffman(b.counts[:], longestCode)
	distanceCodes := huffman(b.distanceCounts[:], longestCode)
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
	b.putParts(w, (*[286]code)(forWriting(codes)), (*[30]code)(forWriting(distanceCodes)))
	w.putCode(codes[endOfBlock])
	*b = block{pix: b.pix, depth: b.depth, parts: b.parts[:0]}
}

func (b *block) putParts(w *bitWriter, codes *[286]code, distanceCodes *[30]code) {
	room := 2 // words
	for symbol, count := range b.counts {
		room += int(count) * int(codes[symbol].length+1) / 64
	}
	room += len(b.counts) + len(b.parts)/2 // for the rounding above, and for distances
	out := slices.Grow(w.out, 8*room)
	out = out[:cap(out)]
	c := cursor{len(w.out), w.pending, uint(w.count)}.put(out, 0, 0)
	for _, p := range b.parts {
		switch p.kind {
		case oneByte:
			literal := codes[byte(p.value)]
			c = c.put(out, uint64(literal.bits), uint(literal.length))
		case somePixels:
			c = c.putPixels(out, b.pix[p.value:][:p.length], b.depth, codes)
		default:
			length := codes[endOfBlock+1+int(p.lengthSymbol)]
			extra := lengthExtra[p.lengthSymbol&31]
			value, count := length.then(uint64(p.length-3), extra)
			far := distanceCodes[p.distanceSymbol]
			farValue, farCount := far.then(uint64(p.value-1), max(p.distanceSymbol/2, 1)-1)
			c = c.put(out, value|farValue<<(count&63), count+farCount)
		}
	}
	*w = bitWriter{out[:c.at], c.pending, uint32(c.count)}
}

// then returns a code followed by the lowest bits of a number.
func (c code) then(number uint64, extra uint8) (value uint64, count uint) {
	return uint64(c.bits) | (number&(1<<(extra&63)-1))<<(c.length&63), uint(c.length + extra)
}

// cursor is a bitWriter that fits in registers and never branches. Its buffer must have a word to spare.
type cursor struct {
	at      int
	pending uint64
	count   uint
}

// put writes at most 56 bits.
func (c cursor) put(out []byte, value uint64, count uint) cursor {
	c.pending |= value << (c.count & 63)
	count += c.count
	binary.LittleEndian.PutUint64(out[c.at:], c.pending)
	return cursor{c.at + int(count/8), c.pending >> (count & 56), count & 7}
}

func (c cursor) putPixels(out []byte, pix []uint32, depth int, codes *[286]code) cursor {
	for _, p := range pix {
		red, green, blue := &codes[byte(p)], &codes[byte(p>>8)], &codes[byte(p>>16)]
		value := uint64(red.bits) | (uint64(green.bits)|uint64(blue.bits)<<(green.length&63))<<(red.length&63)
		count := uint(red.length + green.length + blue.length)
		if depth == 4 {
			alpha := &codes[p>>24]
			value |= uint64(alpha.bits) << (count & 63)
			count += uint(alpha.length)
		}
		c = c.put(out, value, count)
	}
	return c
}
