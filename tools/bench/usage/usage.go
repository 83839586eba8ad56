// Package usage tells benchmarks what a finished process has used.
package usage
