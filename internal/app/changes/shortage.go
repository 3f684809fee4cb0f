package changes

import (
	"errors"
	"fmt"
	"slices"
	"syscall"

	"autoclaw/internal/base/hint"
	"autoclaw/sandbox/snapshot"
)

// isShortage reports whether an error is the machine's, and says nothing of the file that it names.
func isShortage(err error) bool {
	causes := []error{syscall.ENOSPC, syscall.EDQUOT, syscall.EFBIG, syscall.EMFILE, syscall.ENFILE, syscall.EAGAIN}
	return slices.ContainsFunc(causes, func(cause error) bool { return errors.Is(err, cause) })
}

// shortageAmong returns a failure that is a shortage, and so neither a conflict nor a failed check.
func shortageAmong(failures []snapshot.Failure) error {
	for _, failure := range failures {
		if isShortage(failure.Err) {
			return hint.Wrap(fmt.Errorf("%s: %w", failure.Path, failure.Err), "make room, and run the command again")
		}
	}
	return nil
}
