package batch

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"autoclaw/internal/base/durable"
	"autoclaw/internal/base/hint"
)

// The files beside the results.
const (
	// prevSuffix has the run before the last one that started afresh.
	prevSuffix = ".prev"
	// staleSuffix has this run's rows that match no task of the manifest. A resume takes back those that do again.
	staleSuffix = ".stale"
	// archiveSuffix has the rows of earlier runs, up to a size. No run reads them.
	archiveSuffix = ".older"
)

// Files returns the files that a run with these results writes, which its tasks must leave alone.
// The results come first.
func Files(results string) []string {
	return []string{
		results, journalPath(results), lockPath(results), results + durable.TempSuffix, results + remoteSuffix,
		results + staleSuffix, results + staleSuffix + durable.TempSuffix,
		results + prevSuffix, journalPath(results + prevSuffix), results + archiveSuffix,
		patchFolder(results), patchFolder(results + prevSuffix), patchFolder(results + archiveSuffix),
	}
}

// HasJournal reports whether path is the results of a batch that still has its journal.
func HasJournal(path string) bool { return exists(journalPath(path)) }

// CheckResultsName refuses a name that promises a spreadsheet, since results are JSON Lines.
func CheckResultsName(path string) error {
	spreadsheets := []string{".xlsx", ".xlsm", ".xls", ".ods", ".csv", ".tsv"}
	if !slices.Contains(spreadsheets, strings.ToLower(filepath.Ext(path))) {
		return nil
	}
	return hint.Wrap(fmt.Errorf("-o writes JSON Lines, which %s would not be", path),
		"for a spreadsheet, use --table FILE.xlsx or --table FILE.csv")
}

// resolveResults makes the folder for the results, and follows a link to them
// so that replacing the file keeps the link.
func resolveResults(path string) (string, error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return "", hint.Wrap(fmt.Errorf("%s is not a regular file, so it cannot hold results", path),
			"name a file with -o")
	}
	if info, err := os.Lstat(path); err == nil && info.Mode()&fs.ModeSymlink != 0 {
		if target, err := filepath.EvalSymlinks(path); err == nil {
			return target, nil
		}
	}
	return path, durable.MkdirAll(filepath.Dir(path), 0o777)
}

func lockPath(results string) string { return results + ".lock" }

// Running reports whether a batch is writing these results now.
func Running(results string) bool { return durable.Locked(lockPath(results)) }

// lockResults keeps a second run off the results until release is called, or the process ends.
func lockResults(results string) (release func(), err error) {
	release, err = durable.Lock(lockPath(results))
	if errors.Is(err, durable.ErrLocked) {
		return nil, hint.Wrap(fmt.Errorf("%s is locked: another run is using it", results),
			"wait for that run to end, or name other results with -o")
	}
	return release, err
}

// setAside makes way for a new run. The last run's files become .prev, unless
// it finished nothing, and the rows that were there go to the archive.
func setAside(results string) error {
	if err := archiveFile(results+staleSuffix, results); err != nil {
		return err
	}
	info, err := os.Stat(results)
	if (err != nil || info.Size() == 0) && !hasCompletedTask(journalPath(results)) {
		return durable.Remove(journalPath(results))
	}
	previous := results + prevSuffix
	if err := archiveFile(previous, results); err != nil {
		return err
	}
	if err := durable.Remove(journalPath(previous)); err != nil {
		return err
	}
	if err := setPatchesAside(results); err != nil {
		return err
	}
	if err := ifPresent(durable.Rename(results, previous)); err != nil {
		return err
	}
	return ifPresent(durable.Rename(journalPath(results), journalPath(previous)))
}

// hasCompletedTask also says yes of a journal that cannot be read.
func hasCompletedTask(journal string) bool {
	index, err := indexJournal(journal, func(fingerprint) bool { return true })
	for _, history := range index.histories {
		if history.progress.Completed() {
			return true
		}
	}
	return err != nil
}

// archiveFile moves the rows of a file, if there is one, to the archive of the results.
func archiveFile(path, results string) error {
	file, err := openRows(path)
	if err != nil {
		return ifPresent(err)
	}
	err = appendToArchive(results, func(archive *durable.Log) error {
		return file.eachLine(func(line durable.Line) error {
			_, err := appendLine(archive, bytes.ReplaceAll(line.Text, []byte{0}, nil))
			return err
		})
	})
	file.close()
	if err != nil {
		return err
	}
	return durable.Remove(path)
}

// archiveSize is what an archive is cut back to once it has twice as much.
const archiveSize = 16 << 20

// trimArchive drops an archive's oldest rows.
func trimArchive(path string) error {
	info, err := os.Stat(path)
	if err != nil || info.Size() <= 2*archiveSize {
		return ifPresent(err)
	}
	return durable.Replace(path, 0o600, func(out io.Writer) error {
		return durable.Scan(path, func(line durable.Line) (err error) {
			if line.Offset >= info.Size()-archiveSize {
				_, err = out.Write(line.Text)
			}
			return err
		})
	})
}

// appendToArchive returns once what write appends to the archive of the results is on disk.
func appendToArchive(results string, write func(*durable.Log) error) error {
	path := results + archiveSuffix
	// Trimming comes first, so that what is added stays whole until the next time, however large it is.
	if err := trimArchive(path); err != nil {
		return err
	}
	log, err := durable.OpenLog(path, 0o600, nil)
	if err != nil {
		return err
	}
	defer func() { _ = log.Close() }()
	if err := write(log); err != nil {
		return err
	}
	return log.Sync()
}

func appendLine(log *durable.Log, line []byte) (durable.Span, error) {
	return log.Append(append(bytes.TrimSuffix(line, []byte("\n")), '\n'))
}

func ifPresent(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// touch creates an empty file, unless there is one.
func touch(path string) error {
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return durable.WriteFile(path, nil, 0o666)
}
