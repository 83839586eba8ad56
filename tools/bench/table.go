package main

import (
	"fmt"
	"io"
	"runtime"
)

var homeOps = subject{name: "home-ops"}

func (s sample) cells() string {
	return fmt.Sprintf("%.3f s | %.3f s | %d MiB", s.Wall.Seconds(), s.CPU.Seconds(), s.Memory>>20)
}

func (s sample) over(other sample) float64 { return s.Wall.Seconds() / other.Wall.Seconds() }

func (b *bench) table(out io.Writer) error {
	fmt.Fprintf(out, "%d cores, %s/%s. The baseline is %s.\n\n", runtime.NumCPU(), runtime.GOOS,
		runtime.GOARCH, baselineName())
	fmt.Fprintln(out, "| Work | Wall | CPU | Peak memory | Against |\n| --- | --- | --- | --- | --- |")
	row := func(s subject, work string, of sample, against string, args ...any) {
		fmt.Fprintf(out, "| %s, %s | %s | %s |\n", s, work, of.cells(), fmt.Sprintf(against, args...))
	}
	for _, section := range []struct {
		name string
		run  func(rowFunc) error
	}{
		{"corpus", b.speedOf(homeOps)},
		{"fleets", b.speedOf(subject{"apps", 100}, subject{"plain", 100}, subject{"flat", 2000})},
		{"latency", b.latency},
		{"typing", b.memory},
		{"growth", b.growthOf(
			growth{subject{"apps", 200}, workCold}, growth{subject{"apps", 200}, workKeystroke}, growth{
				subject{"plain", 500}, workCold,
			},
			growth{subject{"flat", 2000}, workCold}, growth{subject{"chain", 300}, workTest},
		)},
		{"shapes", b.growthOf(
			growth{subject{"one-file", 500}, workCold}, growth{subject{"one-patch", 500}, workCold},
			growth{subject{"generators", 200}, workCold}, growth{subject{"lookups", 60}, workCold}, growth{
				subject{"clusters", 20}, workTest,
			},
		)},
		{"cores", b.cores},
	} {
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
			works = append(works, workWarm, workTest, workColdDiff, workWarmDiff, workNextDiff, workKeystroke)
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
			faster("`diff` of one line, after a `build`", workWarmDiff)
			faster("`diff` of one line, after a `test`", workNextDiff)
			faster(titles[workKeystroke], workKeystroke)
			row(s, "cold `diff` of one line", m[workColdDiff], "%.2f times a cold `test`", m[workColdDiff].over(m[workTest]))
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
		row(homeOps, "cold, 100 ms a request", far[workCold], "%.2f s more than with none",
			(far[workCold].Wall - near[workCold].Wall).Seconds())
	}
	return err
}

func (b *bench) memory(row rowFunc) error {
	m, err := b.under(homeOps, "0s", workFewEdits, workManyEdits)
	if err == nil {
		ratio := float64(m[workManyEdits].Memory) / float64(m[workFewEdits].Memory)
		row(homeOps, "1,000 keystrokes", m[workManyEdits], "%.2f times the memory after 10", ratio)
	}
	return err
}

// A growth is a work that is measured on a subject, and on one of ten times the size.
type growth struct {
	subject
	work string
}

var titles = map[string]string{workCold: "cold `build`", workTest: "cold `test`", workKeystroke: "a keystroke"}

func (b *bench) growthOf(all ...growth) func(rowFunc) error {
	return func(row rowFunc) error {
		for _, g := range all {
			tenfold := subject{g.name, 10 * g.n}
			few, err := b.under(g.subject, "0s", g.work)
			if err != nil {
				return err
			}
			many, err := b.under(tenfold, "0s", g.work)
			if err != nil {
				return err
			}
			small, large := few[g.work], many[g.work]
			row(tenfold, titles[g.work], large, "%.1f times the %.3f s and %.1f times the memory of `-n %d`",
				large.over(small), small.Wall.Seconds(), float64(large.Memory)/float64(small.Memory), g.n)
		}
		return nil
	}
}

func (b *bench) cores(row rowFunc) error {
	s := subject{"apps", 500}
	m, err := b.under(s, "0s", workOneCore, workTwoCores)
	if err == nil {
		row(s, "cold, two cores", m[workTwoCores], "%.2f times the speed of one, %.2f s",
			m[workOneCore].over(m[workTwoCores]), m[workOneCore].Wall.Seconds())
	}
	return err
}
