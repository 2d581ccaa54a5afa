#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "queries/alerts/alert.h"
#include "queries/events.h"

namespace headroom {

// The kills and endings under each name on each node, from which oom_kill and crash_loop follow.
class DeathLog {
 public:
  // An `oom_kill` or `exit`. Given again, it replaces what was known of it.
  void Add(const RecordedEvent& event);
  // None of them is marked as resolved yet.
  void AddAlerts(const AlertRules& rules, std::vector<Alert>& alerts) const;
  // Drops the names that have had no death since `quiet_ms`, and all deaths up to `oldest_ms`.
  void Forget(int64_t quiet_ms, int64_t oldest_ms);

 private:
  struct Death {
    Container container;
    std::string detail_json;
  };
  using Deaths = std::map<std::pair<int64_t, std::string>, Death>;  // By time and container_id.
  struct OfOneName {
    Deaths kills;
    Deaths exits;
  };

  static void AddKillAlerts(const Deaths& kills, const AlertRules& rules,
                            std::vector<Alert>& alerts);
  static void AddLoopAlerts(const Deaths& exits, const AlertRules& rules,
                            std::vector<Alert>& alerts);

  std::map<std::pair<std::string, std::string>, OfOneName> by_name_;  // And by node, first.
};

}  // namespace headroom
