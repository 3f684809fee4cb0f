package providers

import (
	"encoding/base64"
	"math/bits"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"autoclaw/agent"
)

// jsonBuf builds a request. The whole conversation is encoded again at every
// step, which makes reflection too slow. Each element of a list is written
// with a comma after it, and end takes back the last one.
type jsonBuf struct{ b []byte }

func (j *jsonBuf) raw(text string) *jsonBuf {
	j.b = append(j.b, text...)
	return j
}

func (j *jsonBuf) bytes(text []byte) *jsonBuf {
	j.b = append(j.b, text...)
	return j
}

func (j *jsonBuf) str(text string) *jsonBuf {
	j.b = appendString(j.b, text)
	return j
}

func (j *jsonBuf) int(n int) *jsonBuf {
	j.b = strconv.AppendInt(j.b, int64(n), 10)
	return j
}

// end writes text, which closes a list or an object, in place of a comma before it.
func (j *jsonBuf) end(text string) *jsonBuf {
	if last := len(j.b) - 1; j.b[last] == ',' {
		j.b = j.b[:last]
	}
	return j.raw(text)
}

// members adds the members of an object to one that already has some.
func (j *jsonBuf) members(object string) *jsonBuf {
	if len(object) > len("{}") {
		j.raw(",").raw(object[1 : len(object)-1])
	}
	return j
}

// base64 writes a string of prefix and data.
func (j *jsonBuf) base64(prefix string, data []byte) *jsonBuf {
	j.str(prefix)
	j.b = base64.StdEncoding.AppendEncode(j.b[:len(j.b)-1], data)
	return j.raw(`"`)
}

func (j *jsonBuf) dataURL(image agent.Image) *jsonBuf {
	return j.base64("data:"+image.MediaType+";base64,", image.Data)
}

// appendString appends text as a JSON string.
func appendString(b []byte, text string) []byte {
	if !utf8.ValidString(text) {
		text = strings.ToValidUTF8(text, "\uFFFD")
	}
	b = append(slices.Grow(b, len(text)+2), '"')
	for {
		n := plainPrefix(text)
		b = append(b, text[:n]...)
		if n == len(text) {
			return append(b, '"')
		}
		const hex = "0123456789abcdef"
		switch c := text[n]; c {
		case '"', '\\':
			b = append(b, '\\', c)
		case '\n':
			b = append(b, '\\', 'n')
		case '\t':
			b = append(b, '\\', 't')
		default:
			b = append(b, '\\', 'u', '0', '0', hex[c>>4], hex[c&15])
		}
		text = text[n+1:]
	}
}

// plainPrefix counts the leading bytes that need no escape, eight at a time.
func plainPrefix(text string) int {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	n := 0
	for ; n+8 <= len(text); n += 8 {
		s := text[n : n+8]
		word := uint64(s[0]) | uint64(s[1])<<8 | uint64(s[2])<<16 | uint64(s[3])<<24 |
			uint64(s[4])<<32 | uint64(s[5])<<40 | uint64(s[6])<<48 | uint64(s[7])<<56
		// A subtraction sets the high bit of an ASCII byte that is a control
		// character, a quote or a backslash. A borrow can only mark later bytes.
		marks := ((word - ones*' ') | ((word ^ ones*'"') - ones) | ((word ^ ones*'\\') - ones)) &^ word & highs
		if marks != 0 {
			return n + bits.TrailingZeros64(marks)/8
		}
	}
	for n < len(text) && text[n] >= ' ' && text[n] != '"' && text[n] != '\\' {
		n++
	}
	return n
}
