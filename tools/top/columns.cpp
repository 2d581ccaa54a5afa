#include "tools/top/columns.h"

#include <fmt/core.h>

#include <array>

#include "tools/render/units.h"
#include "tools/reports/alerts.h"
#include "tools/reports/answer.h"
#include "tools/reports/endings.h"
#include "tools/top/line.h"

namespace headroom::top {
namespace {

const Limit& LimitOnUse(Metric metric, const Row& row) {
  return metric == Metric::kCpu ? row.limits.cpu_cores : row.limits.memory_bytes;
}

Cell StateCell(const Row& row) {
  const Ending& ending = row.container.ending;
  if (row.memory_time_left_ms) return {DescribeTimeLeft(*row.memory_time_left_ms), Tone::kAlarm};
  if (row.running()) return {};
  if (row.state == RunState::kUnknown) return {"not sampled", Tone::kQuiet};
  if (ending.oom_killed) return {BriefEnding(ending), Tone::kAlarm};
  return {BriefEnding(ending), ending.is_abnormal() ? Tone::kWarning : Tone::kQuiet};
}

Cell UseCell(const ListColumn& column, const Row& row) {
  const std::optional<double> value = column.NumberOf(row);
  const Unit unit = Info(column.metric).unit;
  if (!value) return {unit == Unit::kRatio ? "-" : "?", Tone::kQuiet};
  Tone tone =
      column.alarm > 0 ? StrainCell(value, column.warning, column.alarm).tone : Tone::kPlain;
  if (column.metric == Metric::kPids && row.limits.pids > 0) {
    tone = StrainCell(*value / row.limits.pids.value_or(1), 0.8, 1).tone;
  }
  // The heading says "per second".
  return {FormatValue(value, unit == Unit::kBytesPerSecond ? Unit::kBytes : unit),
          tone == Tone::kPlain && !row.running() ? Tone::kQuiet : tone};
}

}  // namespace

std::optional<double> ListColumn::NumberOf(const Row& row) const {
  if (kind == Kind::kLimit) return LimitOnUse(metric, row).in_effect;
  return kind == Kind::kUse ? row.use.Get(metric) : std::nullopt;
}

Cell ListColumn::CellOf(const Row& row) const {
  const Tone tone = row.running() ? Tone::kPlain : Tone::kQuiet;
  switch (kind) {
    case Kind::kName:
      return {row.container.identity.name, tone};
    case Kind::kNode:
      return {row.container.node, tone};
    case Kind::kLimit:
      return {FormatLimit(LimitOnUse(metric, row), Info(metric).unit),
              NumberOf(row) ? tone : Tone::kQuiet};
    case Kind::kState:
      return StateCell(row);
    case Kind::kUse:
      break;
  }
  return UseCell(*this, row);
}

std::span<const ListColumn> ListColumns() {
  using enum Metric;
  using enum ListColumn::Kind;
  static constexpr std::array<ListColumn, 19> kColumns{
      {{"NAME", "name", kName},
       {"NODE", "node", kNode, {}, 0, 5},
       {"CPU", "CPU", kUse, kCpu, 6, 1},
       {"LIMIT", "CPU limit", kLimit, kCpu, 6, 4},
       {"CPU%", "CPU against its limit", kUse, kCpuUsedRatio, 5, 3, 0.8, 0.95},
       {"THROT", "throttling", kUse, kCpuThrottledRatio, 6, 7, 0.05, 0.25},
       {"MEMORY", "memory", kUse, kMemory, 7, 1},
       {"LIMIT", "memory limit", kLimit, kMemory, 7, 4},
       {"MEM%", "memory against its limit", kUse, kMemoryUsedRatio, 5, 2, 0.8, 0.95},
       {"OOM", "OOM kills", kUse, kOomKills, 4, 6, 1, 1},
       {"PIDS", "pids", kUse, kPids, 5, 8},
       {"P.CPU", "CPU pressure", kUse, kCpuPressure, 6, 9, 0.2, 0.5},
       {"P.MEM", "memory pressure", kUse, kMemoryPressure, 6, 9, 0.05, 0.25},
       {"P.IO", "I/O pressure", kUse, kIoPressure, 5, 9, 0.2, 0.5},
       {"READ/s", "disk reads", kUse, kDiskRead, 7, 10},
       {"WRITE/s", "disk writes", kUse, kDiskWrite, 8, 10},
       {"RX/s", "bytes received", kUse, kNetRx, 6, 11},
       {"TX/s", "bytes sent", kUse, kNetTx, 6, 11},
       {"STATE", "state", kState, {}, 0, 3}}};
  return kColumns;
}

}  // namespace headroom::top
