#include "queries/workloads.h"

#include <algorithm>
#include <string_view>

#include "schema/model/text.h"

namespace headroom {

WorkloadSplit::WorkloadSplit(const std::deque<Run>& runs) {
  for (const std::string key : {"cluster", "namespace", "team"}) {
    std::map<std::string_view, std::string_view> first_values;
    for (const Run& run : runs) {
      const Identity& identity = run.container.identity;
      const auto label = identity.labels.find(key);
      // A Deployment that is handed to another team is still one Deployment.
      const bool is_of_pod =
          identity.labels.contains("pod") && identity.labels.contains("namespace");
      if (label == identity.labels.end() || (key == "team" && is_of_pod) ||
          first_values.try_emplace(identity.workload, label->second).first->second ==
              label->second) {
        continue;
      }
      std::vector<std::string>& keys = labels_that_differ_[identity.workload];
      if (keys.empty() || keys.back() != key) keys.push_back(key);
    }
  }
}

WorkloadKey WorkloadSplit::KeyOf(const Container& container) const {
  std::vector<std::string> pairs;
  for (const auto& [key, value] : ScopeOf(container))
    pairs.push_back(value.empty() ? "no " + key : std::string(key).append("=").append(value));
  return {container.identity.workload, Join(pairs, ", ")};
}

Labels WorkloadSplit::ScopeOf(const Container& container) const {
  Labels scope;
  const auto keys = labels_that_differ_.find(container.identity.workload);
  if (keys == labels_that_differ_.end()) return scope;
  for (const std::string& key : keys->second) scope[key] = container.ValueOf(key);
  return scope;
}

}  // namespace headroom
