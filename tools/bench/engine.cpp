#include <fmt/core.h>
#include <unistd.h>

#include <fstream>
#include <functional>

#include "recorder/sources/parse.h"
#include "recorder/sources/process_stat.h"
#include "schema/model/quantity.h"
#include "tests/support/simulated_cluster.h"
#include "tools/bench/benchmarks.h"
#include "tools/bench/comparison.h"
#include "tools/bench/measure.h"

namespace headroom {
namespace {

constexpr int64_t kClusterEndMs = 1'780'272'000'000 + (17 * kMinuteMs);
constexpr int kClusterWorkloads = 2000;

double CpuSecondsOf(const Engine& engine) {
  const ProcessStat stat =
      ReadProcessStat(Directory("/proc"), engine.pid()).value_or(ProcessStat{});
  return ToSeconds((stat.user_ticks.value_or(0) + stat.system_ticks.value_or(0)) * kClockTickMs);
}

// All traffic of the private network is ours.
double LoopbackBytes() {
  const std::string table = ReadFile("/proc/thread-self/net/dev");
  return std::stod(table.substr(table.find("lo:") + 3));
}

struct EngineCost {
  Cost ours;
  double moved_bytes = 0;
};

// The engine is started anew, so that its peak is that of this command.
EngineCost MeasureOnEngine(std::string_view title, Engine& engine, std::vector<std::string> words) {
  engine.Stop();
  engine.Start();
  words.insert(words.begin(), HEADROOM_BINARY);
  words.insert(words.end(), {"--since", FormatUtc(kClusterEndMs - (14 * kDayMs)), "--until",
                             FormatUtc(kClusterEndMs)});
  const std::string process = fmt::format("/proc/{}/", engine.pid());
  const auto engine_bytes = [&](std::string_view key) {
    return static_cast<double>(PickCount(ReadFile(process + "status"), key).value_or(0) * kKiB);
  };
  std::ofstream(process + "clear_refs") << 5;  // Resets the peak.
  const double idle_bytes = engine_bytes("VmRSS:");
  const double cpu_before_s = CpuSecondsOf(engine);
  const double bytes_before = LoopbackBytes();
  const Cost ours = MeasureCommand(words);
  const double moved_bytes = LoopbackBytes() - bytes_before;
  fmt::print(
      "  {}: {:.1f} s, {:.1f} s of CPU, peak {}, {} moved; the engine: {:.1f} s of CPU, peak {} "
      "from {}\n",
      title, ours.wall_ms / 1000, ours.cpu_ms / 1000,
      FormatBytes(static_cast<double>(ours.peak_rss_bytes)), FormatBytes(moved_bytes),
      CpuSecondsOf(engine) - cpu_before_s, FormatBytes(engine_bytes("VmHWM:")),
      FormatBytes(idle_bytes));
  return {ours, moved_bytes};
}

// Uploads the cluster unless `home` has it.
void WithCluster(const std::string& program, const std::filesystem::path& home, int workloads,
                 bool has_more_use, const std::function<void(Engine&)>& measure) {
  const PrivateNetwork network;
  std::filesystem::create_directories(home);
  const bool is_prometheus = program == "prometheus";
  // A tenth of Prometheus's default limit.
  Engine engine(network, program, home,
                is_prometheus ? std::vector<std::string>{"--query.max-samples=5000000",
                                                         "--storage.tsdb.retention.time=100y",
                                                         "--storage.tsdb.max-block-duration=18h"}
                              : std::vector<std::string>{"-retentionPeriod=100y"});
  if (!std::filesystem::exists(home / "complete")) {
    const ClusterShape shape{.name = "prod",
                             .window = {kClusterEndMs - (14 * kDayMs), kClusterEndMs},
                             .workloads = workloads,
                             .variety = 50,
                             .has_pod_cgroups = false,
                             .has_start_times = false,
                             .has_more_use = has_more_use};
    fmt::print("uploaded {} samples\n", UploadClusters(engine, {shape}).front().samples);
    if (!is_prometheus) MergeFully(engine);
    std::ofstream(home / "complete").close();
  }
  measure(engine);
}

}  // namespace

void BenchEngine(const std::filesystem::path& folder, const std::string& program) {
  fmt::print("{} containers for 14 days at one minute, in {}\n", kClusterWorkloads, program);
  const TempDir scratch;
  setenv("XDG_CACHE_HOME", scratch.path().c_str(), 1);
  EngineCost summary;
  const auto compare = [&](const std::string& series, Engine& engine) {
    const EngineCost tenth =
        MeasureOnEngine("a tenth of the samples, " + series, engine,
                        {"import", engine.url, "--db", scratch / (series + ".db"), "--match",
                         "namespace=~team-0|team-1"});
    PrintRace("  advise URL against ten times that",
              {summary.ours.wall_ms, 10 * tenth.ours.wall_ms}, 10);
    fmt::print("  it moves 1/{:.1f} of the bytes, target 1/20\n",
               10 * tenth.moved_bytes / summary.moved_bytes);
  };
  WithCluster(program, folder / ("cluster-in-" + program), kClusterWorkloads, false,
              [&](Engine& engine) {
                summary = MeasureOnEngine("advise URL", engine, {"advise", engine.url});
                compare("12 series each", engine);
              });
  // A summary reads none of the other eight, so only this tenth needs them.
  WithCluster(program, folder / ("tenth-in-" + program), kClusterWorkloads / 10, true,
              [&](Engine& engine) { compare("20 series each", engine); });
}

}  // namespace headroom
