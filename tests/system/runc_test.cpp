// Real containers, recorded by the real program. The oracles are the kernel's files and runc.

#include <fcntl.h>
#include <fmt/core.h>
#include <gtest/gtest.h>
#include <sys/file.h>

#include <array>
#include <csignal>
#include <cstdlib>
#include <map>
#include <nlohmann/json.hpp>
#include <sstream>

#include "schema/model/quantity.h"
#include "tests/support/live_recording.h"
#include "tests/support/runc_lab.h"

namespace headroom {
namespace {

class Runc : public testing::Test {
 protected:
  static constexpr const char* kOverflow = "dd if=/dev/zero of=/dev/null bs=200M count=1";

  void SetUp() override {
    if (const std::string why = RuncLab::WhyUnavailable(); !why.empty()) GTEST_SKIP() << why;
  }

  [[nodiscard]] LiveRecording Record(const std::string& interval = "200ms") const {
    return LiveRecording({"--interval", interval, "--cgroup", lab_.Glob()});
  }

  static double CpuSeconds(const RuncContainer& container) {
    return RuncLab::IsV2() ? container.Kernel("cpu", "cpu.stat", "usage_usec") / 1e6
                           : container.Kernel("cpuacct", "cpuacct.usage") / 1e9;
  }

  static double MemoryUsageBytes(const RuncContainer& container) {
    return container.Kernel("memory", RuncLab::IsV2() ? "memory.current" : "memory.usage_in_bytes");
  }

  // Leaves it idle again, so that the machine's load has no part in what is compared.
  static void Burn(RuncContainer& container, double cpu_s) {
    const double goal_s = CpuSeconds(container) + cpu_s;
    container.Run("while :; do :; done &");
    ASSERT_TRUE(Eventually([&] { return CpuSeconds(container) >= goal_s; }, 120));
    container.Run("kill $!; wait");
  }

  // Received and sent on eth0.
  static std::pair<double, double> LinkBytes(int64_t pid) {
    const std::string table = ReadFile(fmt::format("/proc/{}/net/dev", pid));
    std::istringstream line(table.substr(table.find("eth0:") + 5));
    std::array<double, 9> columns{};
    for (double& column : columns) line >> column;
    return {columns.front(), columns.back()};
  }

  // The host has one counter of kills, so the tests that cause them take turns by locking its file.
  static Descriptor TakeTurnToKill() {
    Descriptor lock(open("/proc/vmstat", O_RDONLY | O_CLOEXEC));
    EXPECT_EQ(flock(lock.get(), LOCK_EX), 0);
    return lock;
  }

  RuncLab lab_;
};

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
                         "WHERE name = 'capped' AND cpu_throttled_periods > 0"),
            0.25);
}

TEST_F(Runc, AResizeLeavesOlderSamplesTheirLimits) {
  RuncContainer container(lab_, "grown", {.memory_limit_bytes = 64 * kMiB, .cpu_limit_cores = 0.5});
  const LiveRecording recording = Record();
  const std::string before_ms = recording.Sql("SELECT max(unix_ms) FROM samples");
  container.Runc({"update", "--memory", "48M", "--cpu-quota", "75000", "--cpu-period", "100000"});
  recording.AwaitFreshTick();

  EXPECT_EQ(recording.Newest("grown", "memory_limit_bytes"), 48 * kMiB);
  EXPECT_EQ(recording.Newest("grown", "cpu_limit_cores"), 0.75);
  EXPECT_EQ(recording.Sql("SELECT DISTINCT memory_limit_bytes / 1048576.0, cpu_limit_cores "
                          "FROM samples WHERE name = 'grown' AND unix_ms <= " +
                          before_ms),
            "64.0|0.5");
  // runc writes one file at a time, so a tick can see half of the change.
  const std::string resizes =
      recording.Sql("SELECT detail FROM events WHERE name = 'grown' AND kind = 'resize'");
  EXPECT_NE(resizes.find("memory_limit_bytes"), std::string::npos) << resizes;
  EXPECT_NE(resizes.find("cpu_limit_cores"), std::string::npos) << resizes;
}

TEST_F(Runc, AContainerSurvivesTheOomKillOfAChild) {
  const Descriptor turn = TakeTurnToKill();
  const LiveRecording recording = Record();
  RuncContainer container(lab_, "parent", {.memory_limit_bytes = 32 * kMiB});
  ASSERT_EQ(container.Run(kOverflow), 128 + SIGKILL);
  recording.AwaitFreshTick();

  EXPECT_EQ(recording.Sql("SELECT detail ->> 'limit', detail ->> 'inferred' FROM events "
                          "WHERE name = 'parent' AND kind = 'oom_kill'"),
            "own|0");
  EXPECT_EQ(recording.Total("parent", "oom_kills"),
            container.Kernel("memory", RuncLab::IsV2() ? "memory.events" : "memory.oom_control",
                             "oom_kill"));
  EXPECT_GE(recording.Total("parent", "memory_peak_bytes"), 31 * kMiB);

  recording.AwaitFreshTick();
  container.Send("exit 0");
  ASSERT_EQ(container.Wait(), 0);
  recording.AwaitFreshTick();
  EXPECT_EQ(recording.Sql("SELECT state, oom_killed FROM containers WHERE name = 'parent'"),
            "exited|0");
}

TEST_F(Runc, AnOomKillIsInferredWhenTheCgroupGoesWithinTheTick) {
  const Descriptor turn = TakeTurnToKill();
  RuncContainer bystander(lab_, "bystander", {.memory_limit_bytes = 32 * kMiB});
  RuncContainer container(lab_, "victim", {.memory_limit_bytes = 32 * kMiB});
  LiveRecording recording = Record("1s");

  // However slow the machine, no tick falls between the kill and the removal.
  recording.process().Signal(SIGSTOP);
  container.Send(fmt::format("exec {}", kOverflow));
  ASSERT_EQ(container.Wait(), 128 + SIGKILL);
  ASSERT_FALSE(std::filesystem::exists(lab_.Folder("memory") + "/victim"));
  recording.process().Signal(SIGCONT);
  recording.AwaitFreshTick();

  EXPECT_EQ(recording.Sql("SELECT name, detail ->> 'limit', detail ->> 'inferred', "
                          "detail ->> 'evidence' FROM events "
                          "WHERE name IN ('victim', 'bystander') AND kind = 'oom_kill'"),
            RuncLab::IsV2() ? "victim|own|1|parent_counter" : "victim|own|1|host_counter");
  EXPECT_EQ(recording.Sql("SELECT name, state, oom_killed, oom_kills > 0 FROM containers "
                          "WHERE name IN ('victim', 'bystander') ORDER BY name"),
            "bystander|running|0|0\nvictim|exited|1|1");
}

TEST_F(Runc, EachNetworkNamespaceHasItsOwnBytes) {
  if (!HasProgram("ip")) GTEST_SKIP() << "iproute2 is not installed";
  const LiveRecording recording = Record();
  RuncContainer sender(lab_, "sender");
  RuncContainer receiver(lab_, "receiver");
  const std::map<std::string, int64_t> pids{{"sender", sender.Pid()}, {"receiver", receiver.Pid()}};
  // Both ends of the link are made inside the containers; the host's network is not touched.
  const Finished linked =
      RunProcess({"sh", "-ec", R"(
      nsenter -t $0 -n ip link add eth0 type veth peer name eth0 netns $1
      nsenter -t $0 -n sh -ec 'ip address add 192.0.2.1/24 dev eth0; ip link set eth0 up'
      nsenter -t $1 -n sh -ec 'ip address add 192.0.2.2/24 dev eth0; ip link set eth0 up')",
                  std::to_string(pids.at("sender")), std::to_string(pids.at("receiver"))});
  ASSERT_EQ(linked.status, 0) << linked.err;
  receiver.Run("nc -l -p 7000 -e dd of=/dev/null bs=64k &");
  ASSERT_TRUE(Eventually(
      [&] { return sender.Run("nc 192.0.2.2 7000 -e dd if=/dev/zero bs=64k count=32") == 0; }));
  receiver.Run("wait");

  for (const auto& [name, pid] : pids) {
    // IPv6 sends a packet of its own now and then.
    EXPECT_TRUE(Eventually([&] {
      return LinkBytes(pid) == std::pair(recording.Total(name, "net_rx_bytes"),
                                         recording.Total(name, "net_tx_bytes"));
    })) << name
        << " " << testing::PrintToString(LinkBytes(pid)) << "\n"
        << recording.Sql("SELECT name, net_rx_bytes, net_tx_bytes FROM containers");
  }
  EXPECT_GE(recording.Total("sender", "net_tx_bytes"), 2 * kMiB);
  EXPECT_GE(recording.Total("receiver", "net_rx_bytes"), 2 * kMiB);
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
