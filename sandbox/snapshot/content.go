package snapshot

import (
	"bytes"
	"crypto/sha1"
	"errors"
	"fmt"
	"hash"
	"io"
	"io/fs"
	"os"
	"strings"

	"autoclaw/internal/base/paths"
)

// maxInMemory is the size up to which a file is hashed and saved from one reading.
const maxInMemory = 1 << 20

// ErrNotSaved says that a snapshot does not have a file's content.
var ErrNotSaved = errors.New("its content is not in the snapshot")

func newHash(size int64) hash.Hash {
	h := sha1.New()
	_, _ = fmt.Fprintf(h, "blob %d\x00", size)
	return h
}

func hashBytes(data []byte) ID {
	h := newHash(int64(len(data)))
	_, _ = h.Write(data)
	return ID(h.Sum(nil))
}

// hashStream returns the zero ID unless content has exactly that size.
func hashStream(content io.Reader, size int64) ID {
	h := newHash(size)
	buffer := make([]byte, min(size+1, 64<<10))
	if n, err := io.CopyBuffer(h, io.LimitReader(content, size+1), buffer); err != nil || n != size {
		return ID{}
	}
	return ID(h.Sum(nil))
}

// openFile opens a file's content or a link's target.
func openFile(root string, e *Entry) (io.ReadCloser, error) {
	if !e.IsLink() {
		return os.OpenFile(join(root, e.Path), openFlags, 0)
	}
	target, err := os.Readlink(join(root, e.Path))
	return io.NopCloser(strings.NewReader(target)), err
}

// hashFile returns the zero ID for a file that cannot be read.
func hashFile(root string, e *Entry) ID {
	id, _ := readID(root, e)
	return id
}

// readID is hashFile, with an error if it was only for want of descriptors.
func readID(root string, e *Entry) (ID, error) {
	content, err := openFile(root, e)
	if paths.OutOfDescriptors(err) {
		return ID{}, err
	}
	if err != nil {
		return ID{}, nil
	}
	defer func() { _ = content.Close() }()
	return hashStream(content, e.Size), nil
}

// saveFile gives e its id. A file that cannot be read, or that keeps changing,
// stays without one. An error is the store's own, or the machine's.
func (s *Store) saveFile(root string, e *Entry) error {
	content, err := openFile(root, e)
	if paths.OutOfDescriptors(err) {
		return err
	}
	if err != nil {
		return nil
	}
	defer func() { _ = content.Close() }()
	if e.Size <= maxInMemory {
		data := bytes.NewBuffer(make([]byte, 0, e.Size+bytes.MinRead))
		if _, err := data.ReadFrom(io.LimitReader(content, 2*maxInMemory)); err != nil || data.Len() > maxInMemory {
			return nil
		}
		e.Size = int64(data.Len())
		e.ID, err = s.putBytes(data.Bytes())
		return err
	}
	id, err := readID(root, e)
	if id.IsZero() {
		return err
	}
	err = s.put(id, e.Size, verified(io.LimitReader(content, e.Size), id, e.Size))
	if errors.Is(err, errChanged) {
		return nil
	}
	e.ID = id
	return err
}

func (s *Store) putBytes(data []byte) (ID, error) {
	id := hashBytes(data)
	return id, s.put(id, int64(len(data)), bytes.NewReader(data))
}

// verifier fails at the end of content that does not match its id.
type verifier struct {
	content io.Reader
	hash    hash.Hash
	id      ID
}

func verified(content io.Reader, id ID, size int64) io.Reader {
	return &verifier{content, newHash(size), id}
}

func (v *verifier) Read(p []byte) (int, error) {
	n, err := v.content.Read(p)
	_, _ = v.hash.Write(p[:n])
	if errors.Is(err, io.EOF) && ID(v.hash.Sum(nil)) != v.id {
		err = errors.New("its saved content is damaged")
	}
	return n, err
}

// openObject reads from the packs alone.
func (s *Store) openObject(id ID) (io.Reader, int64, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	at, ok := s.objects[id]
	if !ok {
		return nil, 0, ErrNotSaved
	}
	if at.pack == s.own {
		if err := s.flush(); err != nil {
			return nil, 0, err
		}
	}
	return verified(at.reader(), id, at.size), at.size, nil
}

// Keep copies the entry's content from git, if only git has it, so that it outlasts a `git gc`.
func (s *Store) Keep(e *Entry) error {
	if e == nil || e.IsDir() || s.has(e.ID) {
		return nil
	}
	if e.ID.IsZero() {
		return ErrNotSaved
	}
	s.mu.Lock()
	repositories := s.repositories
	s.mu.Unlock()
	for _, repository := range repositories {
		found, err := repository.read(e.ID, e.Size, func(content io.Reader) error {
			return s.put(e.ID, e.Size, content)
		})
		if found || err != nil {
			return err
		}
	}
	return ErrNotSaved
}

// open returns an entry's content. If that was not saved, the file below root
// serves for as long as it has not changed. root can be "".
func (s *Store) open(root string, e *Entry) (io.ReadCloser, error) {
	err := s.Keep(e)
	if err == nil {
		content, _, err := s.openObject(e.ID)
		return io.NopCloser(content), err
	}
	if root != "" {
		if now, statErr := lstat(join(root, e.Path)); statErr == nil && sameContent(e, &now) {
			return openFile(root, e)
		}
	}
	return nil, err
}

// Read returns the content of one of a tree's files.
func (s *Store) Read(tree *Tree, e *Entry) ([]byte, error) {
	content, err := s.open(tree.Root, e)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", e.Path, err)
	}
	defer func() { _ = content.Close() }()
	data := bytes.NewBuffer(make([]byte, 0, e.Size+bytes.MinRead))
	if _, err := data.ReadFrom(content); err != nil {
		return nil, fmt.Errorf("%s: %w", e.Path, err)
	}
	return data.Bytes(), nil
}

// Head returns the first bytes of a file as it is now, which tell its kind.
func (t *Tree) Head(e *Entry) []byte {
	content, err := openFile(t.Root, e)
	if err != nil {
		return nil
	}
	defer func() { _ = content.Close() }()
	head, _ := io.ReadAll(io.LimitReader(content, 16))
	return head
}

// copyFile makes a new file. The kernel does the copying, and shares the blocks where it can.
func copyFile(from, to string, mode fs.FileMode) error {
	source, err := os.OpenFile(from, openFlags, 0)
	if err != nil {
		return err
	}
	defer func() { _ = source.Close() }()
	return createFile(to, mode, source)
}

func createFile(path string, mode fs.FileMode, content io.Reader) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	return fillFile(file, mode, content)
}

func fillFile(file *os.File, mode fs.FileMode, content io.Reader) error {
	_, err := io.Copy(file, content)
	if err == nil {
		_ = file.Chmod(mode) // Some network file systems have no modes.
	}
	return errors.Join(err, file.Close())
}

// NewFile saves content, and returns an entry for a file that has it.
func (s *Store) NewFile(name string, mode fs.FileMode, content []byte) (*Entry, error) {
	id, err := s.putBytes(content)
	return &Entry{Path: name, Mode: mode, Size: int64(len(content)), ID: id}, err
}
