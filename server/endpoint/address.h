// host:port addresses, for the server and its clients.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/base/status.h"

namespace adrank {

struct Address {
  // An IPv6 host is in brackets: [::1]:50051.
  static absl::StatusOr<Address> Parse(std::string_view text);

  std::string ToString() const;

  // Every numeric address behind the host, sorted.
  absl::StatusOr<std::vector<Address>> Resolve() const;

  // Of a numeric address.
  bool IsLoopback() const { return host.starts_with("127.") || host == "::1"; }

  auto operator<=>(const Address&) const = default;

  std::string host;
  int port = 0;
};

}  // namespace adrank
