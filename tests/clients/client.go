// A grpc-go client for tests/server/test_clients.py, which says what each of these clients does.
package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"log"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/grpc"
	_ "google.golang.org/grpc/health"
	"google.golang.org/grpc/resolver"
	"google.golang.org/grpc/resolver/manual"
)

// Passes messages as bytes.
type raw struct{}

func (raw) Marshal(message interface{}) ([]byte, error) { return *message.(*[]byte), nil }
func (raw) Name() string                                { return "proto" }
func (raw) Unmarshal(data []byte, message interface{}) error {
	*message.(*[]byte) = append([]byte(nil), data...)
	return nil
}

func read(path string) []byte {
	content, err := os.ReadFile(path)
	if err != nil {
		log.Fatal(err)
	}
	return content
}

func main() {
	var state resolver.State
	for _, address := range strings.Split(os.Args[1], ",") {
		state.Addresses = append(state.Addresses, resolver.Address{Addr: address})
	}
	replicas := manual.NewBuilderWithScheme("replicas")
	replicas.InitialState(state)
	channel, err := grpc.Dial("replicas:///ads", grpc.WithResolvers(replicas), grpc.WithInsecure(),
		grpc.WithNoProxy(), grpc.WithDefaultServiceConfig(string(read(os.Args[2]))))
	if err != nil {
		log.Fatal(err)
	}
	request, expected := read(os.Args[3]), read(os.Args[4])

	var stop, answered int64
	var callers sync.WaitGroup
	for i := 0; i < 4; i++ {
		callers.Add(1)
		go func() {
			defer callers.Done()
			for atomic.LoadInt64(&stop) == 0 {
				call, cancel := context.WithTimeout(context.Background(), 30*time.Second)
				var reply []byte
				err := channel.Invoke(call, "/adrank.v1.AdService/Rank", &request, &reply,
					grpc.ForceCodec(raw{}))
				cancel()
				if err != nil || !bytes.Equal(reply, expected) {
					log.Fatalf("error %v, reply %q", err, reply)
				}
				atomic.AddInt64(&answered, 1)
				time.Sleep(time.Millisecond)
			}
		}()
	}
	io.Copy(io.Discard, os.Stdin)
	atomic.StoreInt64(&stop, 1)
	callers.Wait()
	fmt.Println(answered)
}
