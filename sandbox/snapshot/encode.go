package snapshot

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"slices"
)

// A tree is stored as its differences from a parent, so that a run of many tasks
// in one large folder lists that folder once. The first tree's parent is the zero ID.
//
//	parent id, root, then for each difference: path, fixed-size fields

// savedTree is the tree that a folder's next one is stored as a difference from.
type savedTree struct {
	id   ID
	tree *Tree
}

// maxBases bounds the trees that stay in memory for the sake of smaller differences.
const maxBases = 8

// The flags of a stored entry.
const (
	flagRemoved = 1 << iota
	flagRacy
)

// fieldsSize is the size of what follows a path: flags, skip, mode, size, stamp and id.
const fieldsSize = 1 + 1 + 4 + 8 + 24 + len(ID{})

// Save stores a tree, and returns the id with which [Store.Load] finds it.
func (s *Store) Save(tree *Tree) (ID, error) {
	s.mu.Lock()
	parent := s.bases[tree.Root]
	s.mu.Unlock()
	var before []Entry
	if parent.tree != nil {
		before = parent.tree.Entries
	}
	data := appendString(parent.id[:], tree.Root)
	empty := len(data)
	for pair := range pairs(before, tree.Entries) {
		if pair.Old == nil || pair.New == nil || *pair.Old != *pair.New {
			data = appendEntry(data, pair.Path, pair.New)
		}
	}
	if len(data) == empty && parent.tree != nil {
		return parent.id, nil
	}
	id, err := s.putBytes(data)
	if err != nil {
		return ID{}, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.bases) >= maxBases && parent.tree == nil {
		clear(s.bases)
	}
	s.bases[tree.Root] = savedTree{id, tree}
	return id, s.flush()
}

func appendString(data []byte, s string) []byte {
	return append(binary.AppendUvarint(slices.Grow(data, len(s)+fieldsSize), uint64(len(s))), s...)
}

func appendEntry(data []byte, name string, e *Entry) []byte {
	var flags byte
	if e == nil {
		e = &Entry{}
		flags |= flagRemoved
	}
	if e.racy {
		flags |= flagRacy
	}
	data = append(appendString(data, name), flags, byte(e.Skip))
	data = binary.BigEndian.AppendUint32(data, uint32(e.Mode))
	for _, number := range [...]int64{e.Size, e.stamp.modified, e.stamp.changed, int64(e.stamp.inode)} {
		data = binary.BigEndian.AppendUint64(data, uint64(number))
	}
	return append(data, e.ID[:]...)
}

var errDamagedTree = errors.New("it is damaged")

// Load returns a tree that was saved.
func (s *Store) Load(id ID) (*Tree, error) {
	var chain []storedTree
	for next := id; !next.IsZero(); {
		stored, err := s.loadStored(next)
		if err != nil {
			return nil, fmt.Errorf("the snapshot %.8s: %w", id, err)
		}
		chain = append(chain, stored)
		next = stored.parent
	}
	if len(chain) == 0 {
		return &Tree{}, nil
	}
	// The first tree has every path, in order. Of a path's later differences, the newest counts.
	first := chain[len(chain)-1]
	newest := map[string]Change{}
	for _, stored := range slices.Backward(chain[:len(chain)-1]) {
		for _, change := range stored.changes {
			newest[change.Path] = change
		}
	}
	tree := (&Tree{Root: first.root}).With(first.changes)
	if len(newest) == 0 {
		return tree, nil
	}
	later := slices.Collect(maps.Values(newest))
	Sort(later)
	return tree.With(later), nil
}

type storedTree struct {
	parent  ID
	root    string
	changes []Change
}

func (s *Store) loadStored(id ID) (storedTree, error) {
	content, _, err := s.openObject(id)
	if err != nil {
		return storedTree{}, err
	}
	data, err := io.ReadAll(content)
	if err != nil {
		return storedTree{}, err
	}
	return decodeTree(data)
}

func decodeTree(data []byte) (stored storedTree, err error) {
	in := bytes.NewBuffer(data)
	copy(stored.parent[:], in.Next(len(ID{})))
	stored.root, err = readString(in)
	for err == nil && in.Len() > 0 {
		var change Change
		change, err = readEntry(in)
		stored.changes = append(stored.changes, change)
	}
	return stored, err
}

func readString(in *bytes.Buffer) (string, error) {
	size, err := binary.ReadUvarint(in)
	if err != nil || size > uint64(in.Len()) {
		return "", errDamagedTree
	}
	return string(in.Next(int(size))), nil
}

func readEntry(in *bytes.Buffer) (Change, error) {
	name, err := readString(in)
	if err != nil || in.Len() < fieldsSize {
		return Change{}, errDamagedTree
	}
	fields := in.Next(fieldsSize)
	if fields[0]&flagRemoved != 0 {
		return Change{Path: name}, nil
	}
	number := func(i int) int64 { return int64(binary.BigEndian.Uint64(fields[6+8*i:])) }
	return Change{Path: name, New: &Entry{
		Path:  name,
		racy:  fields[0]&flagRacy != 0,
		Skip:  Skip(fields[1]),
		Mode:  fs.FileMode(binary.BigEndian.Uint32(fields[2:])),
		Size:  number(0),
		stamp: stamp{number(1), number(2), uint64(number(3))},
		ID:    ID(fields[38:]),
	}}, nil
}

// Between is the [Diff] of two saved trees. If one was saved right after the
// other, as a task's start and end mostly are, a series of calls loads each tree once.
func (s *Store) Between(before, after ID) ([]Change, error) {
	if before == after {
		return nil, nil
	}
	old, err := s.loadNext(before)
	if err != nil {
		return nil, err
	}
	now, err := s.loadNext(after)
	if err != nil {
		return nil, err
	}
	return Diff(old, now), nil
}

// loadNext is Load that builds on the tree that it returned last.
func (s *Store) loadNext(id ID) (*Tree, error) {
	s.mu.Lock()
	last := s.loaded
	s.mu.Unlock()
	if last.tree != nil && last.id == id {
		return last.tree, nil
	}
	var tree *Tree
	stored, err := s.loadStored(id)
	if err == nil && last.tree != nil && stored.parent == last.id {
		tree = last.tree.With(stored.changes)
	} else {
		tree, err = s.Load(id)
	}
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.loaded = savedTree{id, tree}
	return tree, nil
}
