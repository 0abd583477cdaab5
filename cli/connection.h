// How `adrank call` reaches a server.
#pragma once

#include <grpcpp/grpcpp.h>

#include <memory>
#include <string>
#include <vector>

#include "cli/flags/command.h"

namespace adrank {

struct Connection {
  struct Replica {
    std::string address;
    std::shared_ptr<grpc::Channel> channel;
  };

  // With `admin`, the default is the admin port, and there is --token-file.
  void AddTo(Command command, bool admin);

  // With `every_address`, one for each address behind each name; otherwise one for each name.
  absl::StatusOr<std::vector<Replica>> Open(bool every_address) const;

  // Sets the deadline and the token.
  absl::Status Prepare(grpc::ClientContext& context) const;

  std::vector<std::string> servers;
  double timeout_seconds = 30;
  std::string ca;
  std::string certificate;
  std::string key;
  std::string server_name;
  std::string token_file;
};

// The outcome of a call to `address`, as an error that names the address and the status code.
absl::Status FromGrpc(const std::string& address, const grpc::Status& status);

}  // namespace adrank
