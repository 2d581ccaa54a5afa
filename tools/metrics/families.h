#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "queries/containers.h"
#include "queries/follower.h"

namespace headroom {

// Which series have a family. cAdvisor gives the machine's use as that of the root cgroup.
enum class Holder : uint8_t { kContainer, kRootCgroup, kMachine };

// What a family's value is taken from. Those of the other holders are null.
struct Facts {
  const Followed* use = nullptr;
  const Container* container = nullptr;
  const Limits* limits = nullptr;
  Allocation allocation;  // What the ledger counts for the container.
  const FollowedNode* node = nullptr;
  const Capacity* capacity = nullptr;
};

// One metric name in Prometheus.
struct Family {
  enum class Kind : uint8_t {
    kCounter,
    kGauge,
    kTimeless,  // A gauge that stays true when the recorder has stopped.
  };

  std::string_view name;
  std::string_view help;
  Kind kind = Kind::kGauge;
  Holder holder = Holder::kContainer;
  // It is a recorded metric, which the root cgroup has too if its name is cAdvisor's; or it is
  // worked out by `compute`.
  std::optional<Metric> metric;
  std::optional<double> (*compute)(const Facts&) = nullptr;
  // cAdvisor's label for a device, an interface or a CPU, with our value for the sum of all.
  std::pair<std::string_view, std::string_view> part;

  [[nodiscard]] std::optional<double> ValueFor(Holder asking, const Facts& facts) const;
};

std::span<const Family> Families();

}  // namespace headroom
