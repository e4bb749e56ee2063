package snapshot

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime/debug"
	"syscall"
	"time"

	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"
)

// lockWait is how long an operation waits for another process to finish its
// own. After that it does without the file.
const lockWait = 2 * time.Second

// pageSize is that of a new file. Bodies of a kilobyte or two would leave a third
// of a smaller page empty.
const pageSize = 16 << 10

// view runs read in a transaction. It creates nothing.
func (f *File) view(read func(*bbolt.Tx) error) error {
	return f.open(&bbolt.Options{ReadOnly: true}, func(db *bbolt.DB) error { return db.View(read) })
}

// update runs write in a transaction, on a new file if this one is damaged. size
// is that of the state which it stores, if any.
func (f *File) update(size int, write func(*bbolt.Tx) error) error {
	if f.readOnly {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(f.path), 0o700); err != nil {
		return err
	}
	use := func(db *bbolt.DB) error { return db.Update(write) }
	// Each time that a transaction outgrows the mapping, bbolt copies all that it holds.
	options := &bbolt.Options{InitialMmapSize: 4 * size, PageSize: pageSize}
	err := f.open(options, use)
	if isDamage(err) {
		err = os.Remove(f.path)
		if err == nil {
			err = f.open(options, use)
		}
	}
	if errors.Is(err, bolterrors.ErrTimeout) {
		return nil
	}
	return err
}

// open holds the file for the length of use. bbolt trusts what it has mapped, so
// damage can show as a panic or a memory fault; both become errors.
func (f *File) open(options *bbolt.Options, use func(*bbolt.DB) error) (err error) {
	var file *os.File
	setting := debug.SetPanicOnFault(true)
	defer debug.SetPanicOnFault(setting)
	defer func() {
		cause := recover()
		if cause != nil {
			_ = file.Close()
			err = fmt.Errorf("its pages make no sense: %v", cause)
		}
	}()
	options.Timeout = lockWait
	options.NoGrowSync = true
	options.NoStatistics = true
	options.OpenFile = func(name string, flag int, mode os.FileMode) (opened *os.File, err error) {
		file, err = os.OpenFile(name, flag, mode)
		return file, err
	}
	db, err := bbolt.Open(f.path, 0o600, options)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	return use(db)
}

// isDamage tells a fault in the file's content from one in reaching it.
func isDamage(err error) bool {
	_, system := errors.AsType[syscall.Errno](err)
	_, newer := errors.AsType[*FormatError](err)
	outOfReach := system || errors.Is(err, bolterrors.ErrTimeout) || errors.Is(err, fs.ErrNotExist)
	return err != nil && !outOfReach && !newer
}
