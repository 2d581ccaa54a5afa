#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "queries/capacity/runs.h"

namespace headroom {

// What was promised of one resource at the window's end.
struct Commitment {
  std::optional<double> capacity;  // Allocatable.
  std::optional<double> allocated;
  std::optional<double> limits;  // What all could take together; a shared limit counts once.
  int64_t unlimited = 0;         // Containers without a known limit, which come on top.
  int64_t unallocated = 0;

  void Add(const Commitment& other);
};

// Of the runs of one node that are running, without its capacity.
Commitment CommitmentOf(std::span<const RunTrack* const> runs, Resource resource);

}  // namespace headroom
