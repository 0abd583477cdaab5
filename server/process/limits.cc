#include "server/process/limits.h"

#include <absl/strings/str_split.h>
#include <sys/resource.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <fstream>
#include <string>
#include <vector>

namespace adrank {
namespace {

namespace fs = std::filesystem;

// The folders of this process's cgroup and of its ancestors, in v2 and for a controller of v1.
std::vector<fs::path> CgroupFolders(const fs::path& root, std::string_view controller) {
  std::vector<fs::path> folders;
  std::ifstream groups(root / "proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    // "0::/path" in v2, and "4:cpu,cpuacct:/path" in v1.
    const std::vector<std::string> fields = absl::StrSplit(line, absl::MaxSplits(':', 2));
    if (fields.size() != 3) continue;
    const std::vector<std::string> controllers = absl::StrSplit(fields[1], ',');
    if (!fields[1].empty() && std::ranges::count(controllers, controller) == 0) continue;
    // In a container the mount's root may be the group itself, so the walk ends there.
    const fs::path mount = root / "sys/fs/cgroup" / fields[1];
    for (fs::path group = fs::path(fields[2]).relative_path();; group = group.parent_path()) {
      folders.push_back(mount / group);
      if (group.empty()) break;
    }
  }
  return folders;
}

// No quota is written "max" in v2 and -1 in v1.
std::optional<double> QuotaIn(const fs::path& group) {
  double quota = 0;
  double period = 0;
  if (!(std::ifstream(group / "cpu.max") >> quota >> period)) {
    std::ifstream(group / "cpu.cfs_quota_us") >> quota;
    std::ifstream(group / "cpu.cfs_period_us") >> period;
  }
  return quota > 0 && period > 0 ? std::optional(quota / period) : std::nullopt;
}

// The number after the word `key` in a file or, without a key, at its start.
std::optional<int64_t> NumberIn(const fs::path& path, std::string_view key = "") {
  std::ifstream file(path);
  for (std::string word; word != key && file >> word;) {
  }
  int64_t number = 0;
  return file >> number ? std::optional(number) : std::nullopt;
}

// Beside its data, a load takes a thread, page tables, and blocks that the allocator rounds up.
constexpr int64_t kLoadOverheadBytes = 4 << 20;

struct MemoryFiles {
  const char* limit;
  const char* usage;
  std::array<const char*, 2> cached;  // Keys of memory.stat.
};
constexpr MemoryFiles kVersion2 = {
    "memory.max", "memory.current", {"active_file", "inactive_file"}};
constexpr MemoryFiles kVersion1 = {
    "memory.limit_in_bytes", "memory.usage_in_bytes", {"total_active_file", "total_inactive_file"}};

}  // namespace

std::optional<double> CgroupCpuQuota(const fs::path& root) {
  std::optional<double> tightest;
  for (const fs::path& group : CgroupFolders(root, "cpu")) {
    if (const std::optional<double> quota = QuotaIn(group)) {
      tightest = std::min(*quota, tightest.value_or(*quota));
    }
  }
  return tightest;
}

int64_t FreeMemoryBytes(const fs::path& root) {
  constexpr int64_t kKibibyte = 1024;
  int64_t free = INT64_MAX;
  if (const auto available = NumberIn(root / "proc/meminfo", "MemAvailable:")) {
    free = *available * kKibibyte;
  }
  if (rlimit limit = {}; getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur < INT64_MAX) {
    const int64_t mapped = NumberIn(root / "proc/self/status", "VmSize:").value_or(0) * kKibibyte;
    // A large load maps this much that it never touches, for its threads and the allocator's
    // segments. A small one fits in what is mapped already.
    constexpr int64_t kUntouchedBytes = 192 << 20;
    constexpr int64_t kSmallLoadBytes = kLoadOverheadBytes + (1 << 20);
    const int64_t unmapped = static_cast<int64_t>(limit.rlim_cur) - mapped;
    free = std::min(free, std::max(unmapped - kUntouchedBytes, kSmallLoadBytes));
  }
  for (const fs::path& group : CgroupFolders(root, "memory")) {
    for (const MemoryFiles& files : {kVersion2, kVersion1}) {
      const std::optional<int64_t> limit = NumberIn(group / files.limit);
      if (!limit) continue;
      int64_t used = NumberIn(group / files.usage).value_or(0);
      for (const char* key : files.cached) used -= NumberIn(group / "memory.stat", key).value_or(0);
      free = std::min(free, *limit - std::max<int64_t>(used, 0));
    }
  }
  return std::max<int64_t>(free, 0);
}

absl::StatusOr<MemoryClaim> ClaimMemory(size_t bytes) {
  static std::atomic<size_t> claimed = 0;
  const size_t needed = (claimed += bytes) + kLoadOverheadBytes;
  MemoryClaim claim(nullptr, [bytes](const void*) { claimed -= bytes; });
  const int64_t free = FreeMemoryBytes("/");
  if (std::cmp_less_equal(needed, free)) return claim;
  return absl::ResourceExhaustedError(
      fmt::format("it needs {} MiB more of memory, and {} MiB are free; raise the memory limit",
                  (needed >> 20) + 1, free >> 20));
}

}  // namespace adrank
