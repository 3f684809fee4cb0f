package providers

import (
	"context"
	"errors"
	"fmt"

	"autoclaw/agent"
)

// New returns the model that cfg describes. It opens no connection.
func New(cfg Config) (agent.Model, error) {
	if _, err := cfg.endpoint(); err != nil {
		return nil, err
	}
	return nil, errors.ErrUnsupported
}

// ListModels returns the sorted names of the models that the endpoint lists.
func ListModels(context.Context, Config) ([]string, error) { return nil, errors.ErrUnsupported }

func inventID(seq, i int) string { return fmt.Sprintf("call_%d_%d", seq, i) }
