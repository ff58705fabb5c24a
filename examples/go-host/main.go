// Go-host is a small host of the utility contract, together with its audit driver.
// It reads one JSON request a line on standard input, and prints one reply a line.
package main

import (
	"bufio"
	"context"
	"encoding/json"
	"io"
	"log"
	"os"
	"os/signal"
	"syscall"
)

func main() {
	// go-plugin hands os.Stdin to every plugin, which could then swallow a request.
	requests := os.Stdin
	var err error
	if os.Stdin, err = os.Open(os.DevNull); err != nil {
		log.Fatal(err)
	}
	// A signal must end in Close as well, or plugins and agents would be left running.
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	// With this, a write to a closed standard output fails, and does not kill the process.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)

	driver := &Driver{}
	defer driver.Close()
	lines, replies := readLines(requests), json.NewEncoder(os.Stdout)
	for {
		select {
		case <-ctx.Done():
			return
		case line, ok := <-lines:
			if !ok || replies.Encode(driver.Handle(line)) != nil {
				return
			}
		}
	}
}

func readLines(input io.Reader) <-chan []byte {
	lines := make(chan []byte)
	go func() {
		defer close(lines)
		for reader := bufio.NewReader(input); ; {
			line, err := reader.ReadBytes('\n')
			if len(line) > 0 {
				lines <- line
			}
			if err != nil {
				return
			}
		}
	}()
	return lines
}
