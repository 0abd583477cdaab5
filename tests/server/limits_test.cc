#include "server/process/limits.h"

#include "tests/support/testing.h"

namespace adrank {
namespace {

TEST(CgroupCpuQuota, IsTheTightestOfAVersion2GroupAndItsAncestors) {
  const ScratchFolder root;
  root.Write("proc/self/cgroup", "0::/pods/mine\n");
  root.Write("sys/fs/cgroup/pods/mine/cpu.max", "max 100000\n");
  EXPECT_EQ(CgroupCpuQuota(root.Path("")), std::nullopt);
  root.Write("sys/fs/cgroup/pods/cpu.max", "250000 100000\n");
  EXPECT_EQ(CgroupCpuQuota(root.Path("")), 2.5);
  root.Write("sys/fs/cgroup/pods/mine/cpu.max", "50000 100000\n");
  EXPECT_EQ(CgroupCpuQuota(root.Path("")), 0.5);
}

TEST(CgroupCpuQuota, IsFoundInAVersion1ContainerWhoseMountIsItsOwnGroup) {
  const ScratchFolder root;
  root.Write("proc/self/cgroup", "5:cpuset:/docker/1\n4:cpu,cpuacct:/docker/1\n");
  root.Write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "100000\n");
  root.Write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "-1\n");
  EXPECT_EQ(CgroupCpuQuota(root.Path("")), std::nullopt);
  root.Write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "300000\n");
  EXPECT_EQ(CgroupCpuQuota(root.Path("")), 3);
}

TEST(FreeMemoryBytes, IsTheLeastThatTheMachineOrAVersion2GroupLeavesAndCachedFilesAreFree) {
  const ScratchFolder root;
  root.Write("proc/meminfo", "MemTotal: 900 kB\nMemFree: 10 kB\nMemAvailable: 500 kB\n");
  root.Write("proc/self/cgroup", "0::/pods/mine\n");
  root.Write("sys/fs/cgroup/pods/mine/memory.max", "max\n");
  EXPECT_EQ(FreeMemoryBytes(root.Path("")), 500 * 1024);
  root.Write("sys/fs/cgroup/pods/memory.max", "10000\n");
  root.Write("sys/fs/cgroup/pods/memory.current", "9000\n");
  root.Write("sys/fs/cgroup/pods/memory.stat", "anon 6000\ninactive_file 2000\nactive_file 300\n");
  EXPECT_EQ(FreeMemoryBytes(root.Path("")), 3300);
}

TEST(FreeMemoryBytes, IsFoundInAVersion1Container) {
  const ScratchFolder root;
  root.Write("proc/self/cgroup", "4:memory:/docker/1\n");
  root.Write("sys/fs/cgroup/memory/memory.limit_in_bytes", "10000\n");
  root.Write("sys/fs/cgroup/memory/memory.usage_in_bytes", "9000\n");
  root.Write("sys/fs/cgroup/memory/memory.stat", "inactive_file 1\ntotal_inactive_file 500\n");
  EXPECT_EQ(FreeMemoryBytes(root.Path("")), 1500);
}

TEST(ClaimMemory, DoesNotPromiseTheSameMemoryTwice) {
  const size_t most = FreeMemoryBytes("/") / 3 * 2;
  MemoryClaim first = ValueOf(ClaimMemory(most));
  EXPECT_TRUE(absl::IsResourceExhausted(ClaimMemory(most).status()));
  first.reset();
  EXPECT_EQ(Outcome(ClaimMemory(most)), "OK");
}

}  // namespace
}  // namespace adrank
