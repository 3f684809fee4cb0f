package snapshot

import (
	"bufio"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"
)

// A pack is a file of records, which only the process that made it appends to.
// A record has a kind, the content's size in eight bytes, its id, and the content.
const (
	packSuffix = ".pack1"
	headerSize = int64(1 + 8 + len(ID{}))

	kindContent = 'c'
	// kindRepository has the path of a git folder that holds more of the content.
	kindRepository = 'g'
)

// Store is a folder that holds snapshots and their content. It is safe for concurrent use.
type Store struct {
	dir string

	mu      sync.Mutex
	packs   []*os.File
	objects map[ID]location
	// own is the pack that this store writes, through out. It is made on first use.
	own     *os.File
	out     *bufio.Writer
	written int64
	// failed is the first error in writing, after which the pack's end is unknown.
	failed       error
	repositories []*blobReader
	// bases has the tree of each folder that later ones are stored as differences from.
	bases map[string]savedTree
	// loaded is the tree that was last loaded for Between.
	loaded savedTree
}

type location struct {
	pack         *os.File
	offset, size int64
}

// OpenStore opens the store in dir, which is made when something is first saved.
func OpenStore(dir string) (*Store, error) {
	s := &Store{dir: dir, objects: map[ID]location{}, bases: map[string]savedTree{}}
	names, err := packNames(dir)
	for _, name := range names {
		err = errors.Join(err, s.readPack(filepath.Join(dir, name)))
	}
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func packNames(dir string) ([]string, error) {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var names []string
	for _, entry := range entries {
		if strings.HasSuffix(entry.Name(), packSuffix) {
			names = append(names, entry.Name())
		}
	}
	return names, err
}

// readPack indexes a pack, up to where a crash may have cut it off.
func (s *Store) readPack(path string) error {
	pack, err := os.Open(path)
	if err != nil {
		return err
	}
	s.packs = append(s.packs, pack)
	info, err := pack.Stat()
	if err != nil {
		return err
	}
	var header [headerSize]byte
	for offset := int64(0); offset+headerSize <= info.Size(); {
		if _, err := pack.ReadAt(header[:], offset); err != nil {
			return err
		}
		at := location{pack, offset + headerSize, int64(binary.BigEndian.Uint64(header[1:]))}
		if at.size < 0 || at.size > info.Size()-at.offset {
			return nil
		}
		switch header[0] {
		case kindContent:
			s.objects[ID(header[9:])] = at
		case kindRepository:
			gitDir, err := io.ReadAll(at.reader())
			if err != nil {
				return err
			}
			s.noteRepository(string(gitDir))
		default:
			return nil
		}
		offset = at.offset + at.size
	}
	return nil
}

func (at location) reader() io.Reader { return io.NewSectionReader(at.pack, at.offset, at.size) }

// Import gives s all that the store in dir holds, by hard links where it can.
func (s *Store) Import(dir string) error {
	names, err := packNames(dir)
	if err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, name := range names {
		if err := s.link(filepath.Join(dir, name)); err != nil {
			return err
		}
	}
	return nil
}

func (s *Store) link(path string) error {
	name := filepath.Base(path)
	if slices.ContainsFunc(s.packs, func(pack *os.File) bool { return filepath.Base(pack.Name()) == name }) {
		return nil
	}
	if err := os.MkdirAll(s.dir, 0o700); err != nil {
		return err
	}
	own := filepath.Join(s.dir, name)
	err := os.Link(path, own)
	if err != nil {
		err = copyFile(path, own, 0o600)
	}
	if err == nil {
		err = s.readPack(own)
	}
	if err != nil {
		_ = os.Remove(own) // It would stand in the next try's way.
	}
	return err
}

// borrow links those of another store's packs that are at least half wanted, so
// that a chain of runs does not keep content which none of them needs. With a
// maxAge, what a pack has of files that are long gone does not stay for ever either.
func (s *Store) borrow(other *Store, wanted []ID, maxAge time.Duration) {
	useful := map[*os.File]int64{}
	for _, id := range wanted {
		at := other.objects[id]
		useful[at.pack] += at.size
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, pack := range other.packs {
		info, err := pack.Stat()
		if err == nil && 2*useful[pack] >= info.Size() && (maxAge == 0 || time.Since(info.ModTime()) < maxAge) {
			_ = s.link(pack.Name()) // The files are read instead.
		}
	}
}

func (s *Store) has(id ID) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	_, ok := s.objects[id]
	return ok
}

func (s *Store) size() int64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.written
}

// errChanged says that content was not what its id and size promised.
var errChanged = errors.New("its content changed while it was read")

// put adds content under its id, unless that is there.
func (s *Store) put(id ID, size int64, content io.Reader) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, ok := s.objects[id]; ok {
		return nil
	}
	at, err := s.appendRecord(kindContent, id, size, content)
	if err == nil {
		s.objects[id] = at
	}
	return err
}

// appendRecord takes back a record whose content fails to be read. The store is locked.
func (s *Store) appendRecord(kind byte, id ID, size int64, content io.Reader) (location, error) {
	if s.own == nil && s.failed == nil {
		s.failed = s.createPack()
	}
	if s.failed != nil {
		return location{}, s.failed
	}
	header := binary.BigEndian.AppendUint64([]byte{kind}, uint64(size))
	_, _ = s.out.Write(append(header, id[:]...)) // A bufio.Writer repeats its error.
	n, err := io.Copy(s.out, content)
	if err == nil && n == size {
		at := location{s.own, s.written + headerSize, size}
		s.written = at.offset + size
		return at, nil
	}
	s.failed = s.rewind()
	if s.failed != nil {
		return location{}, s.failed
	}
	return location{}, errChanged
}

func (s *Store) rewind() error {
	if err := s.out.Flush(); err != nil {
		return err
	}
	if err := s.own.Truncate(s.written); err != nil {
		return err
	}
	_, err := s.own.Seek(s.written, io.SeekStart)
	return err
}

func (s *Store) createPack() error {
	if err := os.MkdirAll(s.dir, 0o700); err != nil {
		return err
	}
	path := filepath.Join(s.dir, strings.ToLower(rand.Text()[:12])+packSuffix)
	pack, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	s.own = pack
	// The wrapper hides the file's ReadFrom, which would pass a failed write for a failed read.
	s.out = bufio.NewWriterSize(struct{ io.Writer }{pack}, 64<<10)
	s.packs = append(s.packs, pack)
	return nil
}

func (s *Store) flush() error {
	if s.out != nil && s.failed == nil {
		s.failed = s.out.Flush()
	}
	return s.failed
}

// Sync returns once all that was saved is on disk.
func (s *Store) Sync() error {
	s.mu.Lock()
	err := s.flush()
	own := s.own
	s.mu.Unlock()
	if err != nil || own == nil {
		return err
	}
	return own.Sync()
}

// Close writes what is buffered, and does not sync it.
func (s *Store) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	err := s.flush()
	for _, repository := range s.repositories {
		repository.close()
	}
	for _, pack := range s.packs {
		err = errors.Join(err, pack.Close())
	}
	return err
}

func (s *Store) addRepository(gitDir string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.noteRepository(gitDir) {
		return nil
	}
	_, err := s.appendRecord(kindRepository, ID{}, int64(len(gitDir)), strings.NewReader(gitDir))
	return err
}

// noteRepository reports whether the repository is new to the store.
func (s *Store) noteRepository(gitDir string) bool {
	if slices.ContainsFunc(s.repositories, func(r *blobReader) bool { return r.gitDir == gitDir }) {
		return false
	}
	s.repositories = append(s.repositories, &blobReader{gitDir: gitDir})
	return true
}
