#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "recorder/naming/pod_owner.h"
#include "recorder/naming/pod_resources.h"
#include "schema/model/ending.h"

namespace headroom {

// What the API server knows of a pod.
struct Pod {
  struct Spec {
    std::string image;
    Requests requests;
    bool is_init = false;  // A sidecar is one too.

    bool operator==(const Spec&) const = default;
  };
  struct Run {
    std::string container;
    std::optional<int64_t> restart_count;
    std::optional<int64_t> started_ms;
    bool is_over = false;
    std::optional<int64_t> exit_code;
    bool oom_killed = false;
    std::optional<int64_t> exited_ms;

    bool operator==(const Run&) const = default;
  };
  // Why the pod as a whole is being stopped.
  struct Fate {
    EndReason reason = EndReason::kUnknown;
    std::string message;
    std::optional<int64_t> since_ms;

    // False for a run that had ended by itself.
    [[nodiscard]] bool Ended(const Run& run) const;
    bool operator==(const Fate&) const = default;
  };

  std::string uid;  // As in its cgroup.
  std::string name_space;
  std::string name;
  std::string node;
  std::string qos;
  PodOwner owner;
  Labels labels;
  std::map<std::string, Spec> specs;  // By container name.
  std::map<std::string, Run> runs;    // By container id.
  PodTotal total;
  Fate fate;
  bool is_over = false;  // Succeeded or failed, so that nothing is held for it.

  bool operator==(const Pod&) const = default;
};

// By uid.
using PodList = std::map<std::string, Pod, std::less<>>;

// All that PodOf reads, for PickJson. Commands and environments are not among them.
std::span<const std::string_view> PodFields();
// Nothing if it is no pod.
std::optional<Pod> PodOf(JsonView item);

}  // namespace headroom
