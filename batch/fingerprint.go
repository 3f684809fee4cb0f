package batch

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"slices"
	"strconv"
)

// fingerprint names a task by what it does: its text, checks, folder, variables
// and needs. Limits and the model are left out, so that raising a limit lets a
// task go on. No two tasks of a manifest share one.
//
// Stored rows and journals depend on how it is computed, which must never change.
type fingerprint [16]byte

func (f fingerprint) String() string { return hex.EncodeToString(f[:]) }

func parseFingerprint(text string) (f fingerprint, ok bool) {
	if len(text) != hex.EncodedLen(len(f)) {
		return f, false
	}
	_, err := hex.Decode(f[:], []byte(text))
	return f, err == nil
}

// hasher computes fingerprints in reused buffers.
type hasher struct {
	buffer []byte
	names  []string
}

func (h *hasher) add(parts ...string) {
	for _, part := range parts {
		h.buffer = append(binary.AppendUvarint(h.buffer, uint64(len(part))), part...)
	}
}

func (h *hasher) sum() fingerprint {
	sum := sha256.Sum256(h.buffer)
	h.buffer = h.buffer[:0]
	return fingerprint(sum[:len(fingerprint{})])
}

func (h *hasher) content(item Item) fingerprint {
	task := &item.Task
	h.add(task.Text, task.Verify, string(task.Schema), task.Dir, strconv.Itoa(len(task.Env)))
	h.names = h.names[:0]
	for name := range task.Env {
		h.names = append(h.names, name)
	}
	slices.Sort(h.names)
	for _, name := range h.names {
		h.add(name, task.Env[name])
	}
	h.names = append(h.names[:0], item.Needs...)
	slices.Sort(h.names)
	h.add(h.names...)
	return h.sum()
}

// named is the fingerprint of a task that has an id.
func (h *hasher) named(content fingerprint, id string) fingerprint {
	h.add("id", string(content[:]), id)
	return h.sum()
}

// twin is the fingerprint of a task with no id, after earlier ones just like it.
func (h *hasher) twin(content fingerprint, earlier int32) fingerprint {
	if earlier == 0 {
		return content
	}
	h.add("twin", string(content[:]), strconv.Itoa(int(earlier)))
	return h.sum()
}
