// Burns CPU time in a method, on a goroutine. The argument is millions of turns.
package main

import (
	"os"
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

func worker(turns uint64, done chan uint64) {
	done <- (&grid{turns}).fill()
}

func main() {
	millions, _ := strconv.Atoi(os.Args[1])
	done := make(chan uint64)
	go worker(uint64(millions)*1e6, done)
	println(<-done)
}
