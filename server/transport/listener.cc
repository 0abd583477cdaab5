#include "server/transport/listener.h"

#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <filesystem>
#include <system_error>

namespace adrank {
namespace {

// The kernel takes no more from us while this much is unsent, so that a client that does not read
// cannot fill megabytes of its memory.
constexpr int kUnsentKernelBytes = 256 << 10;

std::string ErrorText(int error) { return std::generic_category().message(error); }

Descriptor NewSocket(int family) {
  return Descriptor(socket(family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
}

// Address::Parse has checked that the path fits.
sockaddr_un UnixAddress(const std::string& path) {
  sockaddr_un address = {AF_UNIX, {}};
  path.copy(address.sun_path, sizeof(address.sun_path) - 1);
  return address;
}

bool BindAndListen(const Descriptor& socket, const void* address, socklen_t size) {
  return socket.get() >= 0 &&
         bind(socket.get(), static_cast<const sockaddr*>(address), size) == 0 &&
         listen(socket.get(), SOMAXCONN) == 0;
}

// Returns 0 or an errno. On success it sets the port of `numeric`, which may have been 0.
int ListenOnTcp(Address& numeric, std::vector<Descriptor>& sockets) {
  addrinfo hints = {};
  hints.ai_flags = AI_NUMERICHOST;
  addrinfo* found = nullptr;
  if (getaddrinfo(numeric.host.c_str(), std::to_string(numeric.port).c_str(), &hints, &found) !=
      0) {
    return EADDRNOTAVAIL;
  }
  const Owned<addrinfo, freeaddrinfo> address(found);
  Descriptor socket = NewSocket(address->ai_family);
  if (socket.get() < 0) return errno;
  const auto set = [&](int level, int option, int value) {
    setsockopt(socket.get(), level, option, &value, sizeof(value));
  };
  set(SOL_SOCKET, SO_REUSEADDR, 1);
  set(IPPROTO_TCP, TCP_NODELAY, 1);
  set(IPPROTO_TCP, TCP_NOTSENT_LOWAT, kUnsentKernelBytes);
  if (address->ai_family == AF_INET6) set(IPPROTO_IPV6, IPV6_V6ONLY, 0);
  if (!BindAndListen(socket, address->ai_addr, address->ai_addrlen)) return errno;
  // The port is at the same place in the addresses of both families.
  sockaddr_in6 bound = {};
  socklen_t size = sizeof(bound);
  getsockname(socket.get(), reinterpret_cast<sockaddr*>(&bound), &size);
  numeric.port = ntohs(bound.sin6_port);
  sockets.push_back(std::move(socket));
  return 0;
}

}  // namespace

absl::Status CannotListen(const Address& address, std::string_view reason) {
  return absl::UnavailableError(fmt::format("cannot listen on {}: {}", address.ToString(), reason));
}

absl::Status ClearSocketPath(const Address& address) {
  std::error_code ignored;
  const std::filesystem::file_status file = std::filesystem::symlink_status(address.path, ignored);
  if (!exists(file)) return absl::OkStatus();
  if (!is_socket(file)) return CannotListen(address, "there is a file that is not a socket");
  const sockaddr_un target = UnixAddress(address.path);
  const Descriptor probe = NewSocket(AF_UNIX);
  if (connect(probe.get(), reinterpret_cast<const sockaddr*>(&target), sizeof(target)) == 0 ||
      errno != ECONNREFUSED) {
    return CannotListen(address, "the socket is in use");
  }
  std::filesystem::remove(address.path, ignored);
  return absl::OkStatus();
}

absl::StatusOr<int> Listener::Open(const Address& address) {
  if (address.is_unix()) {
    ADRANK_RETURN_IF_ERROR(ClearSocketPath(address));
    const sockaddr_un target = UnixAddress(address.path);
    Descriptor socket = NewSocket(AF_UNIX);
    if (!BindAndListen(socket, &target, sizeof(target))) {
      return CannotListen(address, ErrorText(errno));
    }
    sockets_.push_back(std::move(socket));
    path_ = address.path;
    return 0;
  }
  ADRANK_ASSIGN_OR_RETURN(std::vector<Address> numerics, address.Resolve());
  const bool everywhere = numerics.front().host == "0.0.0.0" || numerics.front().host == "::";
  // The first takes both families. The second is for a machine without IPv6.
  if (everywhere) numerics = {{.host = "::"}, {.host = "0.0.0.0"}};
  int port = address.port;
  int error = 0;
  for (Address& numeric : numerics) {
    numeric.port = port;
    error = ListenOnTcp(numeric, sockets_);
    port = numeric.port;
    if (error == EADDRINUSE || (error == 0 && everywhere)) break;
  }
  if (error == EADDRINUSE || sockets_.empty()) return CannotListen(address, ErrorText(error));
  return port;
}

void Listener::Close() {
  // While the socket is open, no other server will have replaced its file.
  if (!path_.empty()) unlink(std::exchange(path_, {}).c_str());
  sockets_.clear();
}

}  // namespace adrank
