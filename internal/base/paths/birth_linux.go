package paths

import (
	"errors"
	"time"

	"golang.org/x/sys/unix"
)

// Birth returns when a file or a link was made. Moving it does not change that.
func Birth(path string) (time.Time, error) {
	var stat unix.Statx_t
	if err := unix.Statx(unix.AT_FDCWD, path, unix.AT_SYMLINK_NOFOLLOW, unix.STATX_BTIME, &stat); err != nil {
		return time.Time{}, err
	}
	if stat.Mask&unix.STATX_BTIME == 0 {
		return time.Time{}, errors.ErrUnsupported
	}
	return time.Unix(stat.Btime.Sec, int64(stat.Btime.Nsec)), nil
}
