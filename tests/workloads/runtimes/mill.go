// mill: spends its time in main.grind, called by main.main.
package main

//go:noinline
func grind(state uint64) uint64 {
	for i := 0; i < 1000000; i++ {
		state = state*state + 1
	}
	return state
}

func main() {
	for turn := uint64(0); turn < 400; turn++ {
		grind(turn)
	}
}
