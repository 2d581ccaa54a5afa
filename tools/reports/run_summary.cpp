#include "tools/reports/run_summary.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "schema/model/quantity.h"
#include "schema/model/text.h"
#include "tools/render/units.h"
#include "tools/reports/processes.h"
#include "tools/reports/status.h"

namespace headroom {

void RunSummary::Add(const Batch& batch) {
  const Observation& observation = batch.containers.front();
  Container& container = status_.container;
  Usage& usage = status_.usage;
  container.identity = *observation.identity;
  container.identity.workload = container.identity.name;
  container.node = batch.node;
  status_.limits = *observation.limits;
  if (observation.sample) {
    Sample sample = *observation.sample;
    if (usage.summary.samples == 0) window_.from_ms = batch.time.unix_ms - sample.interval_ms;
    window_.to_ms = batch.time.unix_ms;
    Derive(sample, status_.limits.denominators());
    usage.summary.Add(sample, 0);
    usage.summary.AddToHistograms(sample);
    usage.newest_ms = window_.to_ms;
    for (const MetricInfo& info : MetricsOf(Subject::kContainer)) {
      usage.last.Set(info.metric, sample.Value(info.metric));
    }
    status_.coverage = 1;
  }
  if (observation.processes && observation.processes->memory_bytes() >= largest_.memory_bytes()) {
    largest_ = *observation.processes;
  }
  if (observation.ending) {
    status_.state = RunState::kExited;
    container.ended_ms = window_.to_ms;
    container.ending = *observation.ending;
  }
  for (const Event& event : batch.events) CountExcess(event);
}

void RunSummary::CountExcess(const Event& event) {
  const Json detail = ToJson(event.detail);
  Excess& excess = detail.value("resource", "") == "vmem" ? vmem_excess_ : memory_excess_;
  excess.periods += event.kind == "over_limit" ? 1 : 0;
  excess.duration_s += detail.value("duration_s", 0.0);
}

std::string RunSummary::LimitNote(std::optional<double> limit, Unit unit, const Excess& excess) {
  if (!limit) return "";
  std::string note = "; limit " + FormatValue(limit, unit);
  if (excess.periods > 0) note += ", over it " + Counted(excess.periods, "time");
  if (excess.duration_s > 0) {
    note += " for " + FormatDuration(static_cast<int64_t>(excess.duration_s * kSecondMs));
  }
  return note;
}

std::string RunSummary::Text(const std::string& database) const {
  using enum Metric;
  const Identity& identity = status_.container.identity;
  const Summary& summary = status_.usage.summary;
  const Limits& limits = status_.limits;
  const auto bytes = [](std::optional<double> value) { return FormatValue(value, Unit::kBytes); };
  const auto seconds = [&](Metric metric) {
    const std::optional<double> total = summary.Total(metric);
    return total ? fmt::format("{:.2f}s", *total) : "?";
  };
  const std::optional<int64_t> exit_code = status_.container.ending.exit_code;
  std::string ending = status_.running() ? "still runs" : "ended";
  if (exit_code) ending = fmt::format("exited {}", *exit_code);
  std::string text = fmt::format(
      "headroom: {} (pid {}) {} after {}{}\n", Printable(identity.name), identity.pid.value_or(0),
      ending, FormatDuration(summary.covered_ms), exit_code ? "" : " of watching");
  text += fmt::format("  cpu     {} ({} system); cores mean {}, max {}{}\n", seconds(kCpu),
                      seconds(kCpuSystem), FormatValue(summary.Mean(kCpu), Unit::kCores),
                      FormatValue(summary.Max(kCpu), Unit::kCores),
                      LimitNote(limits.cpu_cores.own, Unit::kCores, {}));
  const std::string sampled = summary.Max(kMemory)
                                  ? fmt::format("mean {}, max {}", bytes(summary.Mean(kMemory)),
                                                bytes(summary.Max(kMemory)))
                                  : "ended before the first sample";
  text += fmt::format("  memory  peak {}; {}{}\n", bytes(summary.Max(kMemoryPeak)), sampled,
                      LimitNote(limits.memory_bytes.own, Unit::kBytes, memory_excess_));
  if (summary.Max(kVmem)) {
    text += fmt::format("  vmem    max {}{}\n", bytes(summary.Max(kVmem)),
                        LimitNote(limits.vmem_bytes, Unit::kBytes, vmem_excess_));
  }
  text += fmt::format("  disk    read {}, written {}\n", bytes(summary.Total(kDiskRead)),
                      bytes(summary.Total(kDiskWrite)));
  if (largest_.groups.size() > 1 ||
      (!largest_.groups.empty() && largest_.groups.front().count > 1)) {
    const std::string table = RenderTable(ProcessTableOf(largest_), {});
    text += "  Its largest processes, when they held the most:\n";
    for (std::string_view lines = table; !lines.empty();)
      text += fmt::format("    {}\n", TakeUntil(lines, '\n'));
  }
  text += identity.memory_basis == "pss"
              ? "  Memory is summed PSS, which divides shared pages among their processes.\n"
              : "  Memory is summed RSS, which counts shared pages once per process; "
                "--memory-basis pss divides them.\n";
  if (limits != Limits{}) text += "  The limits are only compared with: they are not enforced.\n";
  if (!database.empty()) text += fmt::format("  Recorded in {}.\n", Printable(database));
  return text;
}

std::string RunSummary::JsonText() const {
  const Summary& summary = status_.usage.summary;
  Json document{{"from", TimeJson(window_.from_ms)},
                {"to", TimeJson(window_.to_ms)},
                {"duration_s", NumberJson(ToSeconds(summary.covered_ms))},
                {"cpu_core_seconds", NumberJson(summary.Total(Metric::kCpu))},
                {"memory_peak_bytes", NumberJson(summary.Max(Metric::kMemoryPeak))},
                {"over_limit_spells", NumberJson(memory_excess_.periods + vmem_excess_.periods)}};
  document.update(StatusRowJson(status_));
  document["processes"] = ProcessGroupsJson(largest_);
  return DumpJson(document, 2) + "\n";
}

}  // namespace headroom
