#include "server/process/threads.h"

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

}  // namespace
}  // namespace adrank
