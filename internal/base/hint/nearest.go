package hint

import (
	"strings"

	"github.com/xrash/smetrics"
)

// Nearest returns the known name that word is probably a misspelling of, or "".
// Letter case, underscores, hyphens and spaces are ignored. Short names must
// otherwise match exactly, since one edit turns them into other real words.
func Nearest(word string, known []string) string {
	word = Fold(word)
	best, bestDistance := "", 3
	for _, name := range known {
		folded := Fold(name)
		if max(len(word)-len(folded), len(folded)-len(word)) > tolerance(folded) {
			continue
		}
		distance := smetrics.WagnerFischer(word, folded, 1, 1, 1)
		if distance == 2 && swapped(word, folded) {
			distance = 1
		}
		if distance <= tolerance(folded) && distance < bestDistance {
			best, bestDistance = name, distance
		}
	}
	return best
}

func tolerance(name string) int {
	switch {
	case len(name) < 4:
		return 0
	case len(name) < 9:
		return 1
	}
	return 2
}

// swapped reports whether a is b with two neighbouring letters exchanged.
func swapped(a, b string) bool {
	for i := 1; len(a) == len(b) && i < len(a); i++ {
		if a[i-1] != b[i-1] {
			return a[i-1] == b[i] && a[i] == b[i-1] && a[i+1:] == b[i+1:]
		}
	}
	return false
}

// Fold drops what people vary in a name: letter case, dashes, underscores and spaces.
func Fold(name string) string {
	return strings.Map(func(r rune) rune {
		if r == '_' || r == '-' || r == ' ' {
			return -1
		}
		return r
	}, strings.ToLower(name))
}
