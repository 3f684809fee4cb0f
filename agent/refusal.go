package agent

import (
	"cmp"

	"autoclaw/internal/base/hint"
	"autoclaw/internal/base/shellcmd"
	"autoclaw/sandbox"
)

// Obstacle is something that kept a call from its work. It stands, across
// attempts and resumes, until a call of a later reply has an effect: only then
// can the model have seen it and found another way.
type Obstacle struct {
	Reason string `json:"reason"`
	// Reply is the number of the reply whose call met it.
	Reply int `json:"reply"`
}

// noteObstacles folds a call's outcome into the obstacles that stand.
func (s *Snapshot) noteObstacles(outcome Outcome) {
	if outcome.Effective {
		s.Worked = true
		for _, obstacle := range []*Obstacle{&s.Standing, &s.Shortage} {
			if obstacle.Reply < s.Replies {
				*obstacle = Obstacle{}
			}
		}
	}
	if outcome.Refused != "" {
		s.Refused = outcome.Refused
	}
	if outcome.Stands {
		s.Standing = Obstacle{outcome.Refused, s.Replies}
	}
	if outcome.Shortage != "" {
		s.Shortage = Obstacle{outcome.Shortage, s.Replies}
	}
}

// stands decides whether a refusal keeps the task from completing. That of a
// read does not, nor that of a clean-up, which is a deletion after other work.
// A task that is only to plan needs nothing that can be refused.
func (r *run) stands(effects sandbox.Effects) bool {
	if r.agent.Plans || !changes(effects) {
		return false
	}
	cleanUp := effects.Kind() == sandbox.EffectCommand && r.state.Worked && shellcmd.OnlyDeletes(effects.Command)
	return !cleanUp
}

// changes reports whether a call may change anything, as opposed to only looking.
func changes(effects sandbox.Effects) bool {
	switch effects.Kind() {
	case sandbox.EffectRead, sandbox.EffectFetch:
		return false
	case sandbox.EffectCommand:
		return len(effects.Writes) > 0 || !shellcmd.OnlyReads(effects.Command)
	}
	return true
}

// refusal returns the reason of the refusal that blocks the task, or "". One
// that does not stand still blocks an answer that follows it with no finish.
func (r *run) refusal() string {
	s := &r.state
	switch {
	case s.Final:
		return s.Refused
	case s.Finished:
		return s.Standing.Reason
	}
	return cmp.Or(s.Standing.Reason, s.Refused)
}

// obstacle returns the ending of a task that something keeps from completing, or nil.
func (r *run) obstacle() error {
	if shortage := r.state.Shortage.Reason; shortage != "" {
		return shortageEnding(shortage)
	}
	if refused := r.refusal(); refused != "" {
		return hint.Wrap(endAs(Blocked, "a call was refused, and no later work made up for it: %s", refused),
			"lift the refusal, or give --verify a command that shows that the task is done")
	}
	return nil
}
