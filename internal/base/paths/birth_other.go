//go:build !linux && !darwin

package paths

import (
	"errors"
	"os"
	"time"
)

// Birth fails, since this system is not asked when a file was made.
func Birth(path string) (time.Time, error) {
	if _, err := os.Lstat(path); err != nil {
		return time.Time{}, err
	}
	return time.Time{}, errors.ErrUnsupported
}
