package memory

import (
	"cmp"
	"math"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode"
	"unicode/utf8"

	"autoclaw/internal/base/text"
	"autoclaw/internal/base/textenc"
)

// maxIndexedBytes bounds the text that an Index keeps between searches.
const maxIndexedBytes = 64 << 20

// Source is a file that holds notes.
type Source struct {
	Path string
	// Label says where a note is from, such as "memory/2027-01-04.md".
	Label string
	// Read returns the file's Markdown. If it is nil, the file is that.
	Read func() (string, error)
}

// Note is one entry of a source: an item of a list, or a line with those that go on from it.
type Note struct {
	Label, Heading, Text string
	// lastLine and end say where it ends in its file: on which line, from 1, and at which byte.
	lastLine, end int
	terms         []term
}

// Index ranks notes by their relevance to a question. The files are the truth: it keeps nothing on disk,
// and reads a file again once that has changed. The zero value is ready, and it is safe for concurrent use.
type Index struct {
	mu    sync.Mutex
	files map[string]*indexedFile // by path
	size  int64
}

type indexedFile struct {
	info  os.FileInfo
	notes []Note
	// settled is false if the file was so new that it could change again within one tick of its clock.
	settled bool
}

// notes returns what a source holds now. One that is gone or unreadable holds nothing.
func (x *Index) notes(source Source) []Note {
	info, err := os.Stat(source.Path)
	if err != nil || !info.Mode().IsRegular() || info.Size() > maxIndexedBytes && source.Read == nil {
		return nil
	}
	x.mu.Lock()
	known := x.files[source.Path]
	x.mu.Unlock()
	if known != nil && known.settled && known.info.Size() == info.Size() && known.info.ModTime().Equal(info.ModTime()) {
		return known.notes
	}
	const clockTick = 20 * time.Millisecond
	settled := time.Since(info.ModTime()) > clockTick
	content, err := source.content()
	if err != nil {
		return nil
	}
	notes := splitNotes(content)
	x.mu.Lock()
	defer x.mu.Unlock()
	x.size += int64(len(content))
	if x.files == nil || x.size > maxIndexedBytes {
		x.files = map[string]*indexedFile{}
		x.size = int64(len(content))
	}
	x.files[source.Path] = &indexedFile{info, notes, settled}
	return notes
}

// allNotes returns each source's notes. It uses all cores where there are many files, as after a year of notes.
func (x *Index) allNotes(sources []Source) [][]Note {
	const filesPerWorker = 32
	all := make([][]Note, len(sources))
	workers := min(1+len(sources)/filesPerWorker, runtime.GOMAXPROCS(0))
	readShare := func(worker int) {
		for i := worker; i < len(sources); i += workers {
			all[i] = x.notes(sources[i])
		}
	}
	var others sync.WaitGroup
	for worker := 1; worker < workers; worker++ {
		others.Go(func() { readShare(worker) })
	}
	readShare(0)
	others.Wait()
	return all
}

func (s Source) content() (string, error) {
	if s.Read != nil {
		return s.Read()
	}
	data, err := os.ReadFile(s.Path)
	if err != nil {
		return "", err
	}
	decoded, err := textenc.Decode(s.Path, data)
	if err != nil { // One stray byte must not hide a whole file.
		return text.Valid(string(data)), nil
	}
	return string(decoded), nil
}

func splitNotes(content string) (notes []Note) {
	const usualNotes = 256
	notes = make([]Note, 0, min(strings.Count(content, "\n")+1, usualNotes))
	var heading string
	start, end, number := 0, 0, 0
	isOpen := false // the line before belongs to a note
	for line := range strings.Lines(content) {
		number++
		end += len(line)
		trimmed := strings.TrimSpace(line)
		first, _ := utf8.DecodeRuneInString(line)
		switch {
		case trimmed == "":
			isOpen = false
			continue
		case first == '#' && strings.HasPrefix(strings.TrimLeft(line, "#"), " "):
			heading = strings.TrimLeft(trimmed, "# ")
			isOpen = false
			continue
		case !isOpen || !goesOn(content[start:end-len(line)], first):
			start = end - len(line)
			notes = append(notes, Note{Heading: heading})
			isOpen = true
		}
		note := &notes[len(notes)-1]
		note.Text = strings.TrimSpace(content[start:end])
		note.lastLine = number
		note.end = end
	}
	terms := make([]term, 0, len(content)/2) // one allocation for all notes
	for i := range notes {
		from := len(terms)
		terms = appendTerms(appendTerms(terms, notes[i].Text), notes[i].Heading)
		notes[i].terms = terms[from:]
	}
	return notes
}

// goesOn reports whether a line that starts with first belongs to the note before it.
func goesOn(note string, first rune) bool {
	const wrappedLine = 60
	if !unicode.IsLower(first) {
		return unicode.IsSpace(first) && len(note) < maxEntry
	}
	lastLine := note[strings.LastIndexByte(strings.TrimSpace(note), '\n')+1:]
	endsSentence := strings.HasSuffix(strings.TrimSpace(note), ".")
	return len(lastLine) > wrappedLine && !endsSentence && len(note) < maxEntry
}

// match is a note that has some of a question's terms.
type match struct {
	note  *Note
	label string
	score float64
}

// search returns the best notes by BM25, at most limit of them, and none that is far behind the first.
// Of two that are equally good, the earlier source's wins. It leaves out those for which skip is true.
func (x *Index) search(sources []Source, question string, limit int, skip func(Source, *Note) bool) []Note {
	all := x.allNotes(sources)
	if !slices.ContainsFunc(all, func(notes []Note) bool { return len(notes) > 0 }) {
		return nil
	}
	q := newQuery(question)
	var matches []match
	for n, notes := range all {
		source := sources[n]
		for i := range slices.Backward(notes) {
			if note := &notes[i]; q.count(note) && (skip == nil || !skip(source, note)) {
				matches = append(matches, match{note: note, label: source.Label})
			}
		}
	}
	q.weigh()
	best := 0.0
	for i := range matches {
		matches[i].score = q.score(matches[i].note)
		best = max(best, matches[i].score)
	}
	const leastShare = 0.25
	matches = slices.DeleteFunc(matches, func(m match) bool { return m.score < leastShare*best })
	return pick(matches, limit)
}

// pick takes the best match, again and again. A match loses up to half its score for repeating the words of
// those already taken, so that many notes of one kind do not crowd out the one that differs.
func pick(matches []match, limit int) (found []Note) {
	slices.SortStableFunc(matches, func(a, b match) int { return cmp.Compare(b.score, a.score) })
	const candidates = 500 // bounds the work where thousands of notes match alike
	taken := map[term]bool{}
	for len(found) < limit && len(matches) > 0 {
		var top match
		for _, m := range matches[:min(len(matches), candidates)] {
			if m.score <= top.score {
				break
			}
			m.score *= 1 - repeatedShare(m.note, taken)/2
			if m.score > top.score {
				top = m
			}
		}
		note := *top.note
		note.Label = top.label
		found = append(found, note)
		for _, t := range note.terms {
			taken[t] = true
		}
		matches = slices.DeleteFunc(matches, func(m match) bool { return m.note.Text == note.Text })
	}
	return found
}

// repeatedShare returns how much of a note is among the taken terms, from 0 to 1.
func repeatedShare(note *Note, taken map[term]bool) float64 {
	repeated := 0
	for _, t := range note.terms {
		if taken[t] {
			repeated++
		}
	}
	return float64(repeated) / float64(len(note.terms))
}

// query is a question's terms, with what is known of them in the notes so far.
type query struct {
	places map[term]int // in the slices below
	// mayHave spares most terms of most notes the look-up in places.
	mayHave [1 << 12]bool
	// notesWith counts the notes that have each term, and weights follow from that.
	notesWith []int
	weights   []float64
	// lastSeen is, for each term, the latest of the visits to a note that found it.
	lastSeen []int
	visits   int

	notes, terms int
}

func newQuery(question string) *query {
	const longest = 8 << 10 // A long task says what it is about at its start.
	start, _ := text.Cut(question, longest)
	q := &query{places: map[term]int{}}
	for _, t := range appendTerms(nil, start) {
		if _, known := q.places[t]; !known {
			q.places[t] = len(q.places)
			q.mayHave[int(t)%len(q.mayHave)] = true
		}
	}
	q.notesWith = make([]int, len(q.places))
	q.lastSeen = make([]int, len(q.places))
	return q
}

// eachShared calls visit once for each of the query's terms that a note has.
func (q *query) eachShared(note *Note, visit func(place int)) {
	q.visits++
	for _, t := range note.terms {
		if !q.mayHave[int(t)%len(q.mayHave)] {
			continue
		}
		if place, shared := q.places[t]; shared && q.lastSeen[place] != q.visits {
			q.lastSeen[place] = q.visits
			visit(place)
		}
	}
}

// count adds a note to the statistics, and reports whether it has any term.
func (q *query) count(note *Note) (matches bool) {
	q.notes++
	q.terms += len(note.terms)
	q.eachShared(note, func(place int) {
		q.notesWith[place]++
		matches = true
	})
	return matches
}

// weigh gives rare terms more weight.
func (q *query) weigh() {
	const weakShare = 0.25
	q.weights = make([]float64, len(q.places))
	for t, place := range q.places {
		with := float64(q.notesWith[place])
		q.weights[place] = math.Log(1 + (float64(q.notes)-with+0.5)/(with+0.5))
		if t.isWeak() {
			q.weights[place] *= weakShare
		}
	}
}

// score counts each term once, since a note is too short for a repeat to mean much.
func (q *query) score(note *Note) (score float64) {
	const k1, b = 1.2, 0.75
	q.eachShared(note, func(place int) { score += q.weights[place] })
	relativeLength := float64(len(note.terms)*q.notes) / float64(q.terms)
	return score * (k1 + 1) / (1 + k1*(1-b+b*relativeLength))
}
