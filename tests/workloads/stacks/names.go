// Burns CPU time in a method, on a goroutine. The argument is millions of turns, or "collect".
package main

import (
	"os"
	"runtime"
	"strconv"
)

type grid struct{ turns uint64 }

//go:noinline
func (g *grid) fill() uint64 {
	value := g.turns
	for i := uint64(0); i < g.turns; i++ {
		value = (value ^ value>>7) * 0x9e3779b9
	}
	return value
}

//go:noinline
func worker(turns uint64, done chan uint64) {
	done <- (&grid{turns}).fill()
}

type node struct{ left, right *node }

func grow(depth int) *node {
	if depth == 0 {
		return nil
	}
	return &node{grow(depth - 1), grow(depth - 1)}
}

// Keeps the collector busy, which works on the system stack.
func collect() {
	tree := grow(19)
	for i := 0; i < 10; i++ {
		runtime.GC()
	}
	runtime.KeepAlive(tree)
}

func main() {
	if os.Args[1] == "collect" {
		collect()
		return
	}
	millions, _ := strconv.Atoi(os.Args[1])
	done := make(chan uint64)
	go worker(uint64(millions)*1e6, done)
	println(<-done)
}
