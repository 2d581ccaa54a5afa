#include <fmt/core.h>

#include <cmath>
#include <fstream>
#include <nlohmann/json.hpp>

#include "recorder/os/log.h"
#include "tests/support/web.h"
#include "tools/bench/benchmarks.h"
#include "tools/bench/comparison.h"
#include "tools/bench/measure.h"
#include "tools/bench/trace.h"

namespace headroom {
namespace {

constexpr int64_t kSampleMs = 5 * kSecondMs;
constexpr int64_t kMonthStartMs = 1'767'225'600'000;  // 2026-01-01
// In the middle of a day, an hour and five minutes, since ragged edges cost more.
constexpr int64_t kMonthEndMs =
    kMonthStartMs + 30 * kDayMs + 12 * kHourMs + 32 * kMinuteMs + 30'000;

// Rates go as gauges, which spares it a subquery. Before the last two days it gets only CPU and
// memory, where the file has everything.
void UploadMonth(const Engine& engine, const ActivityAt& activity_at) {
  SeriesUpload upload(engine);
  for (int64_t day_ms = kMonthStartMs; day_ms < kMonthEndMs; day_ms += kDayMs) {
    std::vector<int64_t> times_ms;
    for (int64_t unix_ms = day_ms + kSampleMs; unix_ms <= std::min(day_ms + kDayMs, kMonthEndMs);
         unix_ms += kSampleMs) {
      times_ms.push_back(unix_ms);
    }
    std::vector<Sample> samples(times_ms.size());
    std::vector<double> values(times_ms.size());
    for (int container = 0; container < kSimulatedContainers; ++container) {
      std::ranges::transform(times_ms, samples.begin(), [&](int64_t unix_ms) {
        return SimulatedSample(activity_at, container, unix_ms, kSampleMs);
      });
      for (const MetricInfo& info : MetricsOf(Subject::kContainer)) {
        const bool chief = info.metric == Metric::kCpu || info.metric == Metric::kMemory;
        if (!samples[0].Value(info.metric) || (!chief && day_ms + 2 * kDayMs < kMonthEndMs))
          continue;
        std::ranges::transform(samples, values.begin(), [&](const Sample& sample) {
          return sample.Value(info.metric).value_or(0);
        });
        upload.Add({{"__name__", chief ? "chief" : "other"},
                    {"metric", std::string(info.name.empty() ? info.total_name : info.name)},
                    {"name", SimulatedName(container)}},
                   times_ms, values);
      }
    }
  }
  upload.Finish();
}

// The least that it can be asked in: one query for four statistics, and one for the percentiles.
std::array<std::string, 2> StatisticsQueries(const std::string& window, bool all_metrics) {
  return {fmt::format(R"(aggr_over_time(("last_over_time", "avg_over_time", "min_over_time",)"
                      R"( "max_over_time"), {}[{}]))",
                      all_metrics ? R"({name!=""})" : "chief", window),
          fmt::format(R"(quantiles_over_time("phi", 0.5, 0.95, 0.99, chief[{}]))", window)};
}

// A race means nothing unless both give the same figures.
void RequireSameFigures(const Engine& engine, const Json& status, const std::string& window) {
  const std::map<std::string, std::string> ours_for{{"last_over_time", "last"},
                                                    {"avg_over_time", "mean"},
                                                    {"min_over_time", "min"},
                                                    {"max_over_time", "max"},
                                                    {"0.5", "p50"},
                                                    {"0.95", "p95"},
                                                    {"0.99", "p99"}};
  std::map<std::string, Json> usage_of;
  for (const Json& row : status["containers"]) usage_of[row["name"]] = row["usage"];
  std::map<std::string, std::vector<double>> differences;
  for (const std::string& query : StatisticsQueries(window, false)) {
    for (const Json& series : engine.Query(query, kMonthEndMs)) {
      const Json& labels = series["metric"];
      const std::string statistic = ours_for.at(labels.value("rollup", labels.value("phi", "")));
      const double ours =
          usage_of.at(labels["name"])[labels["metric"].get<std::string>()][statistic];
      const double theirs = std::stod(series["value"][1].get<std::string>());
      differences[statistic].push_back(
          ours == theirs ? 0 : std::abs(ours - theirs) / std::max(ours, theirs));
    }
  }
  for (const auto& [function, statistic] : ours_for) {
    std::vector<double>& shares = differences[statistic];
    std::ranges::sort(shares);
    // Not the worst: it interpolates percentiles, and an old window's start is rounded to an hour.
    if (shares.size() != size_t{2} * kSimulatedContainers || shares[shares.size() / 2] > 0.01) {
      throw Error(fmt::format("the two disagree on {} over {}", statistic, window));
    }
  }
}

struct StatusRace {
  std::string window;
  std::string format;
  bool all_metrics = false;  // For VictoriaMetrics. `status` always works out all.
  int runs = 0;
  double least_speedup = 0;
};

void RunRace(const StatusRace& race, const Engine& engine, const std::string& file) {
  const auto ours = [&] {
    MeasureCommand({HEADROOM_BINARY, "status", "--db", file, "--window", race.window, "--format",
                    race.format});
  };
  const auto theirs = [&] {
    for (const std::string& query : StatisticsQueries(race.window, race.all_metrics)) {
      if (Fetch(engine.QueryUrl(query, kMonthEndMs)).status != 200) throw Error(query + " failed");
    }
  };
  PrintRace(fmt::format("{} as {}, against {}", race.window, race.format,
                        race.all_metrics ? "all metrics" : "CPU and memory"),
            MediansMs(race.runs, ours, theirs), race.least_speedup);
}

}  // namespace

void BenchStatus(const std::filesystem::path& folder) {
  const Trace trace = LoadTrace(folder);
  const ActivityAt activity_at = trace.Replay(kMonthStartMs);
  const std::string file = folder / "month.db";
  const PrivateNetwork network;
  const bool prepared = std::filesystem::exists(folder / "month.done");
  if (!prepared) {
    Log("writing 30 days at 5 s into both, which takes some ten minutes and is done only once");
    Simulation(file, kMonthStartMs, activity_at).RunUntil(kMonthEndMs, kSampleMs, 30);
    std::filesystem::remove_all(folder / "month");
  }
  const Engine engine = StartVictoriaMetrics(network, folder / "month");
  if (!prepared) UploadMonth(engine, activity_at);
  std::ofstream(folder / "month.done").close();

  fmt::print("status of 100 containers, beside VictoriaMetrics\n");
  for (const std::string window : {"5m", "1d", "30d"}) {
    RequireSameFigures(engine, HeadroomJson({"status", "--db", file, "--window", window}), window);
  }
  for (const StatusRace& race : std::initializer_list<StatusRace>{{"5m", "json", true, 31, 1},
                                                                  {"5m", "table", false, 31, 1},
                                                                  {"1d", "json", true, 9, 1},
                                                                  {"1d", "table", false, 9, 1},
                                                                  {"30d", "json", false, 3, 10}}) {
    RunRace(race, engine, file);
  }
}

}  // namespace headroom
