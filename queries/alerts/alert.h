#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "queries/alerts/rules.h"

namespace headroom {

// What made a rule fire at one time. Each kind fills in those that it has.
struct AlertFigures {
  Window span;       // What was looked at. It fired at the end.
  double value = 0;  // Bytes, a ratio, tasks, kills or endings.
  std::optional<double> limit;
  double earlier_value = 0;  // At the span's start.
  std::optional<int64_t> time_left_ms;
  double forks_refused = 0;
};

// A period in which a rule kept firing.
struct Episode {
  int64_t from_ms = 0;
  int64_t until_ms = 0;  // It is over then, unless the rule fires again.
  AlertFigures first;
  AlertFigures latest;
};

// Goes on with the last episode if that lasted until `since_ms`, where this sample began.
inline void Fire(std::vector<Episode>& episodes, int64_t since_ms, const AlertFigures& figures,
                 int64_t lasts_ms) {
  const int64_t at_ms = figures.span.to_ms;
  if (episodes.empty() || episodes.back().until_ms < since_ms)
    episodes.push_back({at_ms, at_ms, figures});
  episodes.back().until_ms = std::max(episodes.back().until_ms, at_ms + lasts_ms);
  episodes.back().latest = figures;
}

struct Alert : Episode {
  AlertKind kind = AlertKind::kOomKill;
  Container container;    // For a node, only its node and partition. Of several runs, the last.
  std::string kill_json;  // The detail of the latest oom_kill event.
  bool is_resolved = false;

  // The same for all episodes of one kind and subject. Kills and crashes go on from run to run.
  [[nodiscard]] std::string key() const {
    return std::string(Info(kind).name) + " " + container.node + " " +
           (spans_runs() ? container.identity.name : container.identity.container_id);
  }
  [[nodiscard]] bool spans_runs() const {
    return kind == AlertKind::kOomKill || kind == AlertKind::kCrashLoop;
  }
};

}  // namespace headroom
