#include "recorder/sources/process_tree.h"

#include <gmock/gmock.h>

#include "recorder/collect/tree_series.h"
#include "tests/recorder/trees/stated_process.h"
#include "tests/support/manual_clock.h"

namespace headroom {
namespace {

class ProcessTrees : public testing::Test {
 protected:
  void Put(const StatedProcess& process) const { process.WriteTo(host); }
  void Exit(int64_t pid) const { host.Remove(fmt::format("proc/{}", pid)); }
  void PutIo(int64_t pid, int64_t read_bytes) const {
    host.Write(fmt::format("proc/{}/io", pid),
               fmt::format("rchar: 9\nread_bytes: {}\nwrite_bytes: 0\ncancelled_write_bytes: 7\n",
                           read_bytes));
  }
  [[nodiscard]] ProcessTable Table() const {
    return ProcessTable::Scan(proc).value_or(ProcessTable());
  }
  TreeUse Scan(const ReapedUse& reaped = {}) { return tree.Scan(Table(), reaped); }
  // In clock ticks; -1 for unknown.
  double CpuGain(const ReapedUse& reaped = {}) { return Scan(reaped).cpu_us.value_or(-1e4) / 1e4; }
  [[nodiscard]] std::vector<int64_t> Members() const {
    std::vector<int64_t> pids;
    for (int64_t pid = 0; pid < 1000; ++pid) {
      if (tree.Holds(pid)) pids.push_back(pid);
    }
    return pids;
  }

  TempDir host;
  Directory proc{host / "proc"};
  ProcessTree tree{proc, {.pid = 100, .start_ticks = 1}};
};

TEST_F(ProcessTrees, SumsTheRootAndItsDescendants) {
  Put({100, 1, 100, 100000, 100, 1000, 200, 0, 1, "proc1"});
  Put({200, 100, 100, 200000, 200, 2000, 400, 0, 1, "process two"});
  Put({300, 200, 100, 300000, 300, 3000, 600, 0, 1, "proc(3)"});
  Put({400, 1, 400, 400000, 400, 4000, 800, 0, 1, "proc4"});
  ManualClock clock;
  TreeSeries series(proc, {100, 1}, clock.MonotonicUs() - 1'000'000);
  const Sample first = series.Take(Table(), clock.now, 1000, {}).sample;
  EXPECT_EQ(first.Value(Metric::kVmem), 600000);
  EXPECT_EQ(first.Value(Metric::kMemory), BytesOfPages(600));
  EXPECT_EQ(first.Value(Metric::kPids), 3);
  EXPECT_EQ(first.Value(Metric::kCpu), std::nullopt);
  EXPECT_EQ(ProcessTree(proc, {100, 1, true}).Scan(Table()).cpu_us, 72e6);

  Put({100, 1, 100, 100000, 100, 2000, 300});
  Put({200, 100, 100, 200000, 200, 3000, 500});
  clock.Advance(200'000);
  const Sample second = series.Take(Table(), clock.now, 1000, {}).sample;
  EXPECT_DOUBLE_EQ(second.Value(Metric::kCpu).value_or(0), 0.11);
  EXPECT_DOUBLE_EQ(second.Value(Metric::kCpuSystem).value_or(0), 0.01);
}

TEST_F(ProcessTrees, AProcessIsAgedFromItsSecondScan) {
  for (const int64_t pid : {100, 200, 300, 400}) {
    Put({pid, pid == 100 || pid == 300 ? 1 : 100, 0, pid * 1000, pid});
  }
  TreeUse use = Scan();
  EXPECT_EQ(use.vmem.total_bytes, 700000);
  EXPECT_EQ(use.vmem.aged_bytes, 0);
  Put({500, 100, 0, 500000, 500});
  use = Scan();
  EXPECT_EQ(use.vmem.total_bytes, 1200000);
  EXPECT_EQ(use.memory.aged_bytes, BytesOfPages(700));
  Put({600, 100, 0, 600000, 600});
  use = Scan();
  EXPECT_EQ(use.memory.total_bytes, BytesOfPages(1800));
  EXPECT_EQ(use.vmem.aged_bytes, 1200000);
}

TEST_F(ProcessTrees, FollowsDescendantsToAnyDepth) {
  for (const auto& [pid, parent] :
       {std::pair(100, 1), {200, 100}, {300, 200}, {400, 200}, {500, 400}, {600, 1}}) {
    Put({pid, parent, 1});
  }
  Scan();
  EXPECT_THAT(Members(), testing::ElementsAre(100, 200, 300, 400, 500));
}

TEST_F(ProcessTrees, FindsOrphansBySessionAndProcessesOfAnyName) {
  Put({100, 1, 100});
  Put({200, 1, 100});
  Put({300, 50, 100});
  Put({400, 1, 400});
  Put({500, 100, 500});
  Put({.pid = 600, .parent = 100, .comm = "two\nlines"});
  Put({601, 600});
  Put({.pid = 700, .parent = 100, .comm = "a) S 1 (b"});
  Scan();
  EXPECT_THAT(Members(), testing::ElementsAre(100, 200, 300, 500, 600, 601, 700));
}

TEST_F(ProcessTrees, MembersAndTheSessionOutliveTheRoot) {
  Put({100, 1, 100});
  Put({200, 100, 100});
  Scan();
  Exit(100);
  Put({200, 1, 200});
  Put({300, 1, 100});
  Scan();
  EXPECT_FALSE(tree.has_root());
  EXPECT_THAT(Members(), testing::ElementsAre(200, 300));
}

TEST_F(ProcessTrees, AChildsExitDoesNotHideTheOthersCpu) {
  Put({100});
  Put({.pid = 200, .parent = 100, .user = 1000});
  EXPECT_EQ(CpuGain(), -1);
  Exit(200);
  for (const auto& [user, gain] : {std::pair(100, 100), {200, 100}, {1100, 900}}) {
    Put({.pid = 100, .user = user});
    EXPECT_EQ(CpuGain(), gain);
  }
}

TEST_F(ProcessTrees, ReapedChildrenCountOnceWhetherSeenOrNot) {
  Put({100});
  Put({.pid = 200, .parent = 100, .user = 1000});
  Put({.pid = 300, .parent = 200, .user = 500});
  Scan();
  Exit(200);
  Exit(300);
  Put({.pid = 100, .reaped_user = 1500 + 30});
  EXPECT_EQ(CpuGain(), 30);
  Put({.pid = 100, .reaped_user = 1530 + 70});
  EXPECT_EQ(CpuGain(), 70);
}

TEST_F(ProcessTrees, AChildReapedDuringAScanMakesNoSpike) {
  Put({100});
  Put({.pid = 200, .parent = 100, .user = 1000});
  Scan();
  Exit(200);
  EXPECT_EQ(CpuGain(), 0);
  Put({.pid = 100, .reaped_user = 1005});
  EXPECT_EQ(CpuGain(), 5);
}

TEST_F(ProcessTrees, AnOrphanThatOthersReapTakesNothingAway) {
  Put({100, 1, 100});
  Put({.pid = 200, .session = 100, .user = 1000});
  Scan();
  Exit(200);
  Put({.pid = 100, .session = 100, .reaped_user = 40});
  EXPECT_EQ(CpuGain(), 40);
}

TEST_F(ProcessTrees, AReusedPidIsANewProcess) {
  Put({100});
  Put({.pid = 200, .parent = 100, .vmem_bytes = 4096, .user = 1000});
  Scan();
  Put({.pid = 200, .parent = 100, .vmem_bytes = 4096, .user = 5, .start = 900});
  const TreeUse use = Scan();
  EXPECT_EQ(use.cpu_us, 50'000);
  EXPECT_EQ(use.vmem.aged_bytes, 0);
}

TEST_F(ProcessTrees, AStrangerWithTheRootsPidIsNotFollowed) {
  Put({100, 1, 100});
  Scan();
  Put({.pid = 100, .session = 100, .user = 500, .start = 900});
  Put({200, 100, 100});
  EXPECT_EQ(CpuGain(), 0);
  EXPECT_THAT(Members(), testing::IsEmpty());
}

TEST_F(ProcessTrees, ACounterThatDipsOrVanishesMakesNoSpike) {
  Put({.pid = 100, .user = 1000});
  Scan();
  Put({.pid = 100, .user = 0});
  EXPECT_EQ(CpuGain(), 0);
  Put({.pid = 100, .user = 1010});
  EXPECT_EQ(CpuGain(), 10);
  host.Write("proc/100/stat", "");
  EXPECT_EQ(CpuGain(), -1);
  EXPECT_TRUE(tree.has_root());
  Put({.pid = 100, .user = 1200});
  EXPECT_EQ(CpuGain(), -1);
  Put({.pid = 100, .user = 1210});
  EXPECT_EQ(CpuGain(), 10);
}

TEST_F(ProcessTrees, ASubreaperCountsItsOrphansButNotItsEarlierChildren) {
  tree = ProcessTree(proc, {100, 1, true, false, 50, {60}});
  Put({.pid = 60, .parent = 50, .user = 999});
  Put({.pid = 100, .parent = 50, .user = 10});
  Put({.pid = 200, .parent = 50, .session = 200, .user = 20});
  EXPECT_EQ(CpuGain(), 30);
  Exit(100);
  Exit(200);
  EXPECT_EQ(CpuGain({.user_us = 345'000}), 4.5);
}

TEST_F(ProcessTrees, IoOfAReapedChildCountsOnceAndUnreadableIoIsUnknown) {
  Put({100});
  Put({200, 100});
  Scan();
  EXPECT_EQ(Scan().read_bytes, std::nullopt);
  PutIo(100, 1000);
  PutIo(200, 5000);
  EXPECT_EQ(Scan().read_bytes, 0);
  Exit(200);
  PutIo(100, 6512);
  const TreeUse use = Scan();
  EXPECT_EQ(use.read_bytes, 512);
  EXPECT_EQ(use.write_bytes, 0);
}

TEST_F(ProcessTrees, AZombieHoldsNothingUnlessItsOtherThreadsRun) {
  Put({.pid = 100, .state = 'Z', .threads = 3});
  EXPECT_EQ(Scan().tasks, 3);
  EXPECT_TRUE(tree.has_root());
  Put({.pid = 100, .state = 'Z'});
  EXPECT_EQ(Scan().tasks, 0);
  EXPECT_FALSE(tree.has_root());
}

TEST_F(ProcessTrees, PssIsUsedOnlyOnRequestAndRssStandsInForIt) {
  Put({100, 1, 0, 0, 100});
  Put({200, 100, 0, 0, 10});
  host.Write("proc/100", {{"smaps_rollup", "Rss:  400 kB\nPss:   30 kB\nPss_Anon: 1 kB\n"},
                          {"status", "Name:\tapp\nVmHWM:\t    9000 kB\n"}});
  const TreeUse use = Scan();
  EXPECT_EQ(use.memory.total_bytes, BytesOfPages(110));
  EXPECT_EQ(use.peak_bytes, 9000 * 1024);
  EXPECT_EQ(ProcessTree(proc, {.pid = 100, .start_ticks = 1, .pss = true})
                .Scan(Table())
                .memory.total_bytes,
            (30 * 1024) + BytesOfPages(10));
}

}  // namespace
}  // namespace headroom
