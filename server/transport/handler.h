// What a transport asks of the code that answers calls.
#pragma once

#include <absl/functional/function_ref.h>

#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "core/base/status.h"
#include "core/service/worker_stats.h"

namespace adrank {

// Long work calls this every few dozen microseconds. The worker may then answer other calls, with
// another handler. An error means that nobody waits for the work any more, and becomes its status.
using GiveWay = absl::FunctionRef<absl::Status()>;

inline constexpr auto kNeverGiveWay = [] { return absl::OkStatus(); };

// One thread at a time uses a handler, for one call at a time.
class Handler {
 public:
  virtual ~Handler() = default;

  // Appends the serialized response to `reply`, whose content means nothing after an error.
  virtual absl::Status Handle(Rpc rpc, std::string_view request, std::string& reply,
                              GiveWay give_way) = 0;
};

// One for long calls, and one for the calls that those give way to.
inline constexpr size_t kHandlersPerWorker = 2;

// Makes handler number `index`, which belongs to worker `index / kHandlersPerWorker`.
using HandlerFactory = std::function<std::unique_ptr<Handler>(size_t index)>;

}  // namespace adrank
