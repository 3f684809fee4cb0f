package agent

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"autoclaw/sandbox"
	"autoclaw/sandbox/redact"
)

// Question is a call that waits for a person's decision. The call stays unanswered
// in the journal, so a resume comes to it again, and finds its [Decision] or waits on.
type Question struct {
	// Place stands for the call's position in this run of this task. No other call has the same.
	Place string          `json:"place"`
	Tool  string          `json:"tool"`
	Args  json.RawMessage `json:"args"`
	// Effects says in words all that the call will do.
	Effects string `json:"effects"`
	// Reason is why it needs approval. Dangerous says that the gate refuses it.
	Reason    string `json:"reason"`
	Dangerous bool   `json:"dangerous,omitempty"`
}

// Key names exactly this call with these arguments. Whoever decides computes it
// from what they were shown, so a stored question that was altered matches no call.
func (q Question) Key() string {
	// Marshalling removes the differences in spacing and escapes that storing a question can make.
	encoded, _ := json.Marshal([]any{q.Place, q.Tool, q.Args, q.Dangerous})
	return fmt.Sprintf("%.16x", sha256.Sum256(encoded))
}

// Decision is a person's answer to a [Question].
type Decision struct {
	// Key is the question's.
	Key      string `json:"key"`
	Approved bool   `json:"approved"`
	// Expires is when an approval stops counting. A denial does not expire.
	Expires time.Time `json:"expires,omitzero"`
	// Reason is told to the model with a denial.
	Reason string `json:"reason,omitempty"`
}

// Holds reports whether the decision still counts.
func (d Decision) Holds() bool { return !d.Approved || time.Now().Before(d.Expires) }

// waiting is the ending of a run whose next calls need decisions.
type waiting struct{ questions []Question }

func (w *waiting) Error() string { return w.Unwrap().Error() }

func (w *waiting) Unwrap() error { return endAs(Waiting, "a call awaits approval") }

// waitingOf returns the questions that a call or a run ended with, or nil.
func waitingOf(err error) *waiting {
	if f, ok := errors.AsType[*fatal](err); ok {
		err = f.error
	}
	w, _ := errors.AsType[*waiting](err)
	return w
}

// ChildPath returns the Record.Child of the subagent that a call starts: the call
// at index in that reply of the agent whose own path is parent.
func ChildPath(parent string, reply, index int) string {
	return strings.TrimPrefix(fmt.Sprintf("%s/%d.%d", parent, reply, index), "/")
}

func (r *run) question(c *call, verdict sandbox.Verdict) Question {
	root := r.root()
	// The task's id is left out, since it changes when a manifest's lines move.
	path := ChildPath(strings.TrimPrefix(r.path(), root.task.ID), r.state.Replies, c.index)
	place := fmt.Appendf(nil, "%d %q %s", root.began.UnixNano(), root.task.Turn, path)
	return Question{
		Place: fmt.Sprintf("%.12x", sha256.Sum256(place)),
		Tool:  c.Name, Args: json.RawMessage(r.safeArgs(c.Args)),
		Effects: r.redact(Describe(c.action.Effects)), Reason: r.redact(verdict.Reason), Dangerous: verdict.Dangerous,
	}
}

// decision returns what a person decided about c. Their approval of a call that
// the gate refused also covers it once the gate does not, but not the reverse.
func (r *run) decision(c *call, verdict sandbox.Verdict) (Decision, bool) {
	decisions := r.root().task.Decisions
	if len(decisions) == 0 {
		return Decision{}, false
	}
	question := r.question(c, verdict)
	for _, dangerous := range []bool{true, false} {
		question.Dangerous = dangerous
		key := question.Key()
		i := slices.IndexFunc(decisions, func(d Decision) bool { return d.Key == key && d.Holds() })
		if i >= 0 && (dangerous || !verdict.Dangerous || !decisions[i].Approved) {
			return decisions[i], true
		}
	}
	return Decision{}, false
}

// applyDecision settles a call that the policy does not deny, if a person has decided about it.
func (r *run) applyDecision(c *call, verdict sandbox.Verdict) (decided bool, refusal error) {
	if verdict.Decision == sandbox.Deny {
		return false, nil
	}
	decision, decided := r.decision(c, verdict)
	if !decided {
		return false, nil
	}
	if !decision.Approved {
		reason := strings.TrimSuffix("the operator denied this call: "+decision.Reason, ": ")
		return true, &sandbox.Refusal{Reason: reason}
	}
	c.approval = decision.Key
	return true, nil
}

// askLater leaves c for a person, unless no resume could run it.
func (r *run) askLater(c *call, verdict sandbox.Verdict) error {
	question := r.question(c, verdict)
	if redact.HasPlaceholder(string(question.Args)) {
		return &sandbox.Refusal{
			Reason: "the call needs approval, and cannot wait for it with a secret's value in it; use the variable",
		}
	}
	return &fatal{&waiting{[]Question{question}}}
}

// gatherQuestions completes the questions of a reply that has begun to wait, so
// that a person can decide about all at once. It lets the calls that are running
// end, since stopping a subagent would cut its commands off. The calls from next
// on have not been started.
func (r *run) gatherQuestions(ctx context.Context, w *waiting, running []*call, next int) {
	for _, c := range running {
		if !c.wait(ctx) {
			continue
		}
		if also := waitingOf(c.err); also != nil {
			w.questions = append(w.questions, also.questions...)
		}
		r.mu.Lock()
		r.unsettled.AddAll(c.output.usage)
		r.mu.Unlock()
	}
	calls := r.state.Messages[r.state.lastReply()].Calls
	for i := next; i < len(calls); i++ {
		c := &call{Call: calls[i], index: i}
		c.Args = cmp.Or(c.Args, "{}")
		if r.bind(c) != nil || c.ends {
			continue
		}
		// The verdict may change by the time the call is due, and it is judged again then.
		if verdict := r.box.Judge(c.action.Effects); verdict.Decision == sandbox.Ask {
			if also := waitingOf(r.askLater(c, verdict)); also != nil {
				w.questions = append(w.questions, also.questions...)
			}
		}
	}
}
