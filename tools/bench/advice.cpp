#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <random>

#include "queries/capacity/capacity.h"
#include "schema/model/quantity.h"
#include "tools/bench/benchmarks.h"
#include "tools/bench/trace.h"

namespace headroom {
namespace {

constexpr int64_t kTraceStartMs = 1'375'308'000'000;  // 1 August 2013, 00:00 in Amsterdam.
constexpr int64_t kWeekMs = 7 * kDayMs;
constexpr std::array kTraceNames{"rnd-2013-8", "rnd-2013-8-more"};

struct PolicyScore {
  double weeks = 0;
  double exceeded_weeks = 0;
  double limits_gib = 0;
  double requests_cores = 0;
  double rows = 0;
  double rows_above = 0;

  void Judge(const Sizing& advised, const std::vector<Trace::Row>& machine, const Window& week) {
    std::optional<double> peak_bytes;
    for (const Trace::Row& row : machine) {
      if (!week.Holds(row.unix_ms)) continue;
      RaiseIfKnown(peak_bytes, row.activity.memory_bytes);
      ++rows;
      rows_above += row.activity.cores > advised.cpu_request_cores ? 1 : 0;
    }
    if (!peak_bytes) return;
    ++weeks;
    exceeded_weeks += peak_bytes > advised.memory_limit_bytes ? 1 : 0;
    limits_gib += advised.memory_limit_bytes.value_or(0) / kGiB;
    requests_cores += advised.cpu_request_cores.value_or(0);
  }
};

// For each machine, from the policies that give numbers.
std::map<std::string, std::vector<Sizing>> AdviseByEachPolicy(Fleet& fleet, int64_t cut_ms) {
  std::map<std::string, std::vector<Sizing>> by_machine;
  for (const AdvicePolicy policy : kAdvicePolicies) {
    for (const WorkloadAdvice& each :
         QueryAdvice(fleet, {cut_ms - (2 * kWeekMs), cut_ms}, {}, policy).workloads) {
      if (each.advised.memory_limit_bytes && each.advised.cpu_request_cores) {
        by_machine[each.workload.name].push_back(each.advised);
      }
    }
  }
  return by_machine;
}

}  // namespace

void BenchAdvice(const std::filesystem::path& folder) {
  for (const char* name : kTraceNames) {
    const Trace trace = LoadTrace(folder, name);
    const std::array<std::filesystem::path, 1> files{trace.database};
    Fleet fleet(files);
    std::array<PolicyScore, kAdvicePolicies.size()> scores;
    int64_t withheld = 0;
    for (const int64_t cut_ms : {kTraceStartMs + (2 * kWeekMs), kTraceStartMs + (3 * kWeekMs)}) {
      std::map<std::string, std::vector<Sizing>> by_machine = AdviseByEachPolicy(fleet, cut_ms);
      for (size_t machine = 0; machine < trace.names.size(); ++machine) {
        const std::vector<Sizing>& advised = by_machine[trace.names[machine]];
        withheld += !advised.empty() && advised.size() < scores.size() ? 1 : 0;
        for (size_t policy = 0; advised.size() == scores.size() && policy < scores.size();
             ++policy) {
          scores[policy].Judge(advised[policy], trace.machines[machine],
                               {cut_ms, cut_ms + kWeekMs});
        }
      }
    }
    fmt::print("{} machines, less {} weeks for which some policy gave no number\n",
               trace.names.size(), withheld);
    for (const AdvicePolicy policy : kAdvicePolicies) {
      const PolicyScore& score = scores[static_cast<size_t>(policy)];
      fmt::print("  {:9} {:.2f} GiB, exceeded in {} of {} weeks; {:.2f} cores, above it {:.1f}%\n",
                 PolicyName(policy), score.limits_gib / score.weeks, score.exceeded_weeks,
                 score.weeks, score.requests_cores / score.weeks,
                 100 * score.rows_above / score.rows);
    }
  }
}

void BenchForecast(const std::filesystem::path& folder) {
  constexpr int kFleets = 20;
  constexpr size_t kMachines = 50;
  std::mt19937 random(1);  // NOLINT(*-random-generator-seed,cert-msc*): the same fleets each time.
  for (const char* name : kTraceNames) {
    const Trace trace = LoadTrace(folder, name);
    const std::array<std::filesystem::path, 1> files{trace.database};
    Fleet fleet(files);
    int rising = 0;
    int proven = 0;
    for (int round = 0; round < kFleets; ++round) {
      Selection selection;
      std::ranges::sample(trace.names, std::back_inserter(selection.names), kMachines, random);
      const CapacityReport report = QueryCapacity(
          fleet, {fleet.newest_ms() - (30 * kDayMs), fleet.newest_ms()}, selection, {});
      for (const Resource resource : kResources) {
        const Forecast& forecast = report.outlook[resource].use_forecast;
        rising += forecast.trend == Forecast::Trend::kRising ? 1 : 0;
        proven += forecast.is_proven ? 1 : 0;
      }
    }
    fmt::print("{} forecasts, each of {} of {} machines: {} lines rise, and {} may give a date\n",
               kFleets * kResources.size(), kMachines, trace.names.size(), rising, proven);
  }
}

}  // namespace headroom
