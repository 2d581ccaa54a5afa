#include "tools/top/header.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "schema/model/known.h"
#include "schema/model/quantity.h"
#include "schema/model/text.h"
#include "tools/render/units.h"
#include "tools/reports/answer.h"
#include "tools/top/columns.h"

namespace headroom::top {
namespace {

// Milliseconds matter to whoever gives this time to `status --at`, but only flicker while live.
std::string FormatShownTime(int64_t at_ms, bool exact) {
  const int64_t fraction_ms = at_ms - FloorTo(at_ms, kSecondMs);
  return FormatLocal(at_ms) + (exact && fraction_ms > 0 ? fmt::format(".{:03}", fraction_ms) : "") +
         FormatLocal(at_ms, " %Z");
}

std::string FormatAge(int64_t age_ms) {
  return FormatDuration(age_ms < kSecondMs ? age_ms : FloorTo(age_ms, kSecondMs));
}

std::string NodesInWords(const NodeTotals& nodes) {
  if (nodes.names.size() == 1) return nodes.names.front();
  const std::string all = Counted(static_cast<double>(nodes.names.size()), "node");
  return nodes.sampled == nodes.names.size() ? all : fmt::format("{} of {}", nodes.sampled, all);
}

Line TitleLine(const Frame& frame, const Edge& edge, const View& view, int64_t now_ms,
               size_t columns) {
  Cell mode(view.playing ? "PLAY" : "REPLAY", Tone::kWarning);
  Cell remark;
  if (view.at_ms) {
    const int64_t behind_ms = edge.newest_ms - frame.at_ms;
    remark = behind_ms > 0 ? FormatAge(behind_ms) + " before the newest" : "paused";
  } else if (edge.imported) {
    remark = "end of the imported data";
  } else if (now_ms > edge.due_ms()) {
    mode = {"STALE", Tone::kAlarm};
    remark = {fmt::format("recorder stopped {} ago, or a copy", FormatAge(now_ms - edge.newest_ms)),
              Tone::kAlarm};
  } else {
    mode = {"LIVE", Tone::kHeading};
  }
  Line line = LineOf(mode.text, mode.tone);
  if (frame.in_gap) line.Add(" GAP", Tone::kAlarm);
  line.Add("  " + FormatShownTime(frame.at_ms, mode.text != "LIVE"), Tone::kHeading);
  const size_t used = line.Columns() + DisplayWidth(remark.text) + 4;
  const size_t room = std::max<size_t>(12, columns - std::min(columns, used));
  const bool some_missing = frame.nodes.sampled < frame.nodes.names.size();
  line.Add("  " + Shorten(Printable(NodesInWords(frame.nodes)), room),
           some_missing && frame.nodes.sampled > 0 ? Tone::kWarning : Tone::kPlain);
  return line.Add("  " + remark.text, remark.tone);
}

Line Meter(std::optional<double> share, Tone tone, size_t columns) {
  const long filled =
      std::lround(std::clamp(share.value_or(0), 0.0, 1.0) * static_cast<double>(columns));
  Line line;
  for (size_t column = 0; column < columns; ++column) {
    const bool full = std::cmp_less(column, filled);
    line.Add(full ? "█" : "·", full ? tone : Tone::kQuiet);
  }
  return line;
}

struct Resource {
  std::string_view label;
  Metric use, of_containers, allocated, pressure;
  std::optional<double> total, allocatable;
};

Line ResourceLine(const Resource& resource, const Amounts& use, size_t columns) {
  constexpr size_t kTextColumns = 71;
  const Unit unit = Info(resource.use).unit;
  const auto out_of = [&](Metric metric, std::optional<double> whole) {
    return FormatValue(use.Get(metric), unit) + (whole ? " of " + FormatValue(whole, unit) : "");
  };
  const std::optional<double> share = RatioIfKnown(use.Get(resource.use), resource.total);
  const Cell percent = StrainCell(share, 0.8, 0.95);
  Line line = LineOf(resource.label, Tone::kHeading);
  const size_t meter_columns = std::min<size_t>(30, std::max(columns, kTextColumns) - kTextColumns);
  line.Add(" ").Add(Meter(share, percent.tone, meter_columns));
  line.Add(fmt::format("{:>5}", percent.text), percent.tone);
  line.Add(fmt::format(" {:16} ", out_of(resource.use, resource.total)));
  const bool overcommitted = RatioIfKnown(use.Get(resource.allocated), resource.allocatable) > 1;
  const std::array<Line, 3> extras{
      LineOf("allocated ", Tone::kQuiet)
          .Add(fmt::format("{:17}", out_of(resource.allocated, resource.allocatable)),
               overcommitted ? Tone::kWarning : Tone::kPlain),
      LineOf("containers ", Tone::kQuiet)
          .Add(fmt::format("{:6}", FormatValue(use.Get(resource.of_containers), unit))),
      LineOf("  pressure ", Tone::kQuiet)
          .Add(fmt::format("{:4}", FormatValue(use.Get(resource.pressure), Unit::kRatio)))};
  // A figure that is cut short would read as another.
  for (const Line& extra : extras) {
    if (line.Columns() + extra.Columns() > columns) break;
    line.Add(extra);
  }
  return line;
}

Line ListSummary(const Frame& frame, const View& view, size_t listed_rows) {
  Line line;
  if (frame.averaged) {
    const Window& window = *frame.averaged;
    const char* pattern = window.length_ms() >= kDayMs ? "%m-%d %R" : "%R";
    line.Add(
        frame.from_rollups
            ? fmt::format("rollups: {} means, {} to {}; ", FormatDuration(window.length_ms()),
                          FormatLocal(window.from_ms, pattern), FormatLocal(window.to_ms, pattern))
            : fmt::format("{} means; ", FormatDuration(window.length_ms())),
        Tone::kWarning);
  }
  const std::string all = Counted(static_cast<double>(frame.rows.size()), "container");
  if (view.filter.empty()) {
    line.Add(all);
  } else {
    line.Add(fmt::format("{} of {} match '{}'", listed_rows, all, view.filter), Tone::kWarning);
  }
  if (!view.sort_column) return line.Add(view.reversed ? ", worst last" : ", worst first");
  return line.Add(fmt::format(", by {}{}", ListColumns()[*view.sort_column].sort_label,
                              view.reversed ? ", reversed" : ""));
}

}  // namespace

Lines LayOutHeader(const Frame& frame, const Edge& edge, const View& view, size_t listed_rows,
                   int64_t now_ms, size_t columns) {
  using enum Metric;
  const Capacity& capacity = frame.nodes.capacity;
  return {TitleLine(frame, edge, view, now_ms, columns),
          ResourceLine({"CPU", kCpu, kContainersCpu, kAllocatedVcores, kCpuPressure,
                        capacity.total_cpu_cores, capacity.total_vcores},
                       frame.nodes.use, columns),
          ResourceLine({"MEM", kMemory, kContainersMemory, kAllocatedMemory, kMemoryPressure,
                        capacity.total_memory_bytes, capacity.allocatable_memory_bytes},
                       frame.nodes.use, columns),
          ListSummary(frame, view, listed_rows)};
}

}  // namespace headroom::top
