#pragma once

#include <optional>

#include "recorder/ingest/sacct/listing.h"

namespace headroom {

// What a job used, as far as Slurm measured it.
struct SacctUse {
  std::optional<double> cpu_s;            // On all its nodes.
  std::optional<double> node_peak_bytes;  // On its fullest node.
  bool had_oom_kill = false;
};

// At least 1.
double NodesOfSacctJob(const SacctRow& job);
SacctUse UseOfSacctJob(const SacctJob& job);

}  // namespace headroom
