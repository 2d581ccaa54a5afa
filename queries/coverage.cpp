#include "queries/coverage.h"

#include <algorithm>

namespace headroom {

Spans CoverageOf(Recording& recording, int64_t node, const Window& window) {
  Spans spans;
  for (Cursor rows = recording.db.Query(
           "SELECT from_ms, to_ms FROM _node_coverage WHERE node = ?1 AND to_ms > ?2 UNION ALL"
           " SELECT unix_ms - covered_ms, unix_ms FROM _tick WHERE id > ?3 AND node = ?1",
           node, window.from_ms - kCoverageToleranceMs, recording.rolled_tick);
       rows.Next();) {
    spans.push_back({rows.Int(0), rows.Int(1)});
  }
  spans = Union(std::move(spans));
  for (Window& span : spans) {
    span = {std::max(span.from_ms, window.from_ms), std::min(span.to_ms, window.to_ms)};
  }
  std::erase_if(spans, [](const Window& span) { return span.length_ms() <= 0; });
  return spans;
}

std::map<std::string, double> CoverageByNode(Fleet& fleet, const Window& window) {
  std::map<std::string, Spans> by_node;
  for (Recording& recording : fleet.recordings) {
    for (Cursor nodes = recording.db.Query("SELECT id, name FROM _node"); nodes.Next();) {
      std::ranges::copy(CoverageOf(recording, nodes.Int(0), window),
                        std::back_inserter(by_node[nodes.Text(1)]));
    }
  }
  std::map<std::string, double> shares;
  for (const auto& [node, spans] : by_node) shares[node] = ShareOfWindow(window, Union(spans));
  return shares;
}

double ShareOfWindow(const Window& window, const Spans& spans) {
  return static_cast<double>(OverlapMs(spans, window)) /
         static_cast<double>(std::max<int64_t>(1, window.length_ms()));
}

Spans Union(Spans spans) {
  std::ranges::sort(spans, {}, &Window::from_ms);
  Spans joined;
  for (const Window& span : spans) {
    if (joined.empty() || span.from_ms > joined.back().to_ms + kCoverageToleranceMs) {
      joined.push_back(span);
    } else {
      joined.back().to_ms = std::max(joined.back().to_ms, span.to_ms);
    }
  }
  return joined;
}

Spans Without(const Spans& spans, const Spans& taken) {
  Spans left;
  for (Window span : spans) {
    for (const Window& hole : taken) {
      if (OverlapMs(span, hole) == 0) continue;
      if (span.from_ms < hole.from_ms) left.push_back({span.from_ms, hole.from_ms});
      span.from_ms = hole.to_ms;
    }
    if (span.length_ms() > 0) left.push_back(span);
  }
  return left;
}

int64_t OverlapMs(const Spans& spans, const Window& window) {
  int64_t overlap_ms = 0;
  for (auto span = std::ranges::upper_bound(spans, window.from_ms, {}, &Window::to_ms);
       span != spans.end() && span->from_ms < window.to_ms; ++span) {
    overlap_ms += OverlapMs(*span, window);
  }
  return overlap_ms;
}

}  // namespace headroom
