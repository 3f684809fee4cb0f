package agent

// Snapshot is a conversation's whole state.
type Snapshot struct{}
