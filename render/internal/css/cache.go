package css

import (
	"hash/crc32"
	"sync"

	"autoclaw/render/internal/picture"
)

// Roughly how much memory a Cache keeps of each kind before it starts afresh.
const (
	styleBytes   = 32 << 20
	pictureBytes = 256 << 20
	// Most pictures that rows name are used once, so they are soon dropped and their memory is used again.
	newPictureBytes = 8 << 20
	maxPicturesMet  = 1 << 16
)

// Cache keeps parsed styles and images from one document to the next. Entries
// are found by their content, so a file that changes is read anew. The zero
// value is ready, and it is safe for concurrent use.
type Cache struct {
	styles, pictures, newPictures store

	mu          sync.Mutex
	picturesMet map[uint32]bool // by checksum
}

type store struct {
	mu      sync.RWMutex
	entries map[cacheKey]any
	size    int
}

// cacheKey names an entry by its source and whatever else its parsing depends on.
type cacheKey struct{ kind, context, source string }

func (s *store) get(key cacheKey) any {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.entries[key]
}

func (s *store) put(key cacheKey, entry any, size, limit int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.size += size; s.size > limit || s.entries == nil {
		s.entries = map[cacheKey]any{}
		s.size = size
	}
	s.entries[key] = entry
}

// cached returns the styles for key. If there are none, build makes them and gives their size.
func cached[T any](c *Cache, key cacheKey, build func() (T, int)) T {
	if c == nil {
		entry, _ := build()
		return entry
	}
	entry, ok := c.styles.get(key).(T)
	if !ok {
		var size int
		entry, size = build()
		c.styles.put(key, entry, size, styleBytes)
	}
	return entry
}

// parsedSize estimates the memory of parsed CSS. It errs high, so that values
// that differ in every document do not pile up.
func parsedSize(source string) int { return 4<<10 + 100*len(source) }

func (c *Cache) sheet(source, dir string) []*item {
	return cached(c, cacheKey{"sheet", dir, source}, func() ([]*item, int) {
		return parseSheet(source, dir), parsedSize(source)
	})
}

func (c *Cache) inlineBlock(source string) *block {
	return cached(c, cacheKey{"inline", "", source}, func() (*block, int) {
		return &block{source: parseDeclarations(tokenize(source))}, parsedSize(source)
	})
}

func (c *Cache) utility(class, body string) []*item {
	return cached(c, cacheKey{"utility", class, body}, func() ([]*item, int) {
		subject := &selector{tests: []test{{kind: testClass, name: class}}, weight: weightClass}
		return parseItems(tokenize(body), []*selector{subject}), parsedSize(body)
	})
}

// picture keeps a picture for long from its second use on.
func (c *Cache) picture(data []byte) (*picture.Picture, error) {
	if c == nil {
		return picture.Decode(data)
	}
	key := cacheKey{source: string(data)}
	if p, ok := c.pictures.get(key).(*picture.Picture); ok {
		return p, nil
	}
	p, ok := c.newPictures.get(key).(*picture.Picture)
	if !ok {
		var err error
		p, err = picture.Decode(data)
		if err != nil {
			return nil, err
		}
	}
	size := 2*len(data) + 4*p.Width*p.Height
	if c.meet(data) {
		c.pictures.put(key, p, size, pictureBytes)
	} else {
		c.newPictures.put(key, p, size, newPictureBytes)
	}
	return p, nil
}

// meet reports whether a picture was asked for before.
func (c *Cache) meet(data []byte) (again bool) {
	sum := crc32.ChecksumIEEE(data)
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.picturesMet == nil || len(c.picturesMet) == maxPicturesMet {
		c.picturesMet = map[uint32]bool{}
	}
	again = c.picturesMet[sum]
	c.picturesMet[sum] = true
	return again
}
