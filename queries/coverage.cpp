#include "queries/coverage.h"

#include <fmt/core.h>

#include <algorithm>

#include "schema/db/layout.h"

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
  return Within(Union(std::move(spans)), window);
}

std::optional<Window> SampledExtent(Recording& recording, Subject subject, int64_t member) {
  const auto unrolled_ms = [&](const char* order) {
    return recording.db.Int(
        fmt::format("SELECT t.unix_ms FROM _tick t CROSS JOIN {} s ON s.id = (t.id << ?) + ?"
                    " WHERE t.id > ? ORDER BY t.id {}",
                    SeriesTable(subject, Tier::kRaw), order),
        kMemberBits, member, recording.rolled_tick);
  };
  const std::optional<int64_t> last_ms = unrolled_ms("DESC");
  // A merged node has no totals, and one of an imported trace is covered without any samples.
  Cursor rolled =
      subject == Subject::kContainer
          ? recording.db.Query("SELECT first_ms - 1, last_ms FROM _container_total WHERE id = ?",
                               member)
          : recording.db.Query(
                "SELECT min(from_ms), max(to_ms) FROM _node_coverage WHERE node = ?1"
                " AND EXISTS (SELECT 1 FROM _node_rollup_1d WHERE id & ?2 = ?1)"
                " GROUP BY node",
                member, kLastMember);
  if (rolled.Next()) return Window{rolled.Int(0), std::max(rolled.Int(1), last_ms.value_or(0))};
  if (!last_ms) return std::nullopt;
  return Window{unrolled_ms("ASC").value_or(*last_ms) - 1, *last_ms};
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

Spans Within(const Spans& spans, const Window& window) {
  Spans parts;
  for (auto span = std::ranges::upper_bound(spans, window.from_ms, {}, &Window::to_ms);
       span != spans.end() && span->from_ms < window.to_ms; ++span) {
    const Window part{std::max(span->from_ms, window.from_ms), std::min(span->to_ms, window.to_ms)};
    if (part.length_ms() > 0) parts.push_back(part);
  }
  return parts;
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
