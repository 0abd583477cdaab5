// How much CPU and memory this process may use. `root` is "/" outside tests.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>

#include "core/base/status.h"

namespace adrank {

// The tightest CPU quota on this process's cgroup (v1 or v2) and its ancestors, in CPUs.
std::optional<double> CgroupCpuQuota(const std::filesystem::path& root);

// How many more bytes the process can take before it meets a limit: that of its cgroup or an
// ancestor, the machine's memory, or `ulimit -v`. Cached files count as free.
int64_t FreeMemoryBytes(const std::filesystem::path& root);

// Memory that a load is about to fill. It counts as taken, in full, until the claim is destroyed,
// so that two loads cannot both be promised the same free memory.
using MemoryClaim = std::shared_ptr<const void>;

// ResourceExhausted unless `bytes` are free beside all other claims. Thread-safe.
absl::StatusOr<MemoryClaim> ClaimMemory(size_t bytes);

}  // namespace adrank
