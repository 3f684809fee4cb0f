package paths

import (
	"time"

	"golang.org/x/sys/unix"
)

// Birth returns when a file or a link was made. Moving it does not change that.
func Birth(path string) (time.Time, error) {
	var stat unix.Stat_t
	err := unix.Lstat(path, &stat)
	return time.Unix(stat.Btim.Unix()), err
}
