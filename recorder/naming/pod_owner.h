#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "recorder/naming/json_pick.h"

namespace headroom {

// What makes a pod and its replicas.
struct PodOwner {
  std::string name;
  std::string kind;  // Such as Deployment, or Node for a static pod. Empty if the name is a guess.

  bool operator==(const PodOwner&) const = default;
};

// The Deployment behind a ReplicaSet, the CronJob behind a Job, or else the controller itself.
// Without the pod's `template_hash`, any ending that looks like one is taken for it.
PodOwner OwnerOfController(const std::string& kind, const std::string& name,
                           std::optional<std::string_view> template_hash);
// From a pod's owner references, or failing that its name.
PodOwner OwnerOfPod(JsonView pod);
// The Deployment, StatefulSet, DaemonSet, Job or static pod that a pod's name suggests.
std::string GuessPodOwner(std::string_view pod, std::string_view node);
// In lower case and without its domain. Names of the same node have the same.
std::string ShortHostName(std::string_view node);
// Either may be the other with its domain.
bool IsSameNode(std::string_view one, std::string_view other);

}  // namespace headroom
