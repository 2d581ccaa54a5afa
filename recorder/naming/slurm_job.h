#pragma once

#include <functional>
#include <map>
#include <string>

#include "recorder/naming/description.h"
#include "recorder/naming/slurm_listing.h"

namespace headroom {

// The labels of the jobs that run on this node or may yet do so, by runtime_id.
using SlurmJobs = std::map<std::string, Labels, std::less<>>;

// What the cgroups of jobs have shown of this node.
struct SlurmNode {
  std::string name;  // Slurm's name for it, which only some builds put in the path.
  bool uses_sluids = false;

  bool operator==(const SlurmNode&) const = default;
};

// CODE:SIGNAL as one number, which is 128 + N for signal N. Nothing for Slurm's OOM kill, 0:125.
std::optional<int64_t> ParseSlurmExitCode(std::string_view text);
// The CPUs and memory in a list such as cpu=2,mem=400M,node=1.
Requests RequestsOfTres(std::string_view tres);

// Those that hold for all of a job's life, so not its state.
Labels LabelsOfSlurmJob(const SlurmRecord& job);
// Runs of one user's job name are one workload. Empty while either is unknown.
std::string WorkloadOfSlurmJob(const Labels& labels);
// Nothing for a job that waits or runs.
std::optional<FinishedRun> FinishedSlurmJob(const SlurmRecord& job);

}  // namespace headroom
