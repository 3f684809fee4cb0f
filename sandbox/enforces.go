package sandbox

import "autoclaw/sandbox/internal/confine"

// Backend names what confines commands: "bwrap", "landlock", "seatbelt" or "none".
func (s *Sandbox) Backend() string { return s.backend.Name() }

// Warning is set when a best-effort sandbox leaves commands unconfined.
func (s *Sandbox) Warning() string {
	if machine, ok := s.backend.(*confine.Machine); ok {
		return machine.Warning()
	}
	return ""
}

// Guarantee is one rule for commands, and whether the back end enforces it.
type Guarantee struct {
	Rule     string `json:"rule"`
	Enforced bool   `json:"enforced"`
}

// Enforces says which rules hold for commands. The file tools obey them all. A custom back end has none.
func (s *Sandbox) Enforces() []Guarantee {
	machine, ok := s.backend.(*confine.Machine)
	if !ok {
		return nil
	}
	can := machine.Abilities()
	rules := []Guarantee{
		{"writes stay in the allowed folders", can.Files},
		{"credential files are closed", can.Files},
		{"git's hooks, .env files, .autoclaw and a batch's files stay as they are", can.Files},
		{"modes and times outside the allowed folders stay as they are", can.Modes},
		{"a stopped write is reported even if the command hides it", can.Monitor},
		{"tasks that run at once have a private /tmp", can.PrivateTemp},
		{"sockets that run programs or hold keys are closed", can.Sockets},
		{"the network can be limited to --allow-host", can.AllowList},
	}
	if !s.config.AllowSignals {
		rules = append(rules, Guarantee{"signals reach only the task's own processes", can.Signals})
	}
	if s.config.NoNetwork {
		rules = append(rules, Guarantee{"the network is off", can.Network})
	}
	return rules
}

// NotEnforced returns the rules that the back end cannot enforce. It is empty where nothing is meant to be confined.
func (s *Sandbox) NotEnforced() (rules []string) {
	for _, g := range s.Enforces() {
		if !g.Enforced && s.config.Mode != FullAccess {
			rules = append(rules, g.Rule)
		}
	}
	return rules
}

// ShowsCopies reports whether commands see a private [Copy] at the original's path.
func (s *Sandbox) ShowsCopies() bool {
	machine, ok := s.backend.(*confine.Machine)
	return ok && machine.Abilities().Copies
}

// Closed reports whether a real path is among the credentials that no task may read.
func (s *Sandbox) Closed(path string) bool { return s.guard.IsClosed(path) }
