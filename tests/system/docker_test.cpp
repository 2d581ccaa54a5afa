// A real dockerd, recorded with no flag but the interval. It runs only in tests/guest/run.

#include <fmt/core.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <cmath>
#include <csignal>
#include <cstdlib>
#include <memory>
#include <nlohmann/json.hpp>
#include <stdexcept>

#include "schema/model/quantity.h"
#include "schema/model/text.h"
#include "tests/support/history_builder.h"
#include "tests/support/live_recording.h"
#include "tests/support/runc_lab.h"

namespace headroom {
namespace {

// A daemon with a socket of its own, and the image lab/busybox:1. Its data is in the usual place,
// where the recorder has to find it unaided.
class OwnDockerd {
 public:
  OwnDockerd() {
    if (!Eventually([&] { return Try({"version"}).status == 0; }, 180)) {
      throw std::runtime_error("dockerd did not start: " + daemon_.err());
    }
    MakeBusyboxRoot(folder_ / "root");
    RunProcess({"tar", "-C", folder_ / "root", "-cf", folder_ / "root.tar", "."});
    Run({"import", folder_ / "root.tar", "lab/busybox:1"});
  }
  OwnDockerd(const OwnDockerd&) = delete;
  OwnDockerd& operator=(const OwnDockerd&) = delete;
  ~OwnDockerd() { daemon_.Stop(SIGTERM); }

  // The output of a docker command. Throws if it fails.
  std::string Run(const std::vector<std::string>& words) {
    const Finished finished = Try(words);
    if (finished.status != 0) throw std::runtime_error(finished.err);
    return std::string(Trim(finished.out));
  }

  [[nodiscard]] Finished RunScript(const std::string& script) const {
    return RunProcess({"env", "DOCKER_HOST=" + host_, "sh", "-ec", script});
  }

 private:
  Finished Try(std::vector<std::string> words) {
    words.insert(words.begin(), {"docker", "--host", host_});
    return RunProcess(words);
  }

  TempDir folder_;
  std::string host_ = "unix://" + (folder_ / "docker.sock");
  // dockerd gives a containerd of its own only 15 s to start, which emulation can exceed.
  Process containerd_{{"containerd"}};
  Process daemon_{{"dockerd", "--host", host_, "--containerd=/run/containerd/containerd.sock",
                   "--storage-driver=vfs", "--bridge=none", "--iptables=false", "--ip6tables=false",
                   "--ip-forward=false"}};
};

class Docker : public testing::Test {
 protected:
  void SetUp() override {
    if (std::getenv("HEADROOM_GUEST") == nullptr) GTEST_SKIP() << "runs only in tests/guest/run";
    // Under emulation it is slow to start, so the tests share one.
    if (!docker_) docker_ = std::make_unique<OwnDockerd>();
  }
  static void TearDownTestSuite() { docker_.reset(); }

  // Returns its id. Its shell runs `script`, and then waits where a trap can wake it.
  static std::string Start(const std::string& name, std::vector<std::string> options,
                           const std::string& script) {
    options.insert(options.begin(), {"run", "--detach", "--network=none", "--name", name});
    options.insert(options.end(), {"lab/busybox:1", "sh", "-c", script + "; sleep 600 & wait"});
    return docker_->Run(options);
  }

  static void AwaitOutput(const std::string& name, const std::string& text) {
    ASSERT_TRUE(Eventually([&] { return docker_->Run({"logs", name}).ends_with(text); }, 120));
  }

  static inline std::unique_ptr<OwnDockerd> docker_;
};

TEST_F(Docker, NameLimitsAndUseAgreeWithDockerStats) {
  const LiveRecording recording({"--interval", "500ms"});
  const std::string id =
      Start("web", {"--memory=64m", "--cpus=0.25", "--pids-limit=50"},
            "dd if=/dev/zero of=/dev/shm/held bs=1M count=20; while :; do :; done & echo ready");
  AwaitOutput("web", "ready");
  const auto stats = [] {
    return Json::parse(docker_->Run({"stats", "--no-stream", "--format", "{{json .}}", "web"}));
  };

  // Docker's CPU figure covers one second of its own choosing, so it takes a calm one to agree.
  double docker_cores = 0;
  double recorded_cores = 0;
  EXPECT_TRUE(Eventually(
      [&] {
        docker_cores = std::stod(stats().at("CPUPerc").get<std::string>()) / 100;
        recorded_cores = SqliteNumber(
            recording.file(),
            "SELECT sum(cpu_core_seconds) / sum(interval_s) FROM "
            "(SELECT * FROM samples WHERE name = 'web' ORDER BY unix_ms DESC LIMIT 4)");
        return docker_cores > 0.2 && std::abs(recorded_cores / docker_cores - 1) <= 0.05;
      },
      60));
  fmt::print("CPU cores: recorded {:.4f}, docker {:.4f}\n", recorded_cores, docker_cores);

  docker_->Run({"pause", "web"});
  Json paused;
  std::string memory;
  EXPECT_TRUE(Eventually([&] {
    paused = stats();
    recording.AwaitFreshTick();
    memory = fmt::format("{:.4g}MiB / {:.4g}MiB", recording.Newest("web", "memory_bytes") / kMiB,
                         recording.Newest("web", "memory_limit_bytes") / kMiB);
    return paused.at("MemUsage") == memory;
  }));
  fmt::print("Memory: recorded {}, docker {}\n", memory, paused.at("MemUsage").dump());
  EXPECT_EQ(recording.Newest("web", "pids"), std::stod(paused.at("PIDs").get<std::string>()));
  EXPECT_EQ(recording.Newest("web", "cpu_limit_cores"), 0.25);
  EXPECT_EQ(recording.Newest("web", "pids_limit"), 50);
  EXPECT_EQ(recording.Sql("SELECT name, runtime, runtime_id, image, pid FROM containers"),
            fmt::format("web|docker|{}|lab/busybox:1|{}", id,
                        docker_->Run({"inspect", "--format", "{{.State.Pid}}", "web"})));
  docker_->Run({"rm", "--force", "web"});
}

TEST_F(Docker, AnOomKilledContainerHasItsEventAndExitCode) {
  const LiveRecording recording({"--interval", "500ms"});
  Start("greedy", {"--memory=32m", "--memory-swap=32m"},
        "trap 'exec dd if=/dev/zero of=/dev/null bs=200M count=1' USR1; echo ready");
  AwaitOutput("greedy", "ready");
  recording.AwaitFreshTick();
  docker_->Run({"kill", "--signal=USR1", "greedy"});
  ASSERT_EQ(docker_->Run({"wait", "greedy"}), "137");

  const std::string ending =
      "SELECT state, exit_code, oom_killed FROM containers WHERE name = 'greedy'";
  EXPECT_TRUE(Eventually([&] { return recording.Sql(ending) == "exited|137|1"; }))
      << recording.Sql("SELECT name, state, exit_code, oom_killed FROM containers");
  EXPECT_EQ(recording.Sql("SELECT name, detail ->> 'limit' FROM events WHERE kind = 'oom_kill'"),
            "greedy|own");
}

// The names and labels are recorded. The hours of throttled use that advice needs are made up.
TEST_F(Docker, TheAdviceIsAppliedWhicheverWayTheCpuLimitWasSet) {
  const LiveRecording recording({"--interval", "500ms"});
  const auto host_cores = static_cast<double>(sysconf(_SC_NPROCESSORS_ONLN));
  const double limit_cores = host_cores - 0.25;
  Start("by-cpus", {"--memory=32m", fmt::format("--cpus={}", limit_cores)}, "true");
  Start("by-quota", {"--memory=512m", fmt::format("--cpu-quota={}", limit_cores * 100'000)},
        "true");
  ASSERT_TRUE(EventuallyTrue(recording.file(),
                             "SELECT count(*) = 2 AND count(labels ->> 'cpu_option') = 1 FROM "
                             "containers WHERE name GLOB 'by-*'"));
  const TempDir folder;
  {
    HistoryBuilder builder(folder / "a.db");
    builder.capacity.total_cpu_cores = host_cores;
    for (const std::string name : {"by-cpus", "by-quota"}) {
      HistoryBuilder::Run& run =
          builder.Start(name, Json::parse(recording.Sql(fmt::format(
                                  "SELECT labels FROM containers WHERE name = '{}'", name))));
      run.limits.cpu_cores = Limit::Own(limit_cores);
      run.values.insert({{Metric::kCpuPeriods, 100}, {Metric::kCpuThrottledPeriods, 50}});
    }
    builder.TickFor(4 * kHourMs, kHourMs);
  }
  const Finished applied = docker_->RunScript(
      RunProcess(Headroom({"advise", "--db", folder / "a.db", "--format=docker"})).out);
  ASSERT_EQ(applied.status, 0) << applied.err;
  EXPECT_TRUE(EventuallyTrue(
      recording.file(),
      fmt::format("SELECT count(*) = 2 FROM container_status WHERE name GLOB 'by-*' AND "
                  "memory_limit_bytes = 115 << 20 AND cpu_limit_cores = {}",
                  host_cores)))
      << recording.Sql("SELECT name, memory_limit_bytes, cpu_limit_cores FROM container_status");
  docker_->Run({"rm", "--force", "by-cpus", "by-quota"});
}

TEST_F(Docker, ASecretInTheEnvironmentIsNowhereInTheFile) {
  const std::string secret = "correct-horse-battery-staple";
  LiveRecording recording({"--interval", "500ms"});
  const std::string id = Start("vault", {"--env", "PASSWORD=" + secret}, ": " + secret);
  // The name comes from a file that holds the secret too.
  ASSERT_NE(ReadFile("/var/lib/docker/containers/" + id + "/config.v2.json").find(secret),
            std::string::npos);
  ASSERT_TRUE(
      EventuallyTrue(recording.file(), "SELECT count(*) FROM containers WHERE name = 'vault'"));
  docker_->Run({"kill", "vault"});
  ASSERT_TRUE(EventuallyTrue(recording.file(),
                             "SELECT exit_code = 137 FROM containers WHERE name = 'vault'"));

  std::string written = ReadFile(recording.file() + "-wal");
  const Finished stopped = recording.process().Stop(SIGTERM);
  EXPECT_EQ(stopped.status, 0);
  written += ReadFile(recording.file()) + stopped.err;
  EXPECT_NE(written.find("vault"), std::string::npos);
  EXPECT_EQ(written.find(secret), std::string::npos);
  EXPECT_EQ(written.find("PASSWORD"), std::string::npos);
}

// With the options of docs/install.md. The guest's libraries stand in for those of an image.
TEST_F(Docker, ARecorderInAContainerSeesTheOthers) {
  const TempDir data;
  Start("neighbour", {"--memory=64m"}, "true");
  docker_->Run({"run",
                "--detach",
                "--name=recorder",
                "--network=none",
                "--pid=host",
                "--uts=host",
                "--cgroupns=host",
                "--read-only",
                "--cap-drop=ALL",
                "--cap-add=DAC_READ_SEARCH",
                "--cap-add=SYSLOG",
                "--device=/dev/kmsg:/dev/kmsg:r",
                "--volume=/:/host:ro,rslave",
                "--volume=" + (data / "") + ":/var/lib/headroom",
                "--volume=/usr/lib:/lib:ro",
                "--volume=/usr/lib64:/lib64:ro",
                fmt::format("--volume={}:/headroom:ro", HEADROOM_BINARY),
                "lab/busybox:1",
                "/headroom",
                "record",
                "--host-root=/host",
                "--interval=500ms"});

  EXPECT_TRUE(
      EventuallyTrue(data / "headroom.db",
                     "SELECT count(*) > 0 FROM samples WHERE name = 'neighbour' AND "
                     "node = 'guest' AND memory_limit_bytes = 64 << 20 AND memory_bytes > 0 "
                     "AND cpu_cores >= 0 AND net_rx_bytes_per_s = 0"))
      << Sqlite(data / "headroom.db", "SELECT * FROM samples ORDER BY unix_ms DESC LIMIT 2");
  EXPECT_EQ(Sqlite(data / "headroom.db", "SELECT kernel_log_sequence > 0 FROM _file_state"), "1");
  docker_->Run({"stop", "recorder"});
  EXPECT_EQ(docker_->Run({"wait", "recorder"}), "0");
  docker_->Run({"rm", "--force", "neighbour"});
}

}  // namespace
}  // namespace headroom
