// Reading a container's limits, from files laid out as the kernel's documentation describes.
#include "core/cgroups.hpp"

#include "support/folder.hpp"

namespace lanewise::tests {
namespace {

using detail::Cgroups;

TEST(Cgroups, Version2TakesTheTightestAncestor) {
  const ScratchFolder root;
  root.write("/proc/self/cgroup", "0::/pods/mine");
  root.write("/proc/self/mountinfo",
             "24 1 8:1 / / rw - ext4 /dev/sda1 rw\n"
             "35 24 0:30 / /sys/fs/cgroup rw,nosuid shared:9 - cgroup2 cgroup2 rw,nsdelegate");
  root.write("/sys/fs/cgroup/pods/mine/cpu.max", "250000 100000");
  root.write("/sys/fs/cgroup/pods/mine/memory.max", "max");
  root.write("/sys/fs/cgroup/pods/cpu.max", "max 100000");
  root.write("/sys/fs/cgroup/pods/memory.max", "1000");
  root.write("/sys/fs/cgroup/pods/memory.current", "900");
  root.write("/sys/fs/cgroup/pods/memory.stat",
             "anon 500\nfile 400\nshmem 100\ninactive_file 200\nactive_file 100");
  const Cgroups groups(root.path);
  EXPECT_EQ(groups.cores(), 3U);
  EXPECT_EQ(groups.memory_bytes(), 1000U);
  EXPECT_TRUE(groups.have_room(400));
  EXPECT_FALSE(groups.have_room(401));
}

TEST(Cgroups, Version1InAContainerThatSeesOnlyItsOwnGroup) {
  const ScratchFolder root;
  root.write("/proc/self/cgroup",
             "5:cpuset:/other\n4:memory:/docker/f00d\n3:cpu,cpuacct:/docker/f00d\n0::/");
  root.write(
      "/proc/self/mountinfo",
      "40 36 0:36 /docker/f00d /sys/fs/cgroup/memory ro - cgroup cgroup rw,memory\n"
      "41 36 0:37 /docker/f00d /sys/fs/cgroup/cpu,cpuacct ro - cgroup cgroup rw,cpu,cpuacct");
  root.write("/sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "50000");
  root.write("/sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "100000");
  root.write("/sys/fs/cgroup/memory/memory.limit_in_bytes", "9223372036854771712");
  root.write("/sys/fs/cgroup/memory/memory.usage_in_bytes", "1500");
  root.write("/sys/fs/cgroup/memory/memory.stat",
             "inactive_file 1\nhierarchical_memory_limit 2000\ntotal_inactive_file 300");
  const Cgroups groups(root.path);
  EXPECT_EQ(groups.cores(), 1U);
  EXPECT_EQ(groups.memory_bytes(), 2000U);
  EXPECT_TRUE(groups.have_room(800));
  EXPECT_FALSE(groups.have_room(801));
}

TEST(Cgroups, MissingOrUnlimitedOnesLimitNothing) {
  const ScratchFolder root;
  EXPECT_EQ(Cgroups(root.path).cores(), Cgroups::unlimited);
  root.write("/proc/self/cgroup", "4:memory:/\n3:cpu:/../outside");
  root.write("/proc/self/mountinfo",
             "40 36 0:36 / /sys/fs/cgroup/memory rw - cgroup cgroup rw,memory\n"
             "41 36 0:37 / /sys/fs/cgroup/cpu rw - cgroup cgroup rw,cpu\n - cgroup");
  root.write("/sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1");
  root.write("/sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000");
  root.write("/sys/fs/cgroup/memory/memory.limit_in_bytes", "9223372036854771712");
  const Cgroups groups(root.path);
  EXPECT_EQ(groups.cores(), Cgroups::unlimited);
  EXPECT_EQ(groups.memory_bytes(), Cgroups::unlimited);
  EXPECT_TRUE(groups.have_room(std::uint64_t{1} << 50));
}

}  // namespace
}  // namespace lanewise::tests
