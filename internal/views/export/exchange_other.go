//go:build !linux && !darwin

package export

func exchange(staged, dir, aside string) error { return exchangeInSteps(staged, dir, aside) }
