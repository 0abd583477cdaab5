// A C++ client for tests/server/test_clients.py, which says what each of these clients does.
#include <grpcpp/grpcpp.h>

#include <atomic>
#include <iostream>
#include <thread>

#include "adrank/v1/ad_service.grpc.pb.h"
#include "core/base/file.h"

int main(int argc, char** argv) {
  using namespace adrank;
  using namespace std::chrono_literals;
  v1::RankRequest request;
  if (argc != 5 || !request.ParseFromString(*ReadFile(argv[3]))) return 2;
  const std::string expected = *ReadFile(argv[4]);
  grpc::ChannelArguments arguments;
  arguments.SetServiceConfigJSON(*ReadFile(argv[2]));
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  const auto stub = v1::AdService::NewStub(grpc::CreateCustomChannel(
      std::string("ipv4:") + argv[1], grpc::InsecureChannelCredentials(), arguments));

  std::atomic<int64_t> answered = 0;
  std::array<std::jthread, 4> callers;
  for (std::jthread& caller : callers) {
    caller = std::jthread([&](const std::stop_token& stop) {
      for (; !stop.stop_requested(); ++answered, std::this_thread::sleep_for(1ms)) {
        grpc::ClientContext context;
        context.set_deadline(std::chrono::system_clock::now() + 30s);
        v1::RankResponse response;
        const grpc::Status status = stub->Rank(&context, request, &response);
        if (status.ok() && response.SerializeAsString() == expected) continue;
        std::cerr << "status " << status.error_code() << ": " << status.error_message() << '\n';
        std::_Exit(1);
      }
    });
  }
  std::cin.get();
  callers = {};
  std::cout << answered << '\n';
}
