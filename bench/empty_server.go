// The least that a grpc-go server can cost. It has AdService's methods, parses nothing, and answers
// each call with an empty message. Given a certificate and its key, it speaks TLS.
package main

import (
	"context"
	"log"
	"net"
	"os"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/encoding"
)

// Takes the place of Protobuf.
type nothing struct{}

func (nothing) Marshal(interface{}) ([]byte, error) { return nil, nil }
func (nothing) Unmarshal([]byte, interface{}) error { return nil }
func (nothing) Name() string                        { return "proto" }

func answer(_ interface{}, _ context.Context, _ func(interface{}) error,
	_ grpc.UnaryServerInterceptor) (interface{}, error) {
	return nothing{}, nil
}

func main() {
	encoding.RegisterCodec(nothing{})
	var options []grpc.ServerOption
	if len(os.Args) == 3 {
		identity, err := credentials.NewServerTLSFromFile(os.Args[1], os.Args[2])
		if err != nil {
			log.Fatal(err)
		}
		options = append(options, grpc.Creds(identity))
	}
	server := grpc.NewServer(options...)
	service := grpc.ServiceDesc{ServiceName: "adrank.v1.AdService", HandlerType: (*interface{})(nil)}
	for _, name := range []string{"Rank", "RankBatch", "Bill"} {
		service.Methods = append(service.Methods, grpc.MethodDesc{MethodName: name, Handler: answer})
	}
	server.RegisterService(&service, nothing{})
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	log.Printf("ready: data=%s", listener.Addr())
	log.Fatal(server.Serve(listener))
}
