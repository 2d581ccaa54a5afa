#pragma once

#include <cstddef>
#include <optional>
#include <utility>
#include <vector>

#include "recorder/collect/profile.h"

namespace headroom {

// A batch in the making. Its living containers get their identities last, once the namer has had
// a moment, so their profiles must last until then.
struct PendingBatch {
  Batch batch;
  std::vector<std::pair<size_t, Profile*>> living;  // Each with its place in the batch.

  void Add(Profile& profile, const std::optional<Sample>& sample) {
    living.emplace_back(batch.containers.size(), &profile);
    batch.containers.push_back({.sample = sample});
  }
};

}  // namespace headroom
