package main

import (
	"fmt"
	"io"
	"runtime"
)

var homeOps = subject{name: "home-ops"}

func (s sample) cells() string {
	return fmt.Sprintf("%.2f s | %.2f s | %d MiB", s.Wall.Seconds(), s.CPU.Seconds(), s.Memory>>20)
}

func (s sample) over(other sample) float64 { return s.Wall.Seconds() / other.Wall.Seconds() }

func (b *bench) table(out io.Writer) error {
	fmt.Fprintf(out, "%d cores, %s/%s. The baseline is %s.\n\n", runtime.NumCPU(), runtime.GOOS, runtime.GOARCH, baselineName())
	fmt.Fprintln(out, "| Work | Wall | CPU | Peak memory | Against |\n| --- | --- | --- | --- | --- |")
	row := func(s subject, work string, of sample, against string, args ...any) {
		fmt.Fprintf(out, "| %s, %s | %s | %s |\n", s, work, of.cells(), fmt.Sprintf(against, args...))
	}
	for _, section := range []struct {
		name string
		run  func(rowFunc) error
	}{{"corpus", b.speedOf(homeOps)}, {"fleets", b.speedOf(subject{"apps", 100}, subject{"plain", 100}, subject{"flat", 2000})}, {"latency", b.latency}, {"growth", b.growth}, {"cores", b.cores}} {
		if b.only.MatchString(section.name) {
			if err := section.run(row); err != nil {
				return err
			}
		}
	}
	return nil
}

type rowFunc func(s subject, work string, of sample, against string, args ...any)

func (b *bench) speedOf(subjects ...subject) func(rowFunc) error {
	return func(row rowFunc) error { return b.speed(row, subjects) }
}

func (b *bench) speed(row rowFunc, subjects []subject) error {
	for _, s := range subjects {
		works := []string{workBaseline, workCold}
		if s == homeOps {
			works = append(works, workWarm, workTest, workColdDiff, workWarmDiff)
		}
		m, err := b.under(s, "0s", works...)
		if err != nil {
			return err
		}
		base := m[workBaseline]
		if base.Wall > 0 {
			row(s, "baseline", base, "")
		}
		faster := func(work, key string) {
			if base.Wall > 0 {
				row(s, work, m[key], "%.1f times the baseline's speed", base.over(m[key]))
			} else {
				row(s, work, m[key], "")
			}
		}
		faster("cold `build`", workCold)
		if s == homeOps {
			faster("warm `build`", workWarm)
			faster("warm `diff` of one line", workWarmDiff)
			row(s, "cold `diff` of one line", m[workColdDiff], "%.2f times a cold `build`", m[workColdDiff].over(m[workCold]))
			row(s, "cold `test`", m[workTest], "%.2f times a cold `build`", m[workTest].over(m[workCold]))
		}
	}
	return nil
}

func (b *bench) latency(row rowFunc) error {
	near, err := b.under(homeOps, "0s", workCold)
	if err != nil {
		return err
	}
	far, err := b.under(homeOps, "100ms", workCold)
	if err == nil {
		row(homeOps, "cold, 100 ms a request", far[workCold], "%.2f s more than with none", (far[workCold].Wall - near[workCold].Wall).Seconds())
	}
	return err
}

func (b *bench) growth(row rowFunc) error {
	for _, s := range []subject{{"apps", 200}, {"plain", 500}, {"flat", 2000}, {"chain", 300}} {
		small, err := b.under(s, "0s", workCold)
		if err != nil {
			return err
		}
		tenfold := subject{s.name, 10 * s.n}
		large, err := b.under(tenfold, "0s", workCold)
		if err != nil {
			return err
		}
		row(tenfold, "cold", large[workCold], "%.1f times the %.2f s of `-n %d`", large[workCold].over(small[workCold]), small[workCold].Wall.Seconds(), s.n)
	}
	return nil
}

func (b *bench) cores(row rowFunc) error {
	s := subject{"apps", 500}
	m, err := b.under(s, "0s", workOneCore, workTwoCores)
	if err == nil {
		row(s, "cold, two cores", m[workTwoCores], "%.2f times the speed of one, %.2f s", m[workOneCore].over(m[workTwoCores]), m[workOneCore].Wall.Seconds())
	}
	return err
}
