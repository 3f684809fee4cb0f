package redact

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"slices"
)

type secret struct {
	// value has at least minSecretLength bytes.
	value       []byte
	placeholder string
}

// fewSecrets is the most for which a pass for each is quicker than one pass for all.
const fewSecrets = 12

// set is some secrets, and finds them in time that hardly depends on their number.
type set struct {
	// secrets are in the order of their values, which all differ.
	secrets []secret
	longest int
	// starts has a bit for the hash of each value's first eight bytes. It is nil for few secrets.
	starts []uint64
	shift  uint
}

// newSet keeps the first of the secrets that have one value.
func newSet(secrets []secret) *set {
	slices.SortStableFunc(secrets, func(a, b secret) int { return bytes.Compare(a.value, b.value) })
	s := &set{secrets: slices.CompactFunc(secrets, func(a, b secret) bool { return bytes.Equal(a.value, b.value) })}
	for _, one := range s.secrets {
		s.longest = max(s.longest, len(one.value))
	}
	if len(s.secrets) > fewSecrets {
		words := max(bits.Len(uint(len(s.secrets))), 8)
		s.starts = make([]uint64, 1<<words)
		s.shift = uint(64 - 6 - words)
		for _, one := range s.secrets {
			hash := s.hash(one.value)
			s.starts[hash/64] |= 1 << (hash % 64)
		}
	}
	return s
}

func (s *set) hash(text []byte) uint64 {
	const goldenRatio = 0x9e3779b97f4a7c15
	return binary.LittleEndian.Uint64(text) * goldenRatio >> (s.shift % 64)
}

// search returns the place of the first secret that is not less than text.
func (s *set) search(text []byte) (place int, found bool) {
	return slices.BinarySearchFunc(s.secrets, text, func(one secret, text []byte) int {
		return bytes.Compare(one.value, text)
	})
}

// appendSpans adds where the secrets stand in text. It may leave out one that lies within another.
func (s *set) appendSpans(spans []span, text []byte) []span {
	if s.starts == nil {
		for _, one := range s.secrets {
			spans = one.appendSpans(spans, text)
		}
		return spans
	}
	for at := 0; at+minSecretLength <= len(text); at++ {
		if hash := s.hash(text[at:]); s.starts[hash/64]&(1<<(hash%64)) == 0 {
			continue
		}
		if one := s.longestAtStart(text[at:]); one != nil {
			spans = append(spans, span{at, at + len(one.value), one.placeholder})
		}
	}
	return spans
}

func (s secret) appendSpans(spans []span, text []byte) []span {
	for from := 0; ; from++ {
		i := bytes.Index(text[from:], s.value)
		if i < 0 {
			return spans
		}
		from += i
		spans = append(spans, span{from, from + len(s.value), s.placeholder})
	}
}

// longestAtStart returns the longest secret that text starts with, or nil.
func (s *set) longestAtStart(text []byte) *secret {
	for len(text) >= minSecretLength {
		place, found := s.search(text)
		if found {
			return &s.secrets[place]
		}
		if place == 0 {
			break
		}
		// Any secret that text starts with also starts the one just before text.
		before := s.secrets[place-1].value
		shared := 0
		for shared < len(before) && before[shared] == text[shared] {
			shared++
		}
		text = text[:shared]
	}
	return nil
}

// unfinishedAt returns where the longest end of text begins that more bytes could make a secret of, or len(text).
func (s *set) unfinishedAt(text []byte) int {
	for at := max(0, len(text)-s.longest+1); at < len(text); at++ {
		place, found := s.search(text[at:])
		if found {
			place++
		}
		if place < len(s.secrets) && bytes.HasPrefix(s.secrets[place].value, text[at:]) {
			return at
		}
	}
	return len(text)
}
