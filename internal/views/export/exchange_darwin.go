package export

import "golang.org/x/sys/unix"

// exchange swaps two directories in one step, where the file system can.
func exchange(staged, dir, aside string) error {
	if unix.RenamexNp(staged, dir, unix.RENAME_SWAP) == nil {
		return nil
	}
	return exchangeInSteps(staged, dir, aside)
}
