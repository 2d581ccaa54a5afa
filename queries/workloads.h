#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <string>
#include <vector>

#include "queries/read/catalogue.h"

namespace headroom {

// Where no exit code tells, a pause this long between two runs means a job on a schedule, and a
// shorter one a restart. Kubernetes backs off for at most five minutes.
inline constexpr int64_t kScheduledPauseMs = 10 * kMinuteMs;

// One workload, as apart from others of its name.
struct WorkloadKey {
  std::string name;
  std::string scope;  // Such as "cluster=prod". Empty unless the name alone is ambiguous.

  // "web", or "web (cluster=prod)".
  [[nodiscard]] std::string Title() const {
    return scope.empty() ? name : name + " (" + scope + ")";
  }
  auto operator<=>(const WorkloadKey&) const = default;
};

// Keeps workloads of one name apart where their runs differ in cluster, namespace or team.
class WorkloadSplit {
 public:
  WorkloadSplit() = default;
  explicit WorkloadSplit(const std::deque<Run>& runs);

  [[nodiscard]] WorkloadKey KeyOf(const Container& container) const;
  // The labels that its key's scope names. One that the container lacks is empty.
  [[nodiscard]] Labels ScopeOf(const Container& container) const;

 private:
  std::map<std::string, std::vector<std::string>> labels_that_differ_;  // By name.
};

}  // namespace headroom
