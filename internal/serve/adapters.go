package serve

import (
	"fmt"

	"autoclaw/internal/serve/channel"
)

// NewAdapter returns the adapter for a platform, named as in the settings.
func NewAdapter(platform string, _ channel.Options) (channel.Channel, error) {
	return nil, fmt.Errorf("this build has no adapter for %s", platform)
}
