// What a thrifty recorder leaves unread, and how soon it sees each kind of change all the same.

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <fstream>

#include "tests/support/fake_host.h"

namespace headroom {
namespace {

class LazyReads : public testing::Test, public FakeRecorder {
 protected:
  LazyReads() {
    options.lazy = true;
    host.AddV2Cgroup("lab/a", {{"cgroup.procs", "42\n"},
                               {"cpu.pressure", "some total=0\n"},
                               {"io.pressure", "some total=0\n"}});
    host.AddProcess(42, "0::/lab/a\n", "net:[2]");
  }

  void ComeToRest() {
    for (int tick = 0; tick < 8; ++tick) Tick();
  }
  // Of the oldest container, at the next tick.
  std::optional<double> Next(Metric metric, int64_t elapsed_ms = kSecondMs) {
    const std::optional<Sample> sample = Tick(elapsed_ms).containers.at(0).sample;
    EXPECT_TRUE(sample);
    return sample.value_or(Sample{}).amounts.Get(metric);
  }
  std::optional<double> NextMemoryLimit() {
    return Tick().containers.at(0).limits->memory_bytes.in_effect;
  }
  void UseCpu() {
    host.Cgroup("lab/a", {{"cpu.stat", fmt::format("usage_usec {}\n", cpu_us_ += 1000)}});
  }
  // The one change of memory that leaves its usage as it is.
  void DeactivatePages(const std::string& cgroup = "lab/a") const {
    host.Cgroup(cgroup, {{"memory.stat", "anon 0\nfile 1048576\ninactive_file 1048576\n"}});
  }
  void SetReceived(int64_t bytes) const {
    host.Write("proc/42/net/dev", NetDev({{"eth0", bytes, 0}}));
  }
  // Leaves it so that the next four ticks do not read its network.
  void AwaitNetworkTurn() {
    SetReceived(0);
    ComeToRest();
    while (Tick().time.monotonic_ms % kShortTurnMs != (first_tick_ms_ - kSecondMs) % kShortTurnMs) {
    }
  }

 private:
  int64_t cpu_us_ = 0;
  int64_t first_tick_ms_ = clock.now.monotonic_ms + kSecondMs;
};

TEST_F(LazyReads, RestingContainerHasAWholeSampleAtEachTick) {
  for (int tick = 0; tick < 20; ++tick) Tick();
  EXPECT_EQ(Sql("select count(*), sum(cpu_cores = 0 and memory_bytes = 1048576 and pids = 1 and"
                " cpu_pressure_ratio = 0 and net_rx_bytes_per_s = 0 and oom_kills = 0 and"
                " disk_read_bytes_per_s = 0 and cpu_periods = 0) from samples"),
            "20|19");
}

TEST_F(LazyReads, FullReadsAreSpreadOverTheTicksOfOneMinute) {
  for (int number = 1; number < 60; ++number) host.AddV2Cgroup(fmt::format("lab/c{}", number));
  ComeToRest();
  DeactivatePages();
  for (int number = 1; number < 60; ++number) DeactivatePages(fmt::format("lab/c{}", number));
  for (int tick = 1; tick <= 60; ++tick) {
    EXPECT_EQ(std::ranges::count(Tick().containers, 0,
                                 [](const Observation& each) {
                                   return each.sample.value().amounts.Get(Metric::kMemory);
                                 }),
              tick);
  }
}

TEST_F(LazyReads, SkippedTicksDoNotStretchTheBound) {
  ComeToRest();
  DeactivatePages();
  EXPECT_EQ(Next(Metric::kMemory, kLongestUnreadMs), 0);
}

TEST_F(LazyReads, CopiesOfKernelFilesAreReadInFullUnlessAskedOtherwise) {
  options.lazy.reset();
  ComeToRest();
  DeactivatePages();
  EXPECT_EQ(Next(Metric::kMemory), 0);
}

TEST_F(LazyReads, CpuReclaimAndWritebackEachEndTheRestAtOnce) {
  int tasks = 1;
  for (const auto& [file, text] : {std::pair{"cpu.stat", "usage_usec 1\n"},
                                   {"memory.current", "4096\n"},
                                   {"io.stat", "8:0 rbytes=0 wbytes=512\n"}}) {
    ComeToRest();
    host.Cgroup("lab/a", {{"pids.current", std::to_string(++tasks)}});
    EXPECT_EQ(Next(Metric::kPids), tasks - 1) << file;
    host.Cgroup("lab/a", {{file, text}});
    EXPECT_EQ(Next(Metric::kPids), tasks) << file;
  }
}

TEST_F(LazyReads, StatisticsThatTheKernelSumsUpLateAreNotMissed) {
  ComeToRest();
  UseCpu();
  for (int tick = 0; tick < 20; ++tick) Tick(100);
  DeactivatePages();
  EXPECT_EQ(Next(Metric::kMemory, 100), 0);
}

TEST_F(LazyReads, KillIsSeenAtOnceEvenWhenTheHostCountsItATickEarlier) {
  ComeToRest();
  host.Write("proc/vmstat", "oom_kill 1\n");
  EXPECT_EQ(Next(Metric::kOomKills), 0);
  host.Cgroup("lab/a", {{"memory.events", "oom 1\noom_kill 1\n"}});
  EXPECT_EQ(Next(Metric::kOomKills), 1);
  ComeToRest();
  EXPECT_EQ(Sql("select name, detail ->> 'limit' from events where kind = 'oom_kill'"), "a|own");
}

TEST_F(LazyReads, PressureIsReadOnlyWhileTheHostHasSome) {
  host.Write("proc/pressure/io", "some total=0\n");
  ComeToRest();
  host.Cgroup("lab/a", {{"io.pressure", "some total=300\n"}});
  UseCpu();
  EXPECT_EQ(Next(Metric::kIoPressure), 0);
  host.Write("proc/pressure/io", "some total=1\n");
  EXPECT_EQ(Next(Metric::kIoPressure), 300);
}

TEST_F(LazyReads, LongStallKeepsAContainerAwake) {
  ComeToRest();
  UseCpu();
  for (int tick = 1; tick < 10; ++tick) {
    host.Cgroup("lab/a", {{"io.pressure", fmt::format("some total={}\n", tick * 900'000)}});
    EXPECT_EQ(Next(Metric::kIoPressure), 900'000);
  }
}

TEST_F(LazyReads, StallFoundLateFillsTheNextSamplesAndNoMore) {
  ComeToRest();
  host.Cgroup("lab/a", {{"cpu.pressure", "some total=2500000\n"}});
  UseCpu();
  for (const int stall_us : {1'000'000, 1'000'000, 500'000, 0}) {
    EXPECT_EQ(Next(Metric::kCpuPressure), stall_us);
  }
}

TEST_F(LazyReads, TrafficThatWakesNoProcessIsPaidOutAtItsMeanRate) {
  AwaitNetworkTurn();
  SetReceived(5000);
  for (const int bytes : {0, 0, 0, 0, 1000, 1000, 1000, 1000, 1000, 0}) {
    EXPECT_EQ(Next(Metric::kNetRx), bytes);
  }
}

TEST_F(LazyReads, SteadyTrafficFoundLateCatchesUpByATenth) {
  AwaitNetworkTurn();
  for (int tick = 1; tick <= 50; ++tick) {
    SetReceived(tick * 1000L);
    EXPECT_LE(Next(Metric::kNetRx), 1100);
  }
  EXPECT_EQ(Sql("select net_rx_bytes from containers"), "50000");
}

TEST_F(LazyReads, TrafficThatWakesTheContainerCountsAtOnce) {
  AwaitNetworkTurn();
  Tick();
  SetReceived(5000);
  UseCpu();
  EXPECT_EQ(Next(Metric::kNetRx), 5000);
}

TEST_F(LazyReads, SleepingOwnerOfAPodsNetworkGetsItsTrafficAtOnce) {
  ComeToRest();
  host.AddV2Cgroup("lab/b", {{"cgroup.procs", "43\n"}});
  host.AddProcess(43, "0::/lab/b\n", "net:[2]");
  AwaitNetworkTurn();
  SetReceived(5000);
  EXPECT_EQ(Next(Metric::kNetRx), 5000);
  EXPECT_EQ(Sql("select count(net_rx_bytes_per_s) from samples where name = 'b'"), "0");
}

TEST_F(LazyReads, LimitsAreNotReadWithoutNewsButWithinTheBound) {
  // No watch on the cgroup's folder hears of a write through a link elsewhere.
  std::filesystem::create_hard_link(host / "sys/fs/cgroup/lab/a/memory.max", host / "link");
  ComeToRest();
  std::ofstream(host / "link") << "4096\n";
  EXPECT_EQ(NextMemoryLimit(), std::nullopt);
  clock.Advance(kLongestUnreadMs - 2 * kSecondMs);
  EXPECT_EQ(NextMemoryLimit(), 4096);
}

TEST_F(LazyReads, LimitsOfAPayloadThatAppearsLaterAreFollowed) {
  const std::string scope = "machine.slice/libpod-" + std::string(64, 'a') + ".scope";
  host.RemoveCgroup("lab/a");
  host.AddV2Cgroup(scope);
  ComeToRest();
  host.AddV2Cgroup(scope + "/container", {{"memory.max", "8192\n"}});
  EXPECT_EQ(NextMemoryLimit(), 8192);
  host.Cgroup(scope + "/container", {{"memory.max", "4096\n"}});
  EXPECT_EQ(NextMemoryLimit(), 4096);
}

TEST_F(LazyReads, NewsLostInAnOverflowIsMadeUpFor) {
  Tick();
  host.AddV2Cgroup("lab/noisy");
  ComeToRest();
  // The kernel merges equal events that follow each other, so two files take turns.
  std::ofstream first(host / "sys/fs/cgroup/lab/noisy/first");
  std::ofstream second(host / "sys/fs/cgroup/lab/noisy/second");
  const int64_t queue_size = std::stoll(ReadFile("/proc/sys/fs/inotify/max_queued_events"));
  for (int64_t event = 0; event <= queue_size; ++event) {
    (event % 2 == 0 ? first : second) << '.' << std::flush;
  }
  host.Cgroup("lab/a", {{"memory.max", "4096\n"}});
  host.AddV2Cgroup("lab/new");
  EXPECT_EQ(NextMemoryLimit(), 4096);
  EXPECT_EQ(Sql("select count(*) from containers"), "3");
}

// By the user's allowance of watches: none, too few for a container's folders, and plenty.
class LazyReadsWithWatches : public LazyReads, public testing::WithParamInterface<int> {
 protected:
  LazyReadsWithWatches() {
    host.Write("proc/sys/fs/inotify/max_user_watches", std::to_string(GetParam()));
    ComeToRest();
  }
};
INSTANTIATE_TEST_SUITE_P(, LazyReadsWithWatches, testing::Values(0, 8, 8192));

TEST_P(LazyReadsWithWatches, ResizeOfARestingContainerOrItsParentIsSeenAtOnce) {
  host.Cgroup("lab/a", {{"memory.max", "8192\n"}});
  EXPECT_EQ(NextMemoryLimit(), 8192);
  std::ofstream(host / "sys/fs/cgroup/lab/memory.max") << "4096\n";
  EXPECT_EQ(NextMemoryLimit(), 4096);
}

TEST_P(LazyReadsWithWatches, StartsAndExitsAreSeenAtOnce) {
  host.RemoveCgroup("lab");
  host.AddV2Cgroup("lab/a");
  Tick();
  host.AddV2Cgroup("lab/b", {{"cpu.stat", "usage_usec 500000\n"}});
  Tick();
  host.RemoveCgroup("lab/a");
  Tick();
  EXPECT_EQ(Sql("select name, state, samples, cpu_core_seconds from containers order by started"),
            "a|exited|8|0.0\na|exited|2|0.0\nb|running|2|0.5");
}

TEST(CgroupWatcher, TakesAQuarterOfTheUsersWatchesAndGivesThemBack) {
  const FakeHost host;
  host.Write("proc/sys/fs/inotify/max_user_watches", "4\n");
  const Directory root(host.path());
  CgroupWatcher watcher;
  watcher.Start(root);
  EXPECT_FALSE(watcher.Watch(root, "missing"));
  std::shared_ptr<const FolderNews> held = watcher.Watch(root, "proc");
  ASSERT_TRUE(held);
  EXPECT_EQ(watcher.Watch(root, "proc"), held);
  EXPECT_FALSE(watcher.Watch(root, "proc/1"));
  held.reset();
  EXPECT_TRUE(watcher.Watch(root, "proc/1"));
}

TEST(KeptFile, SecondRankGivesItsDescriptorUpToTheFirst) {
  const TempDir folder;
  const Directory root(folder.path());
  DescriptorBudget budget{1};
  KeptFile first;
  KeptFile second;
  // A kept descriptor goes on reading the file that was replaced.
  const auto read_both = [&](const std::string& text) {
    folder.Write("file", text);
    std::string seen(second.Read(root, "", "file", &budget, KeptFile::Rank::kSecond).value());
    return seen.append(first.Read(root, "", "file", &budget, KeptFile::Rank::kFirst).value());
  };
  EXPECT_EQ(read_both("1"), "11");
  EXPECT_EQ(read_both("2"), "12");
  EXPECT_EQ(read_both("3"), "32");
  first.Release();
  EXPECT_EQ(read_both("4"), "44");
  second.Release();
  first.Release();
  EXPECT_EQ(std::pair(budget.left, budget.awaited), std::pair(1L, 0L));
}

}  // namespace
}  // namespace headroom
