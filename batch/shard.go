package batch

import (
	"encoding/binary"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"
)

// Shard is one of Count shares of a manifest, numbered from 0.
type Shard struct {
	Index int `json:"index"`
	Count int `json:"count"`
}

// ParseShard reads "I/N".
func ParseShard(text string) (Shard, error) {
	left, right, _ := strings.Cut(text, "/")
	index, err := strconv.Atoi(strings.TrimSpace(left))
	count, _ := strconv.Atoi(strings.TrimSpace(right))
	if err != nil || index < 0 || index >= count {
		return Shard{}, fmt.Errorf("bad shard %q: in I/N, I counts from 0 and is less than N", text)
	}
	return Shard{index, count}, nil
}

func (s Shard) String() string { return fmt.Sprintf("%d/%d", s.Index, s.Count) }

const shardInfix = ".shard-"

// Path returns the shard's own name for a file: NAME.shard-I.jsonl for NAME.jsonl.
func (s Shard) Path(path string) string {
	ext := filepath.Ext(path)
	return strings.TrimSuffix(path, ext) + shardInfix + strconv.Itoa(s.Index) + ext
}

// ShardOfPath undoes Shard.Path.
func ShardOfPath(path string) (whole string, index int, ok bool) {
	at := strings.LastIndex(path, shardInfix)
	if at < 0 {
		return path, 0, false
	}
	digits, _, _ := strings.Cut(path[at+len(shardInfix):], ".")
	index, err := strconv.Atoi(digits)
	if err != nil {
		return path, 0, false
	}
	return path[:at] + path[at+len(shardInfix)+len(digits):], index, true
}

// Share returns the tasks that belong to s. A task's shard depends only on its
// id, or its content if it has none, so editing the manifest moves no other task.
// Tasks joined by needs go where the first of them goes.
func (m *Manifest) Share(s Shard) *Manifest {
	first := m.firstOfGroup()
	share := new(*m)
	share.entries = nil
	share.shard = &s
	newIndex := make([]int32, len(m.entries))
	var h hasher
	for i, e := range m.entries {
		leader := &m.entries[first[i]]
		key := leader.fingerprint
		if leader.named {
			key = h.repeated(h.named(identity{}, leader.id), leader.repeat).fingerprint
		} else if leader.respellable && leader == &m.entries[i] {
			share.spelling.mix(key)
		}
		if binary.BigEndian.Uint64(key[:])%uint64(s.Count) == uint64(s.Index) {
			newIndex[i] = int32(len(share.entries))
			share.entries = append(share.entries, e)
		}
	}
	for i := range share.entries {
		share.entries[i].renumberNeeds(func(need int32) int32 { return newIndex[need] })
	}
	return share
}

// firstOfGroup returns for each task the first one that needs join it to.
func (m *Manifest) firstOfGroup() []int32 {
	first := make([]int32, len(m.entries))
	for i := range first {
		first[i] = int32(i)
	}
	find := func(i int32) int32 {
		for first[i] != i {
			first[i] = first[first[i]]
			i = first[i]
		}
		return i
	}
	for i := range m.entries {
		for _, need := range m.entries[i].needs {
			a, b := find(int32(i)), find(need)
			first[max(a, b)] = min(a, b)
		}
	}
	for i := range first {
		first[i] = find(int32(i))
	}
	return first
}

// placement returns what a shard's row says of its place in the whole batch.
func (m *Manifest) placement(e *entry) Placement {
	if m.shard == nil {
		return Placement{}
	}
	return Placement{Shard: *m.shard, Position: int(e.position), Tasks: m.size}
}
