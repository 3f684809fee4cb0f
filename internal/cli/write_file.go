package cli

import (
	"bufio"
	"bytes"
	"cmp"
	"io"
	"os"
	"path/filepath"

	"autoclaw/internal/base/durable"
)

// writeFile replaces the file at path, if one is named, with what write gives.
func writeFile(path string, write func(io.Writer) error) error {
	if path == "" {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	info, err := os.Lstat(path)
	if err != nil {
		return writeNewFile(path, write)
	}
	if info.Mode().IsRegular() {
		return durable.Replace(path, 0o666, write)
	}
	// A link or a device must not be replaced. It is opened last, since it may lead to what write reads.
	var content bytes.Buffer
	if err := write(&content); err != nil {
		return err
	}
	return os.WriteFile(path, content.Bytes(), 0o666)
}

// writeNewFile does not wait for the disk, since a new file has nothing to lose.
func writeNewFile(path string, write func(io.Writer) error) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	out := bufio.NewWriterSize(file, 64<<10)
	err = cmp.Or(write(out), out.Flush(), file.Close())
	if err != nil {
		_ = os.Remove(path) // A part of it could pass for the whole.
	}
	return err
}
