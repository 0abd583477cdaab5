// host:port and unix:path addresses, for the server and its clients.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/base/status.h"

namespace adrank {

struct Address {
  // An IPv6 host is in brackets: [::1]:50051. A socket file is unix:PATH or unix://ABSOLUTE_PATH.
  static absl::StatusOr<Address> Parse(std::string_view text);

  std::string ToString() const;

  bool is_unix() const { return !path.empty(); }

  // Every numeric address behind the host, sorted. A socket file stands for itself.
  absl::StatusOr<std::vector<Address>> Resolve() const;

  // Whether only this machine can reach a numeric address or a socket file.
  bool IsLoopback() const { return is_unix() || host.starts_with("127.") || host == "::1"; }

  auto operator<=>(const Address&) const = default;

  // Either the first two are set, or the last.
  std::string host = {};
  int port = 0;
  std::string path = {};
};

}  // namespace adrank
