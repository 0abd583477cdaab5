// How many threads to run, and how to keep background ones out of the workers' way.
#pragma once

#include <filesystem>
#include <optional>

namespace adrank {

// The tightest CPU quota on this process's cgroup (v1 or v2) and its ancestors, in CPUs.
// `root` is "/" outside tests.
std::optional<double> CgroupCpuQuota(const std::filesystem::path& root);

// The CPUs in the affinity mask or, if fewer, the whole CPUs in the quota; at least 1. Rounding
// down keeps the workers from being throttled, which would stall requests for up to 100 ms.
int UsableCpuCount();

// Names the calling thread for top and perf. At most 15 characters.
void NameThread(const char* name);

// Also lets any worker take its CPU at once. A nice value alone would still leave it time slices of
// milliseconds. On CPUs that the workers saturate, it gets only 0.3%.
void MakeIdleThread(const char* name);

// Gives the memory that this thread has freed back to the system.
void ReturnFreedMemory();

}  // namespace adrank
