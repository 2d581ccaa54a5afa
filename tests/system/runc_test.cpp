// The use and limits of real containers.

#include <fmt/core.h>

#include <csignal>
#include <cstdlib>
#include <nlohmann/json.hpp>

#include "schema/model/quantity.h"
#include "tests/support/runc_fixture.h"

namespace headroom {
namespace {

TEST_F(Runc, CpuSecondsOfANewContainerCountFromZero) {
  const LiveRecording recording = Record();
  RuncContainer container(lab_, "busy");
  Burn(container, 1);
  recording.AwaitFreshTick();

  const double recorded_s = recording.Total("busy", "cpu_core_seconds");
  const double kernel_s = CpuSeconds(container);
  const double runc_s = container.Stats().at("cpu").at("usage").at("total").get<double>() / 1e9;
  fmt::print("CPU seconds: recorded {:.6f}, kernel {:.6f}, runc {:.6f}\n", recorded_s, kernel_s,
             runc_s);
  EXPECT_NEAR(recorded_s, kernel_s, kernel_s / 100);
  EXPECT_NEAR(recorded_s, runc_s, runc_s / 100);
  EXPECT_NEAR(SqliteNumber(recording.file(),
                           "SELECT sum(cpu_cores * interval_s) FROM samples WHERE name = 'busy'"),
              kernel_s, kernel_s / 100);
  EXPECT_EQ(recording.Sql("SELECT count(*), state FROM containers WHERE name = 'busy'"),
            "1|running");
}

TEST_F(Runc, StartUpCountsWhenATickFindsTheCgroupsHalfMade) {
  LiveRecording recording = Record("1s");
  // On v1 a runtime makes one hierarchy's folder after another.
  std::filesystem::create_directories(lab_.Folder("pids") + "/early");
  ASSERT_TRUE(
      EventuallyTrue(recording.file(), "SELECT count(*) FROM containers WHERE name = 'early'"));
  recording.process().Signal(SIGSTOP);
  RuncContainer container(lab_, "early");
  Burn(container, 0.2);
  recording.process().Signal(SIGCONT);
  recording.AwaitFreshTick();

  const double kernel_s = CpuSeconds(container);
  EXPECT_NEAR(recording.Total("early", "cpu_core_seconds"), kernel_s, kernel_s / 100);
}

TEST_F(Runc, CpuUsedBeforeTheRecorderStartedIsLeftOut) {
  RuncContainer container(lab_, "old");
  Burn(container, 0.3);
  const LiveRecording recording = Record();
  const double before_s = CpuSeconds(container);
  Burn(container, 0.5);
  recording.AwaitFreshTick();

  const double since_s = CpuSeconds(container) - before_s;
  EXPECT_NEAR(recording.Total("old", "cpu_core_seconds"), since_s, since_s / 100);
  EXPECT_EQ(recording.Total("old", "pid"), container.Pid());
}

TEST_F(Runc, MemoryAndLimitsEqualTheKernels) {
  const LiveRecording recording = Record();
  RuncContainer container(
      lab_, "full", {.memory_limit_bytes = 96 * kMiB, .cpu_limit_cores = 1.5, .pids_limit = 40});
  ASSERT_EQ(container.Run("dd if=/dev/zero of=/dev/held bs=1M count=24"), 0);
  container.Run("sleep 600 &");

  // Even an idle cgroup's charge moves, as the kernel takes back what each CPU had reserved.
  Json stats;
  ASSERT_TRUE(Eventually([&] {
    const double before_bytes = MemoryUsageBytes(container);
    recording.AwaitFreshTick();
    stats = container.Stats();
    return recording.Newest("full", "memory_usage_bytes") == before_bytes &&
           stats.at("memory").at("usage").at("usage") == before_bytes &&
           recording.Newest("full", "memory_bytes") ==
               before_bytes - container.Kernel("memory", "memory.stat", "inactive_file") &&
           recording.Newest("full", "memory_anon_bytes") ==
               container.Kernel("memory", "memory.stat", RuncLab::IsV2() ? "anon" : "rss") &&
           recording.Newest("full", "memory_file_bytes") ==
               container.Kernel("memory", "memory.stat", RuncLab::IsV2() ? "file" : "cache");
  })) << recording.Sql("SELECT * FROM samples WHERE name = 'full' ORDER BY unix_ms DESC LIMIT 1")
      << "\n"
      << stats;
  EXPECT_GE(recording.Newest("full", "memory_bytes"), 24 * kMiB);
  EXPECT_EQ(recording.Newest("full", "pids"), stats.at("pids").at("current").get<double>());

  const Json status = HeadroomJson({"status", "full", "--db", recording.file()}).at("containers");
  ASSERT_EQ(status.size(), 1);
  const Json& limits = status[0].at("limits");
  EXPECT_EQ(limits.at("memory_limit_bytes"), 96 * kMiB);
  EXPECT_EQ(limits.at("memory_limit_bytes"), stats.at("memory").at("usage").at("limit"));
  EXPECT_EQ(limits.at("memory_limit_state"), "set");
  EXPECT_EQ(limits.at("pids_limit"), stats.at("pids").at("limit"));
  EXPECT_EQ(limits.at("cpu_limit_cores"), 1.5);
}

TEST_F(Runc, AQuotaShowsAsThrottling) {
  const LiveRecording recording = Record();
  RuncContainer container(lab_, "capped", {.cpu_limit_cores = 0.2});
  // runc's own start runs in the cgroup, in part before the quota is set.
  recording.AwaitFreshTick();
  const std::string started_ms = recording.Sql("SELECT max(unix_ms) FROM samples");
  container.Run("while :; do :; done &");
  ASSERT_TRUE(
      Eventually([&] { return container.Kernel("cpu", "cpu.stat", "nr_throttled") >= 20; }, 120));
  container.Run("kill $!; wait");

  // The kernel counts a period or two more after the last use.
  Json throttling;
  EXPECT_TRUE(Eventually([&] {
    recording.AwaitFreshTick();
    throttling = container.Stats().at("cpu").at("throttling");
    return throttling.at("periods") == recording.Total("capped", "cpu_periods") &&
           throttling.at("throttledPeriods") == recording.Total("capped", "cpu_throttled_periods");
  })) << throttling
      << recording.Sql("SELECT cpu_periods, cpu_throttled_periods FROM containers");
  EXPECT_EQ(recording.Newest("capped", "cpu_limit_cores"), 0.2);
  EXPECT_EQ(recording.Sql("SELECT max(cpu_throttled_ratio) FROM samples WHERE name = 'capped'"),
            "1.0");
  EXPECT_LT(SqliteNumber(recording.file(),
                         "SELECT sum(cpu_core_seconds) / sum(interval_s) FROM samples "
                         "WHERE name = 'capped' AND cpu_throttled_periods > 0 AND unix_ms > " +
                             started_ms),
            0.25);
}

TEST_F(Runc, AResizeLeavesOlderSamplesTheirLimits) {
  const RuncContainer container(lab_, "resized",
                                {.memory_limit_bytes = 64 * kMiB, .cpu_limit_cores = 0.5});
  const LiveRecording recording = Record();
  const std::string before_ms = recording.Sql("SELECT max(unix_ms) FROM samples");
  container.Update({"--memory", "48M", "--cpu-quota", "75000", "--cpu-period", "100000"});
  recording.AwaitFreshTick();

  EXPECT_EQ(recording.Newest("resized", "memory_limit_bytes"), 48 * kMiB);
  EXPECT_EQ(recording.Newest("resized", "cpu_limit_cores"), 0.75);
  EXPECT_EQ(recording.Sql("SELECT DISTINCT memory_limit_bytes / 1048576.0, cpu_limit_cores "
                          "FROM samples WHERE name = 'resized' AND unix_ms <= " +
                          before_ms),
            "64.0|0.5");
  // runc writes one file at a time, so a tick can see half of the change.
  const std::string resizes =
      recording.Sql("SELECT detail FROM events WHERE name = 'resized' AND kind = 'resize'");
  EXPECT_NE(resizes.find("memory_limit_bytes"), std::string::npos) << resizes;
  EXPECT_NE(resizes.find("cpu_limit_cores"), std::string::npos) << resizes;
}

TEST_F(Runc, ARestingContainersResizeAndWakingAreSeenAtOnce) {
  RuncContainer container(lab_, "resting", {.memory_limit_bytes = 64 * kMiB});
  const LiveRecording recording = Record();
  ASSERT_TRUE(EventuallyTrue(recording.file(),
                             "SELECT sum(cpu_cores = 0) >= 20 AND max(cpu_cores) = 0 FROM samples "
                             "WHERE name = 'resting' AND time >= datetime('now', '-6 seconds')"));
  container.Update({"--memory", "48M"});
  recording.AwaitFreshTick();
  EXPECT_EQ(recording.Newest("resting", "memory_limit_bytes"), 48 * kMiB);

  const double tasks = recording.Newest("resting", "pids");
  container.Run("sleep 600 &");
  recording.AwaitFreshTick();
  EXPECT_EQ(recording.Newest("resting", "pids"), tasks + 1);
}

TEST_F(Runc, DiskBytesEqualTheKernels) {
  const char* disk = std::getenv("HEADROOM_GUEST_DISK");
  if (disk == nullptr) GTEST_SKIP() << "needs the scratch disk of tests/guest/run";
  const LiveRecording recording = Record();
  RuncContainer container(lab_, "copier", {.disk = disk});
  ASSERT_EQ(container.Run("dd if=/dev/zero of=/dev/disk bs=1M count=8 oflag=direct"), 0);
  ASSERT_EQ(container.Run("dd if=/dev/disk of=/dev/null bs=1M count=3 iflag=direct"), 0);
  recording.AwaitFreshTick();

  EXPECT_EQ(recording.Total("copier", "disk_write_bytes"), 8 * kMiB);
  EXPECT_EQ(recording.Total("copier", "disk_read_bytes"), 3 * kMiB);
  EXPECT_EQ(container.Kernel("io", "io.stat", "wbytes"), 8 * kMiB);
  EXPECT_EQ(container.Kernel("io", "io.stat", "rbytes"), 3 * kMiB);
}

}  // namespace
}  // namespace headroom
