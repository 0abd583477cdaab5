// The port that serves AdService, health and reflection, on either transport.
//
//   ADRANK_ASSIGN_OR_RETURN(const auto port, OpenDataPort(options, tls, make_handler));
//   port->SetNotServing();  // On SIGTERM.
//   port->Shutdown(drain);
#pragma once

#include <chrono>
#include <deque>
#include <memory>
#include <vector>

#include "core/base/status.h"
#include "server/process/options.h"
#include "server/transport/handler.h"
#include "server/transport/port_stats.h"
#include "server/transport/tls.h"

namespace adrank {

// The const methods are for any thread, before Shutdown and after it.
class DataPort {
 public:
  virtual ~DataPort() = default;

  // Tells health checkers to go elsewhere. Calls are still answered.
  virtual void SetNotServing() = 0;

  // Takes no more calls, and cancels those that have not ended within `drain`. The destructor does
  // the same without waiting.
  virtual void Shutdown(std::chrono::duration<double> drain) = 0;

  // The CPU time of each worker.
  virtual std::vector<double> BusySeconds() const = 0;

  // The time since each worker's loop ran its heartbeat, which it does every second. The library's
  // loops cannot be seen, so there it is empty.
  virtual std::vector<std::chrono::nanoseconds> Silences() const { return {}; }

  // How many connections it takes, or 0 if it has no limit, and how often accepting one has failed.
  virtual int connection_limit() const { return 0; }
  virtual int64_t accept_failures() const { return 0; }

  // The TCP port, which is 0 for a unix: address.
  int port() const { return port_; }
  const std::deque<PortStats>& stats() const { return stats_; }

 protected:
  explicit DataPort(int workers) : stats_(workers) {}

  int port_ = 0;
  std::deque<PortStats> stats_;  // By worker.
};

// `tls` has been loaded, and outlives the port.
absl::StatusOr<std::unique_ptr<DataPort>> OpenNativePort(const TransportOptions& options,
                                                         const Tls& tls,
                                                         const HandlerFactory& make_handler);
absl::StatusOr<std::unique_ptr<DataPort>> OpenLibraryPort(const TransportOptions& options,
                                                          const Tls& tls,
                                                          const HandlerFactory& make_handler);

inline absl::StatusOr<std::unique_ptr<DataPort>> OpenDataPort(const TransportOptions& options,
                                                              const Tls& tls,
                                                              const HandlerFactory& make_handler) {
  return options.kind == TransportKind::kNative ? OpenNativePort(options, tls, make_handler)
                                                : OpenLibraryPort(options, tls, make_handler);
}

}  // namespace adrank
