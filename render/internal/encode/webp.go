package encode

import (
	"encoding/binary"
	"fmt"
	"image"
	"math/bits"
)

// maxWebPSide is the format's limit on width and height.
const maxWebPSide = 16383

// WebP encodes an image losslessly, as RFC 9649 describes.
func WebP(img *image.RGBA) ([]byte, error) {
	if err := checkWebPSize(img.Rect.Dx(), img.Rect.Dy()); err != nil {
		return nil, err
	}
	w := newWorkspace()
	defer w.release()
	return webpFile(appendRIFF(nil, "VP8L", w.lossless(w.unpremultiplied(img)))), nil
}

func checkWebPSize(width, height int) error {
	if width > maxWebPSide || height > maxWebPSide {
		return fmt.Errorf("the image is %dx%d, but WebP allows at most %d pixels each way; use PNG", width, height, maxWebPSide)
	}
	return nil
}

func webpFile(chunks []byte) []byte {
	return appendRIFF(nil, "RIFF", append([]byte("WEBP"), chunks...))
}

func appendRIFF(out []byte, name string, body []byte) []byte {
	out = append(binary.LittleEndian.AppendUint32(append(out, name...), uint32(len(body))), body...)
	if len(body)%2 == 1 {
		out = append(out, 0)
	}
	return out
}

// The format's transforms.
const (
	predictorTransform     = 0
	subtractGreenTransform = 2
)

// lossless returns the body of a VP8L chunk.
func (w *workspace) lossless(b bitmap, opaque bool) []byte {
	var out bitWriter
	out.put(0x2f, 8)
	out.put(uint32(b.width-1), 14)
	out.put(uint32(b.height-1), 14)
	out.putFlag(!opaque)
	out.put(0, 3)

	// With few colours, the cache of recent ones is as good as a palette.
	if palette, _ := w.index(b); palette == nil {
		mode := 2
		b = w.residuals(b, mode)
		out.put(1|subtractGreenTransform<<1, 3)
		out.put(1|predictorTransform<<1, 3)
		const tileBits = 9
		out.put(tileBits-2, 3)
		tiles := func(size int) int { return (size-1)>>tileBits + 1 }
		modes := make([]token, tiles(b.width)*tiles(b.height))
		fill(modes, token{value: uint32(mode) << 8})
		out.putFlag(false) // no colour cache
		out.putTokens(modes, nil, tiles(b.width), 0)
	}
	out.putFlag(false) // no more transforms
	out.put(1|cacheBits<<1, 5)
	out.putFlag(false) // one set of codes for the whole image
	out.putTokens(w.matcher.tokenize(b.pix, b.width), b.pix, b.width, 1<<cacheBits)
	return out.bytes()
}

// withoutGreen takes green from red and blue.
func withoutGreen(p uint32) uint32 { return subtract(p, p>>8&255*0x010001) }

// residuals returns how each pixel differs from its prediction.
func (w *workspace) residuals(b bitmap, mode int) bitmap {
	w.words = resize(w.words, len(b.pix))
	out := bitmap{w.words, b.width, b.height}
	left := uint32(0xff000000)
	for x, p := range b.row(0) {
		out.pix[x], left = withoutGreen(subtract(p, left)), p
	}
	for y := 1; y < b.height; y++ {
		row := b.row(y)
		above, residuals := b.row(y - 1)[:len(row)], out.row(y)[:len(row)]
		clear(residuals)
		residuals[0] = withoutGreen(subtract(row[0], above[0]))
		for x := 1; x < len(row); x++ {
			p, guess := row[x], above[x]
			switch mode {
			case 1:
				guess = row[x-1]
			}
			if p != guess {
				residuals[x] = withoutGreen(subtract(p, guess))
			}
		}
	}
	return out
}

const (
	cacheBits     = 10
	lengthCodes   = 24
	distanceCodes = 40
	// cached marks a token whose value is an index into the colour cache.
	cached = 1 << 31
)

// putTokens writes the five prefix codes and then the tokens that describe pix.
func (w *bitWriter) putTokens(tokens []token, pix []uint32, width, cacheSize int) {
	if cacheSize > 0 {
		useCache(tokens, pix)
	}
	const green, red, blue, alpha, distance = 0, 1, 2, 3, 4
	var counts [5][]uint32
	for i, size := range [5]int{256 + lengthCodes + cacheSize, 256, 256, 256, distanceCodes} {
		counts[i] = make([]uint32, size)
	}
	for i, t := range tokens {
		switch t.length {
		case 0:
			counts[green][t.value>>8&255]++
			counts[red][t.value&255]++
			counts[blue][t.value>>16&255]++
			counts[alpha][t.value>>24]++
		case cached:
			counts[green][256+lengthCodes+t.value]++
		default:
			tokens[i].value = distanceCode(int(t.value), width)
			lengthSymbol, _ := prefix(t.length)
			distanceSymbol, _ := prefix(tokens[i].value)
			counts[green][256+lengthSymbol]++
			counts[distance][distanceSymbol]++
		}
	}
	var codes [5][]code
	for i := range codes {
		codes[i] = w.putCodes(counts[i])
	}
	for _, t := range tokens {
		switch t.length {
		case 0:
			w.putCode(codes[green][t.value>>8&255])
			w.putCode(codes[red][t.value&255])
			w.putCode(codes[blue][t.value>>16&255])
			w.putCode(codes[alpha][t.value>>24])
		case cached:
			w.putCode(codes[green][256+lengthCodes+t.value])
		default:
			w.putPrefixed(codes[green][256:], t.length)
			w.putPrefixed(codes[distance], t.value)
		}
	}
}

// useCache replaces the pixels that the decoder's cache of colours will hold.
func useCache(tokens []token, pix []uint32) {
	var cache [1 << cacheBits]uint32
	slot := func(p uint32) uint32 {
		argb := bits.RotateLeft32(bits.ReverseBytes32(p), -8)
		return argb * 0x1e35a7bd >> (32 - cacheBits)
	}
	for i, t := range tokens {
		if t.length == 0 {
			at := slot(t.value)
			if cache[at] == t.value {
				tokens[i] = token{at, cached}
			}
			cache[at], pix = t.value, pix[1:]
			continue
		}
		if t.value > 1 {
			for copied := pix[:t.length]; len(copied) > 0; copied = copied[runLen(copied):] {
				cache[slot(copied[0])] = copied[0]
			}
		}
		pix = pix[t.length:]
	}
}

// distanceCode returns one of the short codes for the nearest pixels if it can.
func distanceCode(distance, width int) uint32 {
	switch distance {
	case width:
		return 1
	case 1:
		return 2
	case width + 1:
		return 3
	case width - 1:
		return 4
	}
	return uint32(distance) + 120
}

// prefix returns the symbol for a length or distance, and how many bits follow it.
func prefix(value uint32) (symbol, extra uint32) {
	if value--; value < 4 {
		return value, 0
	}
	extra = uint32(bits.Len32(value)) - 2
	return 2*extra + value>>extra, extra
}

func (w *bitWriter) putPrefixed(codes []code, value uint32) {
	symbol, extra := prefix(value)
	w.putCode(codes[symbol])
	w.put((value-1)&(1<<extra-1), extra)
}

// putCodes writes a prefix code for symbols that occur so often, and returns it.
func (w *bitWriter) putCodes(counts []uint32) []code {
	codes := huffman(counts, 15)
	lengths := runsOfLengths(codes)
	if len(lengths.used) == 0 {
		w.put(1, 4) // the simple form, with the one symbol 0
		return codes
	}
	lengthCodes := huffman(lengths.counts[:], 7)
	w.put(0, 1)
	w.put(19-4, 4)
	for _, symbol := range [19]int{17, 18, 0, 1, 2, 3, 4, 5, 16, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15} {
		w.put(uint32(lengthCodes[symbol].length), 3)
	}
	w.putFlag(false) // every symbol's length follows
	forWriting(lengthCodes)
	for _, run := range lengths.runs {
		w.putCode(lengthCodes[run.symbol])
		w.putCode(run.extra)
	}
	forWriting(codes)
	return codes
}

// lengthRuns is the lengths of a code in the symbols that describe them.
type lengthRuns struct {
	runs   []lengthRun
	counts [19]uint32
	used   []int
}

type lengthRun struct {
	symbol uint8
	extra  code
}

func runsOfLengths(codes []code) (l lengthRuns) {
	for i := 0; i < len(codes); {
		zeros := 0
		for i+zeros < len(codes) && zeros < 138 && codes[i+zeros].length == 0 {
			zeros++
		}
		run, n := lengthRun{symbol: codes[i].length}, 1
		switch {
		case zeros >= 11:
			run, n = lengthRun{18, code{uint16(zeros - 11), 7}}, zeros
		case zeros >= 3:
			run, n = lengthRun{17, code{uint16(zeros - 3), 3}}, zeros
		case zeros == 0:
			l.used = append(l.used, i)
		}
		l.runs, i = append(l.runs, run), i+n
		l.counts[run.symbol]++
	}
	return l
}

// forWriting puts each code's first bit lowest. A lone symbol takes no bits.
func forWriting(codes []code) {
	used, last := 0, 0
	for i, c := range codes {
		if c.length > 0 {
			codes[i].bits = bits.Reverse16(c.bits) >> (16 - c.length)
			used, last = used+1, i
		}
	}
	if used == 1 {
		codes[last] = code{}
	}
}

// bitWriter fills bytes from their lowest bit.
type bitWriter struct {
	out     []byte
	pending uint64
	count   uint32
}

func (w *bitWriter) put(value, length uint32) {
	w.pending |= uint64(value) << (w.count & 63)
	if w.count += length; w.count >= 32 {
		w.out = binary.LittleEndian.AppendUint32(w.out, uint32(w.pending))
		w.pending, w.count = w.pending>>32, w.count-32
	}
}

func (w *bitWriter) putCode(c code) { w.put(uint32(c.bits), uint32(c.length)) }

func (w *bitWriter) putFlag(set bool) {
	if set {
		w.put(1, 1)
	} else {
		w.put(0, 1)
	}
}

func (w *bitWriter) bytes() []byte {
	return binary.LittleEndian.AppendUint32(w.out, uint32(w.pending))[:len(w.out)+int(w.count+7)/8]
}
