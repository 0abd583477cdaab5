#include "server/endpoint/address.h"

#include <absl/cleanup/cleanup.h>
#include <netdb.h>
#include <sys/un.h>

#include <array>
#include <set>

#include "core/base/text.h"

namespace adrank {

absl::StatusOr<Address> Address::Parse(std::string_view text) {
  if (constexpr std::string_view kUnix = "unix:"; text.starts_with(kUnix)) {
    std::string_view path = text.substr(kUnix.size());
    if (path.starts_with("///")) path.remove_prefix(2);
    constexpr size_t kLongestPath = sizeof(sockaddr_un::sun_path) - 1;
    // gRPC reads a target as a URI, in which these would mean something else.
    if (path.empty() || path.size() > kLongestPath || path.starts_with("//") ||
        path.find_first_of("%?#") != std::string_view::npos) {
      return Invalid("{} needs a path of 1 to {} bytes without %, ? or #, as in unix:/run/ads.sock",
                     Quoted(text), kLongestPath);
    }
    return Address{.path = std::string(path)};
  }
  const size_t colon = text.rfind(':');
  std::string_view host = text.substr(0, colon);
  const uint64_t port = ParseNumericId(text.substr(colon + 1)).value_or(UINT64_MAX);
  const bool bracketed = host.starts_with('[') && host.ends_with(']');
  if (bracketed) host = host.substr(1, host.size() - 2);
  if (host.empty() || colon == std::string_view::npos || port > UINT16_MAX ||
      (!bracketed && host.find(':') != std::string_view::npos)) {
    return Invalid("{} is not host:port, such as 127.0.0.1:50051 or [::1]:50051", Quoted(text));
  }
  return Address{std::string(host), static_cast<int>(port)};
}

std::string Address::ToString() const {
  if (is_unix()) return "unix:" + path;
  return host.find(':') == std::string::npos ? fmt::format("{}:{}", host, port)
                                             : fmt::format("[{}]:{}", host, port);
}

absl::StatusOr<std::vector<Address>> Address::Resolve() const {
  if (is_unix()) return std::vector{*this};
  addrinfo hints = {};
  hints.ai_socktype = SOCK_STREAM;
  addrinfo* found = nullptr;
  if (const int error = getaddrinfo(host.c_str(), nullptr, &hints, &found); error != 0) {
    return Invalid("cannot resolve {}: {}", Quoted(host), gai_strerror(error));
  }
  const absl::Cleanup freer = [found] { freeaddrinfo(found); };
  std::set<Address> addresses;
  for (const addrinfo* entry = found; entry != nullptr; entry = entry->ai_next) {
    std::array<char, NI_MAXHOST> numeric = {};
    if (getnameinfo(entry->ai_addr, entry->ai_addrlen, numeric.data(), numeric.size(), nullptr, 0,
                    NI_NUMERICHOST) == 0) {
      addresses.insert({numeric.data(), port});
    }
  }
  if (addresses.empty()) return Invalid("{} has no address", Quoted(host));
  return std::vector(addresses.begin(), addresses.end());
}

}  // namespace adrank
