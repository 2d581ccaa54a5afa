#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "queries/read/tailer.h"

namespace headroom {

// Which series have a family. cAdvisor gives the machine's use as that of the root cgroup.
enum class Holder : uint8_t { kContainer, kRootCgroup, kMachine };

// What a family's value is taken from. Those of the other holders are null.
struct Facts {
  const TailedSeries* use = nullptr;
  const Container* container = nullptr;
  const Limits* limits = nullptr;
  Allocation allocation;  // What the ledger counts for the container.
  const TailedNode* node = nullptr;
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
  std::vector<SeriesLabel> labels;  // Those that all its series have.

  [[nodiscard]] std::optional<double> ValueFor(Holder asking, const Facts& facts) const;
};

std::span<const Family> Families();

}  // namespace headroom
