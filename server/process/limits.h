// How much CPU and memory this process may use. `root` is "/" outside tests.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>

#include "core/base/status.h"

namespace adrank {

// The tightest CPU quota on this process's cgroup (v1 or v2) and its ancestors, in CPUs.
std::optional<double> CgroupCpuQuota(const std::filesystem::path& root);

// How many more bytes the process can take before it meets a limit: that of its cgroup or an
// ancestor, the machine's memory, or `ulimit -v`. Cached files count as free.
int64_t FreeMemoryBytes(const std::filesystem::path& root);

// ResourceExhausted, with both figures, unless `bytes` are free.
absl::Status CheckFreeMemory(size_t bytes);

}  // namespace adrank
