#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <vector>

#include "recorder/sources/process_stat.h"

namespace headroom {

// Every process at one moment. One scan serves all the trees of a tick.
class ProcessTable {
 public:
  // Nothing if the listing is incomplete, since then no process can be said to have ended.
  static std::optional<ProcessTable> Scan(const Directory& proc);

  [[nodiscard]] const ProcessStat* Find(int64_t pid) const;
  // It exists, but its stat could not be read.
  [[nodiscard]] bool IsUnreadable(int64_t pid) const { return unreadable_.contains(pid); }
  [[nodiscard]] std::span<const int64_t> ChildrenOf(int64_t pid) const;
  [[nodiscard]] std::span<const int64_t> InSession(int64_t session) const;

 private:
  std::map<int64_t, ProcessStat> processes_;
  std::set<int64_t> unreadable_;
  std::map<int64_t, std::vector<int64_t>> children_;
  std::map<int64_t, std::vector<int64_t>> sessions_;
};

}  // namespace headroom
