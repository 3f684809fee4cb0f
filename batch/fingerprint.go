package batch

import (
	"crypto/sha256"
	"crypto/subtle"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"autoclaw/agent"
)

// fingerprint names a task by what it does: its text, attachments, checks,
// folder, variables and needs. Limits and the model are left out, so that raising
// a limit lets a task go on. No two tasks of a manifest share one.
//
// Stored rows and journals depend on how it is computed, which must never change.
type fingerprint [16]byte

func (f fingerprint) String() string { return hex.EncodeToString(f[:]) }

// optional is String, but "" for the zero fingerprint.
func (f fingerprint) optional() string {
	if f == (fingerprint{}) {
		return ""
	}
	return f.String()
}

// mix adds another fingerprint to a sum in which order makes no difference.
func (f *fingerprint) mix(other fingerprint) { subtle.XORBytes(f[:], f[:], other[:]) }

// parseFingerprint returns the zero fingerprint for text that is none.
func parseFingerprint(text string) (f fingerprint, ok bool) {
	if len(text) != hex.EncodedLen(len(f)) {
		return f, false
	}
	if _, err := hex.Decode(f[:], []byte(text)); err != nil {
		return fingerprint{}, false
	}
	return f, true
}

// identity is how stored work is matched to a task.
type identity struct {
	// fingerprint names the task in rows and in the journal.
	fingerprint fingerprint
	// sorted is the fingerprint that it would have with its schema's keys in order, and with its
	// check as version 1 may have stored it.
	sorted fingerprint
}

// sortedIfOther returns what a row stores of sorted, which is usually the fingerprint itself.
func (id identity) sortedIfOther() string {
	if id.sorted == id.fingerprint {
		return ""
	}
	return id.sorted.String()
}

// hasher computes fingerprints in reused buffers.
type hasher struct {
	buffer []byte
	names  []string
	// sortedSchemas has each schema with its keys in order.
	sortedSchemas map[string]string
	// files has the digest of each attachment, by its path.
	files map[string]fileDigest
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

// content is the identity of a task apart from its id.
func (h *hasher) content(item Item) identity {
	schema := string(item.Task.Schema)
	id := identity{fingerprint: h.contentWith(item, schema)}
	id.sorted = id.fingerprint
	// Version 1 took a pipeline that hid its exit code. Mending that must not repeat the finished task.
	unmended, mended := strings.CutPrefix(item.Task.Verify, "set -o pipefail;")
	mended = mended && agent.CheckVerify(unmended) != nil
	if mended {
		item.Task.Verify = strings.TrimSpace(unmended)
	}
	if sorted := h.sortKeys(item.Task.Schema); sorted != schema || mended {
		id.sorted = h.contentWith(item, sorted)
	}
	// What was added after the first release counts only where a task has it.
	if item.ForEach != "" {
		return h.derive("forEach", id, item.ForEach)
	}
	if item.Task.RunIn != "" {
		id = h.derive("runIn", id, item.Task.RunIn)
	}
	if item.Task.Isolated() {
		id = h.derive("isolate", id, "")
	}
	for _, path := range item.Task.Attach {
		id = h.derive("attach", id, h.digest(path).sum)
	}
	return id
}

func (h *hasher) contentWith(item Item, schema string) fingerprint {
	task := &item.Task
	h.add(task.Text, task.Verify, schema, task.Dir, strconv.Itoa(len(task.Env)))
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

func (h *hasher) sortKeys(schema json.RawMessage) string {
	if len(schema) == 0 {
		return ""
	}
	sorted, ok := h.sortedSchemas[string(schema)]
	if !ok {
		if h.sortedSchemas == nil {
			h.sortedSchemas = map[string]string{}
		}
		sorted = gjson.GetBytes(schema, `@pretty:{"sortKeys":true}|@ugly`).Raw
		h.sortedSchemas[string(schema)] = sorted
	}
	return sorted
}

// derive returns the identity of a task that is like another but for one detail.
func (h *hasher) derive(kind string, from identity, detail string) identity {
	h.add(kind, string(from.fingerprint[:]), detail)
	id := identity{fingerprint: h.sum()}
	id.sorted = id.fingerprint
	if from.sorted != from.fingerprint {
		h.add(kind, string(from.sorted[:]), detail)
		id.sorted = h.sum()
	}
	return id
}

// named is the identity of a task that has an id.
func (h *hasher) named(content identity, id string) identity { return h.derive("id", content, id) }

// twin is the identity of a task with no id, after earlier ones just like it.
func (h *hasher) twin(content identity, earlier int32) identity {
	if earlier == 0 {
		return content
	}
	return h.derive("twin", content, strconv.Itoa(int(earlier)))
}

// repeated is the identity of a task's nth run under Repeat. The first is the task itself.
func (h *hasher) repeated(task identity, n int32) identity {
	if n <= 1 {
		return task
	}
	return h.derive("repeat", task, strconv.Itoa(int(n)))
}
