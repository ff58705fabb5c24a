// Model stands in for a vendor's model server on loopback, so that real agents run without one.
package main

import (
	"flag"
	"fmt"
	"log"
	"net"
	"net/http"
	"os"
	"slices"
)

func main() {
	logPath := flag.String("log", "", "append each completion request to this file, as a JSON line")
	flag.Parse()
	if flag.NArg() != 2 || !slices.Contains([]string{modeOK, modeCut, modeDrop, modeCommentary, modeReroute, modeOverloaded, modeHang, modeFail}, flag.Arg(1)) {
		fmt.Fprintln(os.Stderr, "usage: model [-log FILE] PORT ok|cut|drop|commentary|reroute|overloaded|hang|500")
		os.Exit(2)
	}
	model := &server{mode: flag.Arg(1)}
	if *logPath != "" {
		file, err := os.OpenFile(*logPath, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
		if err != nil {
			log.Fatal(err)
		}
		model.requestLog = file
	}
	listener, err := net.Listen("tcp", net.JoinHostPort("127.0.0.1", flag.Arg(0)))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(listener.Addr())
	log.Fatal(http.Serve(listener, model.routes()))
}
