#include <fmt/core.h>
#include <gmock/gmock.h>
#include <malloc.h>

#include "schema/db/file_health.h"
#include "tests/support/fake_host.h"

namespace headroom {
namespace {

int64_t OpenDescriptors() {
  return std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {});
}

// Each lives for two ticks. Renaming one folder in and out stands for a cgroup's birth and death.
TEST(Churn, HundredThousandShortLivedContainersLevelOff) {
  const FakeHost host;
  const TempDir folder;
  const std::string file = folder / "churn.db";
  constexpr int kPerGeneration = 500;
  constexpr int64_t kBudgetBytes = 12 * kMiB;
  for (int number = 0; number < kPerGeneration; ++number) {
    host.Cgroup(fmt::format("g0/c{}", number), {{"pids.current", "1\n"}});
  }
  ManualClock clock;
  Collector collector({.host_root = host.path(), .cgroups = {"*/*"}}, clock);
  Store store(file);
  store.SetPolicy({.max_size_bytes = kBudgetBytes});
  std::vector<size_t> heap_bytes;
  std::vector<int64_t> descriptors;
  for (int generation = 1; generation <= 200; ++generation) {
    for (int tick = 0; tick < 2; ++tick) {
      clock.Advance(kMinuteMs);
      store.Write(collector.TakeTick());
      while (store.Maintain()) {
      }
      ASSERT_LE(SizesOf(file).file_bytes + SizesOf(file).wal_bytes, kBudgetBytes);
    }
    std::filesystem::rename(host / fmt::format("sys/fs/cgroup/g{}", generation - 1),
                            host / fmt::format("sys/fs/cgroup/g{}", generation));
    if (generation % 100 != 0) continue;
    heap_bytes.push_back(mallinfo2().uordblks);
    descriptors.push_back(OpenDescriptors());
  }
  EXPECT_EQ(store.db().Int("SELECT max(id) FROM _container"), 100'000);
  EXPECT_LE(heap_bytes[1], heap_bytes[0] + kMiB);
  EXPECT_EQ(descriptors[1], descriptors[0]);
  EXPECT_THAT(ExamineFile(file).faults, testing::IsEmpty());
}

}  // namespace
}  // namespace headroom
