package memory

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// term is the hash of something that a note can be found by. Its lowest bit marks a weak one, which counts for less.
type term uint32

func (t term) isWeak() bool { return t&1 == 1 }

// hashTerm is FNV-1a.
func hashTerm[T string | []byte](word T, weak bool) term {
	hash := uint32(2166136261)
	for i := range len(word) {
		hash = (hash ^ uint32(word[i])) * 16777619
	}
	if weak {
		return term(hash<<1 | 1)
	}
	return term(hash << 1)
}

// appendTerms adds the terms of s. A word gives its stem, and weakly its exact form and its first four letters,
// so that "prod" finds "production". Chinese and its neighbours do not put spaces between words,
// so they give each pair of characters, and each one. That is weak unless it is Chinese, where one is often a word.
func appendTerms(terms []term, s string) []term {
	if strings.ContainsFunc(s, func(r rune) bool { return r >= utf8.RuneSelf && !isUnspaced(r) }) {
		s = withoutAccents(s)
	}
	word := make([]byte, 0, 64)
	previous := -1 // where the last character starts, if it is of such a script
	for i, r := range s {
		switch {
		case r >= 'a' && r <= 'z' || r >= '0' && r <= '9':
			word = append(word, byte(r))
		case r >= 'A' && r <= 'Z':
			word = append(word, byte(r)+'a'-'A')
		case r >= utf8.RuneSelf && !isUnspaced(r) && unicode.In(r, unicode.L, unicode.N, unicode.M):
			word = utf8.AppendRune(word, unicode.ToLower(r))
		default:
			terms = appendWord(terms, word)
			word = word[:0]
		}
		if r < utf8.RuneSelf || !isUnspaced(r) || isParticle(r) {
			previous = -1
			continue
		}
		end := i + utf8.RuneLen(r)
		terms = append(terms, hashTerm(s[i:end], !unicode.Is(unicode.Han, r)))
		if previous >= 0 {
			terms = append(terms, hashTerm(s[previous:end], false))
		}
		previous = i
	}
	return appendWord(terms, word)
}

// withoutAccents lets "cafe" find "café", and ASCII find full-width letters.
func withoutAccents(s string) string {
	dropAccent := func(r rune) rune {
		if r >= 0x300 && r <= 0x36F {
			return -1
		}
		return r
	}
	return norm.NFC.String(strings.Map(dropAccent, norm.NFKD.String(s)))
}

func isUnspaced(r rune) bool {
	return r >= 0x4E00 && r <= 0x9FFF ||
		r >= 0xE00 && unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul, unicode.Thai)
}

func isParticle(r rune) bool {
	return strings.ContainsRune("的了是吗呢吧啊我你他她它们这那哪什么怎和谁啥呀嘛", r)
}

func appendWord(terms []term, word []byte) []term {
	if len(word) == 0 || isStopWord(word) {
		return terms
	}
	const abbreviation = 4
	terms = append(terms, hashTerm(word, true))
	if len(word) > abbreviation && word[abbreviation-1] >= 'a' && word[abbreviation-1] <= 'z' {
		terms = append(terms, hashTerm(word[:abbreviation], true))
	}
	return append(terms, hashTerm(stem(word), false))
}

// stem takes off English endings, and then keeps a word's start, which serves other languages too.
// It may change word.
func stem(word []byte) []byte {
	const shortest, longest = 3, 6
	cut := func(suffix string) bool {
		rest := len(word) - len(suffix)
		found := rest >= shortest && string(word[rest:]) == suffix
		if found {
			word = word[:rest]
		}
		return found
	}
	if last := word[len(word)-1]; last <= '9' { // a number, or a name such as db12
		return word
	}
	if len(word) > shortest && word[len(word)-2] != 's' {
		cut("s")
	}
	if len(word) > longest { // Shorter words, such as "metal" and "reply", only look as if they had these endings.
		_ = cut("al") || cut("ly") || cut("ment")
	}
	if (cut("ing") || cut("ed")) && len(word) > shortest && word[len(word)-1] == word[len(word)-2] {
		word = word[:len(word)-1]
	}
	cut("e")
	if n := len(word); n > shortest && word[n-1] == 'l' && word[n-2] == 'l' {
		word = word[:n-1]
	}
	if word[len(word)-1] == 'y' {
		word[len(word)-1] = 'i'
	}
	letters := 0
	for i := range word {
		if utf8.RuneStart(word[i]) {
			letters++
		}
		if letters > longest {
			return word[:i]
		}
	}
	return word
}

func isStopWord(word []byte) bool {
	switch string(word) {
	case "a", "about", "again", "all", "also", "although", "am", "among", "an", "and", "any", "are", "as", "at", "be",
		"because", "been", "being", "between", "both", "but", "by", "can", "could", "did", "do", "does", "each",
		"either", "every", "for", "from", "get", "gets", "got", "had", "has", "have", "having", "he", "her", "here",
		"herself", "him", "himself", "his", "how", "i", "if", "in", "into", "is", "it", "its", "itself", "just", "ll",
		"many", "me", "might", "much", "must", "my", "myself", "no", "not", "of", "on", "onto", "or", "other", "our",
		"ourselves", "please", "re", "s", "shall", "she", "should", "so", "some", "such", "t", "than", "that", "the",
		"their", "them", "themselves", "then", "there", "these", "they", "this", "those", "though", "to", "too", "us",
		"ve", "very", "was", "we", "were", "what", "when", "where", "whether", "which", "while", "who", "whom",
		"whose", "why", "will", "with", "would", "you", "your", "yourself":
		return true
	}
	return false
}
