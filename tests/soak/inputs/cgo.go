package main

// #include <stdlib.h>
// #include <string.h>
import "C"
import (
	"fmt"
	"unsafe"
)

func main() {
	lengths := make(chan int)
	for worker := 0; worker < 16; worker++ {
		go func() {
			sum := 0
			for i := 0; i < 20000; i++ {
				text := C.CString(fmt.Sprint(i))
				sum += int(C.strlen(text))
				C.free(unsafe.Pointer(text))
			}
			lengths <- sum
		}()
	}
	for worker := 0; worker < 16; worker++ {
		fmt.Println(<-lengths)
	}
}
