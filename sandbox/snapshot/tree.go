package snapshot

import (
	"cmp"
	"encoding/hex"
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"
)

// ID names content, as git names a blob.
type ID [20]byte

func (id ID) String() string { return hex.EncodeToString(id[:]) }

// IsZero reports whether id names nothing.
func (id ID) IsZero() bool { return id == ID{} }

// MarshalText implements encoding.TextMarshaler.
func (id ID) MarshalText() ([]byte, error) { return []byte(id.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (id *ID) UnmarshalText(text []byte) error {
	if len(text) != hex.EncodedLen(len(id)) {
		return hex.ErrLength
	}
	_, err := hex.Decode(id[:], text)
	return err
}

// Skip says why a snapshot has only an entry's name.
type Skip uint8

// The reasons.
const (
	NotSkipped Skip = iota
	// SkipCache is a folder of dependencies or caches, which a build makes again.
	SkipCache
	// SkipPrivate is a credential file, or the folder of a version control system.
	SkipPrivate
	// SkipExcluded is a device, a socket, a pipe, or what the Options exclude. Copies lack it too.
	SkipExcluded
	// SkipTooMany is a folder that would pass the limit on entries.
	SkipTooMany
	// SkipUnreadable is a folder that cannot be listed.
	SkipUnreadable
)

// Entry is a file, a symbolic link or a folder.
type Entry struct {
	// Path is relative to the tree's root, with slashes.
	Path string
	Mode fs.FileMode
	Size int64
	// ID names a file's content or a link's target. It is zero if that was not saved.
	ID   ID
	Skip Skip

	stamp stamp
	// racy is set if the file was so new that another write could leave its stamp as it is.
	racy bool
}

// stamp changes whenever a file does. The times are in nanoseconds.
type stamp struct {
	modified, changed int64
	inode             uint64
}

// IsDir reports whether the entry is a folder.
func (e *Entry) IsDir() bool { return e.Mode.IsDir() }

// IsLink reports whether the entry is a symbolic link.
func (e *Entry) IsLink() bool { return e.Mode&fs.ModeSymlink != 0 }

// Saved reports whether the entry can be made again from the snapshot.
func (e *Entry) Saved() bool { return e.Skip == NotSkipped && (e.IsDir() || !e.ID.IsZero()) }

// ChangedAt returns when the entry last changed in any way, in nanoseconds since 1970.
func (e *Entry) ChangedAt() int64 { return e.stamp.changed }

// ModifiedAt returns a file's modification time.
func (e *Entry) ModifiedAt() time.Time { return time.Unix(0, e.stamp.modified) }

// Same reports whether two entries, either of which can be nil, have the same kind, mode and content.
func Same(a, b *Entry) bool {
	if a == nil || b == nil {
		return a == b
	}
	return a.Mode == b.Mode && sameContent(a, b)
}

func sameContent(a, b *Entry) bool {
	switch {
	case a.Mode.Type() != b.Mode.Type():
		return false
	case a.IsDir():
		return true
	case a.ID.IsZero() || b.ID.IsZero():
		return a.Size == b.Size && a.stamp.modified == b.stamp.modified
	}
	return a.ID == b.ID
}

// untouched reports whether now, which was just listed, is still the file that e describes.
func (e *Entry) untouched(now *Entry) bool {
	return !e.racy && e.stamp == now.stamp && e.Size == now.Size && e.Mode == now.Mode
}

// Tree is the state of a folder. It does not change once it is made.
type Tree struct {
	// Root is the folder's real path.
	Root string
	// Entries has each folder right before all that it holds.
	Entries []Entry
}

// comparePaths is the order of a tree's entries, in which a slash is the lowest character.
func comparePaths(a, b string) int {
	if a == b {
		return 0
	}
	for i := range min(len(a), len(b)) {
		switch {
		case a[i] == b[i]:
		case a[i] == '/':
			return -1
		case b[i] == '/':
			return 1
		default:
			return cmp.Compare(a[i], b[i])
		}
	}
	return cmp.Compare(len(a), len(b))
}

func isBelow(name, folder string) bool {
	return len(name) > len(folder) && name[len(folder)] == '/' && strings.HasPrefix(name, folder)
}

func (t *Tree) search(name string) (int, bool) {
	return slices.BinarySearchFunc(t.Entries, name, func(e Entry, name string) int {
		return comparePaths(e.Path, name)
	})
}

// Find returns the entry with this path, or nil. A nil Tree has no entries.
func (t *Tree) Find(name string) *Entry {
	if t == nil {
		return nil
	}
	if i, found := t.search(name); found {
		return &t.Entries[i]
	}
	return nil
}

// Below returns all that a folder holds.
func (t *Tree) Below(folder string) []Entry {
	if folder == "." {
		return t.Entries
	}
	start, found := t.search(folder)
	if !found {
		return nil
	}
	return t.Entries[start+1 : subtreeEnd(t.Entries, start)]
}

// subtreeEnd returns the index after entries[i] and all that it holds.
func subtreeEnd(entries []Entry, i int) int {
	end := i + 1
	for end < len(entries) && isBelow(entries[end].Path, entries[i].Path) {
		end++
	}
	return end
}

// SkippedAt returns the skipped entry that is or holds this path, or nil.
func (t *Tree) SkippedAt(name string) *Entry {
	for ; name != "." && name != "/"; name = path.Dir(name) {
		if e := t.Find(name); e != nil && e.Skip != NotSkipped {
			return e
		}
	}
	return nil
}

// With returns the tree as it is after the changes, which must be in its order.
func (t *Tree) With(changes []Change) *Tree {
	entries := make([]Entry, 0, len(t.Entries)+len(changes))
	rest := t.Entries
	for _, change := range changes {
		at, found := (&Tree{Entries: rest}).search(change.Path)
		entries = append(entries, rest[:at]...)
		rest = rest[at:]
		if found {
			rest = rest[1:]
		}
		if change.New != nil {
			entries = append(entries, *change.New)
		}
	}
	return &Tree{Root: t.Root, Entries: append(entries, rest...)}
}
