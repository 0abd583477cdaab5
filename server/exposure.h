// Which ports may be opened with which protection.
#pragma once

#include "core/base/status.h"
#include "server/process/options.h"

namespace adrank {

// Refuses to put an unauthenticated data or admin port on an address other than loopback.
absl::Status CheckExposure(const ServerOptions& options);

}  // namespace adrank
