package css

import (
	"strings"
	"sync"
)

// fetchAhead is how many images are downloaded at once.
const fetchAhead = 8

// prefetcher downloads the next few of a document's images while one is waited for.
type prefetcher struct {
	fetch   func(address string) ([]byte, error)
	images  []string // in the document's order
	places  map[string]int
	started map[string]func() ([]byte, error)
	next    int // the first image that is not started
}

// note adds the address of an image element.
func (p *prefetcher) note(address string) {
	address = strings.TrimSpace(address)
	if p.fetch == nil || !isRemote(address) {
		return
	}
	if p.places == nil {
		p.places = map[string]int{}
		p.started = map[string]func() ([]byte, error){}
	}
	if _, known := p.places[address]; !known {
		p.places[address] = len(p.images)
		p.images = append(p.images, address)
	}
}

// get returns the file at any remote address.
func (p *prefetcher) get(address string) ([]byte, error) {
	if place, known := p.places[address]; known {
		p.next = max(p.next, place+1)
		for ; p.next < min(place+fetchAhead, len(p.images)); p.next++ {
			image := p.images[p.next]
			download := sync.OnceValues(func() ([]byte, error) { return p.fetch(withScheme(image)) })
			p.started[image] = download
			go func() { _, _ = download() }() // it keeps its result
		}
	}
	download, begun := p.started[address]
	if !begun {
		return p.fetch(withScheme(address))
	}
	delete(p.started, address)
	return download()
}
