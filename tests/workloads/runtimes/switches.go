// switches MODE CPU_MS: spends its time where Go leaves a goroutine's stack, or deep within one.
//
//	go        in main.grind, 75% from main.often and 25% from main.seldom
//	c         in the C function c_grind, from main.viaC
//	callback  in main.grind, which C calls back, under main.viaCallback
//	system    in the runtime, on the system stack, under main.viaSystem
//	clock     in the vdso, on the system stack, under main.viaClock
//	deep      in main.grind, under 20 frames of main.roomy that are together larger than a copy
package main

/*
#cgo CFLAGS: -O2 -fno-omit-frame-pointer
#include <time.h>
extern void calledBack(void);
static __attribute__((noinline)) void c_grind(void)
{
	for (volatile long i = 0; i < 1000000; i++)
		continue;
}
static void c_call_back(void)
{
	calledBack();
	__asm__ volatile("" ::: "memory");
}
*/
import "C"

import (
	"os"
	"runtime"
	"strconv"
	"time"
)

var sum uint64

//go:noinline
func grind(rounds int) {
	for i := 0; i < rounds; i++ {
		sum = sum*31 + 7
	}
}

//go:noinline
func often() { grind(900000) }

//go:noinline
func seldom() { grind(300000) }

//go:noinline
func viaC() { C.c_grind() }

//export calledBack
func calledBack() { grind(1000000) }

//go:noinline
func viaCallback() { C.c_call_back() }

var trace = make([]byte, 4096)

//go:noinline
func viaSystem() {
	for i := 0; i < 300; i++ {
		runtime.Stack(trace, false)
	}
}

//go:noinline
func viaClock() {
	for i := 0; i < 20000; i++ {
		sum += uint64(time.Now().UnixNano())
	}
}

//go:noinline
func roomy(left int) byte {
	var room [4096]byte
	room[sum%4096] = 1
	if left > 1 {
		roomy(left - 1)
	} else {
		grind(1000000)
	}
	return room[sum%4096]
}

func main() {
	milliseconds, _ := strconv.Atoi(os.Args[2])
	for int(C.clock())/1000 < milliseconds {
		switch os.Args[1] {
		case "go":
			often()
			seldom()
		case "c":
			viaC()
		case "callback":
			viaCallback()
		case "system":
			viaSystem()
		case "clock":
			viaClock()
		case "deep":
			roomy(20)
		}
	}
}
