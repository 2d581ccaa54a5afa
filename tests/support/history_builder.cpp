#include "tests/support/history_builder.h"

#include <fmt/core.h>

#include "schema/model/oom_event.h"

namespace headroom {
namespace {

Sample SampleOf(const std::map<Metric, double>& values, int64_t interval_ms) {
  Sample sample{interval_ms, {}};
  for (const auto& [metric, value] : values) {
    const MetricInfo& info = Info(metric);
    const double per_value = static_cast<double>(interval_ms) * (info.amounts_per_unit / kSecondMs);
    sample.amounts.Set(metric, info.kind == MetricKind::kRate ? value * per_value : value);
  }
  return sample;
}

}  // namespace

HistoryBuilder::HistoryBuilder(const std::string& file, std::string node_name)
    : node(std::move(node_name)),
      capacity{32 * kGiB, 8, 32 * kGiB, 8, ""},
      store_(std::make_unique<Store>(file)) {}

HistoryBuilder::Run& HistoryBuilder::Start(const std::string& name, const Labels& labels) {
  return running_[name] = {
             .identity = {.container_id = StableHash(fmt::format("{} {}", node, ++runs_)),
                          .name = name,
                          .runtime = "cgroup",
                          .labels = labels},
             .limits = {.memory_bytes = Limit::Unlimited(), .cpu_cores = Limit::Unlimited()},
             .values = {{Metric::kCpu, 0.5}, {Metric::kMemory, 100 * kMiB}}};
}

Batch HistoryBuilder::NextBatch(int64_t interval_ms) {
  clock.Advance(interval_ms);
  Batch batch{.time = clock.now,
              .interval_ms = interval_ms,
              .node = node,
              .boot_id = "boot of " + node,
              .capacity = capacity,
              .node_sample =
                  SampleOf({{Metric::kCpu, 4}, {Metric::kMemory, node_memory_bytes}}, interval_ms),
              .reservations = reservations};
  for (const auto& [name, run] : running_) {
    Observation& observation = batch.containers.emplace_back(
        std::make_shared<Identity>(run.identity), std::make_shared<Limits>(run.limits),
        std::nullopt, run.ending);
    if (run.ending) continue;
    observation.sample = SampleOf(run.values, interval_ms);
    if (!run.processes.empty())
      observation.processes =
          std::make_shared<ProcessList>(ProcessList{interval_ms, run.processes});
    written_.push_back(
        {run.identity.container_id, clock.now.unix_ms, interval_ms, run.values, run.limits});
  }
  std::erase_if(running_, [](const auto& entry) { return entry.second.ending.has_value(); });
  return batch;
}

void HistoryBuilder::Tick(int64_t interval_ms) {
  store_->Write(NextBatch(interval_ms));
  while (store_->Maintain()) {
  }
}

void HistoryBuilder::TickWithOomKill(const std::string& name, bool is_fatal) {
  Run& run = running_.at(name);
  Event kill =
      OomEvent(run.identity.container_id, {.limit = "own",
                                           .memory_limit_bytes = run.limits.memory_bytes.in_effect,
                                           .evidence = "kernel_log"});
  kill.victim = {"worker", 42, 100 * kMiB};
  if (is_fatal) run.ending = {137, true, 1};
  run.values[Metric::kOomKills] = 1;
  Batch batch = NextBatch();
  if (!is_fatal) running_.at(name).values[Metric::kOomKills] = 0;
  batch.events.push_back(kill);
  store_->Write(batch);
}

void HistoryBuilder::TickFor(int64_t duration_ms, int64_t interval_ms) {
  for (; duration_ms > 0; duration_ms -= interval_ms) Tick(interval_ms);
}

}  // namespace headroom
