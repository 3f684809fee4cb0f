package snapshot

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
	"strings"
)

// In git's binary patches, each line starts with a letter that gives its number
// of bytes, and has five of these digits for every four bytes.
const (
	base85Digits = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~"
	lineLetters  = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
)

type base85Writer struct {
	out  *bufio.Writer
	line [len(lineLetters)]byte
	used int
}

func (w *base85Writer) Write(data []byte) (int, error) {
	for rest := data; len(rest) > 0; {
		n := copy(w.line[w.used:], rest)
		rest = rest[n:]
		w.used += n
		if w.used == len(w.line) {
			w.endLine()
		}
	}
	return len(data), nil
}

func (w *base85Writer) endLine() {
	if w.used == 0 {
		return
	}
	clear(w.line[w.used:])
	text := append(w.out.AvailableBuffer(), lineLetters[w.used-1])
	for i := 0; i < w.used; i += 4 {
		number := binary.BigEndian.Uint32(w.line[i:])
		var digits [5]byte
		for d := 4; d >= 0; d-- {
			digits[d] = base85Digits[number%85]
			number /= 85
		}
		text = append(text, digits[:]...)
	}
	_, _ = w.out.Write(append(text, '\n')) // Flush repeats the error.
	w.used = 0
}

var errBase85 = errors.New("a binary line is damaged")

// base85Reader decodes one line at a time, so that a large file is never in memory twice.
type base85Reader struct {
	lines string
	// values has each character's value, or -1.
	values [256]int8
	buffer [len(lineLetters)]byte
	unread []byte
}

func newBase85Reader(lines string) *base85Reader {
	r := &base85Reader{lines: lines}
	for c := range r.values {
		r.values[c] = int8(strings.IndexByte(base85Digits, byte(c)))
	}
	return r
}

func (r *base85Reader) Read(data []byte) (n int, err error) {
	for n < len(data) && err == nil {
		if len(r.unread) == 0 {
			var line string
			line, r.lines, _ = strings.Cut(r.lines, "\n")
			if line == "" {
				return n, io.EOF
			}
			r.unread, err = appendBase85(r.buffer[:0], line, &r.values)
		}
		copied := copy(data[n:], r.unread)
		r.unread = r.unread[copied:]
		n += copied
	}
	return n, err
}

// appendBase85 decodes a line that is not empty.
func appendBase85(data []byte, line string, values *[256]int8) ([]byte, error) {
	size := strings.IndexByte(lineLetters, line[0]) + 1
	digits := line[1:]
	if size == 0 || len(digits) != (size+3)/4*5 {
		return nil, errBase85
	}
	end := len(data) + size
	for ; digits != ""; digits = digits[5:] {
		var number uint32
		for _, c := range []byte(digits[:5]) {
			digit := values[c]
			if digit < 0 {
				return nil, errBase85
			}
			number = number*85 + uint32(digit)
		}
		data = binary.BigEndian.AppendUint32(data, number)
	}
	return data[:end], nil
}
