#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "queries/alerts/alerts.h"

namespace headroom {

inline constexpr int64_t kAlertPollMs = 2 * kSecondMs;

// Follows files as they grow, each by itself, since a folder's files arrive at their own pace. It
// keeps none of them open. For one thread.
class AlertFollower {
 public:
  // It begins at `since_ms`, or else with what is firing at each file's newest sample.
  AlertFollower(std::vector<std::filesystem::path> databases, AlertRules rules, Selection selection,
                std::optional<int64_t> since_ms = {});

  // Those that are firing or have lately resolved. A file that cannot be read is logged, and its
  // alerts stay as they were.
  std::vector<Alert> Poll(int64_t now_ms);

 private:
  struct FollowedFile {
    FileChanges changes;
    std::optional<AlertScan> scan;
    std::optional<int64_t> scanned_ms;
    int64_t since_ms = 0;
    std::map<std::string, int64_t> newest_ms_by_node;
    std::string trouble;
  };

  void Advance(const std::filesystem::path& path, FollowedFile& file) const;

  std::vector<std::filesystem::path> databases_;
  AlertRules rules_;
  Selection selection_;
  std::optional<int64_t> since_ms_;
  std::map<std::filesystem::path, FollowedFile> files_;
};

}  // namespace headroom
