package config

// Serve has the settings of the always-on agent.
type Serve struct{}
