package export

import "golang.org/x/sys/unix"

// exchange swaps two directories in one step, where the file system can.
func exchange(staged, dir, aside string) error {
	if unix.Renameat2(unix.AT_FDCWD, staged, unix.AT_FDCWD, dir, unix.RENAME_EXCHANGE) == nil {
		return nil
	}
	return exchangeInSteps(staged, dir, aside)
}
