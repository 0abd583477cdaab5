#include "server/process/threads.h"

#include <absl/strings/str_split.h>
#include <pthread.h>
#include <sched.h>

#include <algorithm>
#include <fstream>
#include <string>
#include <thread>
#include <vector>

#ifdef ADRANK_MIMALLOC
#include <mimalloc.h>
#else
#include <malloc.h>
#endif

namespace adrank {
namespace {

namespace fs = std::filesystem;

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

}  // namespace

std::optional<double> CgroupCpuQuota(const fs::path& root) {
  std::optional<double> tightest;
  std::ifstream groups(root / "proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    // "0::/path" in v2, and "4:cpu,cpuacct:/path" in v1.
    const std::vector<std::string> fields = absl::StrSplit(line, absl::MaxSplits(':', 2));
    if (fields.size() != 3) continue;
    const std::vector<std::string> controllers = absl::StrSplit(fields[1], ',');
    if (!fields[1].empty() && std::ranges::count(controllers, "cpu") == 0) continue;
    // In a container the mount's root may be the group itself, so the walk ends there.
    const fs::path mount = root / "sys/fs/cgroup" / fields[1];
    for (fs::path group = fs::path(fields[2]).relative_path();; group = group.parent_path()) {
      if (const std::optional<double> quota = QuotaIn(mount / group)) {
        tightest = std::min(*quota, tightest.value_or(*quota));
      }
      if (group.empty()) break;
    }
  }
  return tightest;
}

int UsableCpuCount() {
  cpu_set_t allowed;
  const double cpus = sched_getaffinity(0, sizeof(allowed), &allowed) == 0
                          ? CPU_COUNT(&allowed)
                          : static_cast<int>(std::thread::hardware_concurrency());
  return std::max(1, static_cast<int>(std::min(cpus, CgroupCpuQuota("/").value_or(cpus))));
}

void NameThread(const char* name) { pthread_setname_np(pthread_self(), name); }

void MakeIdleThread(const char* name) {
  NameThread(name);
  const sched_param none = {};
  pthread_setschedparam(pthread_self(), SCHED_IDLE, &none);
}

void ReturnFreedMemory() {
#ifdef ADRANK_MIMALLOC
  mi_collect(true);
#else
  malloc_trim(0);
#endif
}

}  // namespace adrank
