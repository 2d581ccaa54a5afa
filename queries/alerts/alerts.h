#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "queries/alerts/deaths.h"
#include "queries/alerts/watch.h"
#include "queries/status.h"

namespace headroom {

// A runtime's report of an exit, or the kernel's of a kill, may be stored this much later.
inline constexpr int64_t kLateEventMs = 2 * kMinuteMs;

// Holds the files' containers and nodes to the rules, a window at a time. It keeps state only for
// what is strained, and nothing of the files. After a call that threw, begin with a new one.
class AlertScan {
 public:
  AlertScan(AlertRules rules, Selection selection)
      : rules_(std::move(rules)), selection_(std::move(selection)) {}

  // Each window begins where the one before it ended. The first also looks back, for what is
  // firing already.
  void Advance(Fleet& fleet, const Window& window);

  // Oldest first, those that have fired since a time, which may be kLateEventMs before the latest
  // window. A recorder that has no sample for a while before `now_ms` has stopped.
  [[nodiscard]] std::vector<Alert> Alerts(int64_t since_ms, int64_t now_ms) const;

 private:
  struct WatchedRun {
    Watch watch;
    int64_t strained_ms = 0;
  };
  struct WatchedNode {
    Watch watch{Subject::kNode, true};
    Container node;
    Spans sampled;
    int64_t interval_ms = 0;
    bool is_recording = false;  // As against a merged copy, which is not expected to go on.
  };

  void FindStrainedRuns(Fleet& fleet, const Window& window, bool only_by_memory);
  void FeedRuns(Fleet& fleet);
  void FeedNodes(Fleet& fleet);
  void AddOutages(const WatchedNode& node, int64_t now_ms, std::vector<Alert>& alerts) const;

  AlertRules rules_;
  Selection selection_;
  Window window_;
  bool has_begun_ = false;
  std::map<std::string, WatchedRun> runs_;    // By container_id.
  std::map<std::string, WatchedNode> nodes_;  // By name.
  DeathLog deaths_;
};

// Fills in the time left of the running containers for which memory_limit_soon is firing.
void AddTimeLeft(Fleet& fleet, Status& status);

}  // namespace headroom
