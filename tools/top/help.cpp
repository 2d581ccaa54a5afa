#include "tools/top/help.h"

#include <fmt/core.h>

#include <array>

namespace headroom::top {

Lines HelpLines() {
  // An entry without a term is a heading.
  constexpr std::array<std::pair<std::string_view, std::string_view>, 23> kEntries{{
      {"", "Time"},
      {"← →", "One sample back or forward"},
      {"m h d  M H D", "A minute, an hour or a day back; in capitals, forward"},
      {"e E", "The previous or next event: of the detail, or of all matches"},
      {"t", "Go to a time: 03:12, 2026-03-01 03:12, or 2h before the newest"},
      {"b l", "The beginning of the recording; back to live"},
      {"Space", "Pause, or play one sample for each refresh"},
      {"a", "Single samples, or means of 1m, 5m or 1h"},
      {"", "Containers"},
      {"↑ ↓ j k", "Select; also PgUp, PgDn, Home and End"},
      {"< > r", "Sort by the column to the left or right; reverse"},
      {"/", "Filter by name, workload or label: web  queue=etl  db-*  !test"},
      {"Enter p", "Open or close the detail: plots and events; its processes"},
      {"Tab + -", "Plot other metrics; a shorter or longer span"},
      {"Esc q", "Close the detail, clear the filter or the selection; quit"},
      {"", "Columns"},
      {"CPU MEMORY", "Cores in use; the working set. A ? is unknown"},
      {"LIMIT", "The limit in effect, or - for none. A ^ marks a parent's"},
      {"CPU% MEM%", "Use as a share of that limit"},
      {"THROT", "The share of CPU periods that were throttled"},
      {"OOM", "OOM kills in the last 5 minutes"},
      {"P.CPU P.MEM", "With P.IO, pressure: the share of time with a task stalled"},
      {"Plots", "█ mean   ░ up to the maximum   ─ limit"},
  }};
  Lines lines;
  for (const auto& [term, meaning] : kEntries) {
    lines.push_back(term.empty() ? LineOf(meaning, Tone::kHeading)
                                 : LineOf(fmt::format("  {:14}", term)).Add(meaning));
  }
  return lines;
}

}  // namespace headroom::top
