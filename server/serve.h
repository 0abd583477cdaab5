// The life of the server process: start, serve until a signal, drain.
#pragma once

#include "core/base/status.h"
#include "server/process/options.h"

namespace adrank {

// Call it once, and before any other thread exists: it takes over SIGHUP, SIGINT and SIGTERM.
absl::Status Serve(const ServerOptions& options);

}  // namespace adrank
