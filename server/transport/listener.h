// The listening sockets behind one address.
#pragma once

#include <string>
#include <vector>

#include "core/base/status.h"
#include "server/endpoint/address.h"
#include "server/transport/owned.h"

namespace adrank {

absl::Status CannotListen(const Address& address, std::string_view reason);

// Removes a socket file that a dead server has left at a unix: address. It is an error if a live
// one listens there, or if the file is no socket.
absl::Status ClearSocketPath(const Address& address);

class Listener {
 public:
  Listener() = default;
  Listener(const Listener&) = delete;
  Listener& operator=(const Listener&) = delete;
  ~Listener() { Close(); }

  // Listens on each address of the host that this machine has, and on both families for 0.0.0.0 or
  // [::]. Returns the port, which is 0 for a unix: address.
  absl::StatusOr<int> Open(const Address& address);

  // Removes the file of a unix: address too.
  void Close();

  // They do not block, and what they accept inherits their options.
  const std::vector<Descriptor>& sockets() const { return sockets_; }

 private:
  std::vector<Descriptor> sockets_;
  std::string path_;
};

}  // namespace adrank
