#pragma once

#include <optional>
#include <string>

#include "queries/advice/policy.h"

namespace headroom {

// A pod's QoS class, from its label or else from its cgroup's path. Empty if it is unknown.
std::string QosOf(const Container& container);

// A Slurm job's tasks on its node. Absent unless Slurm has told its CPUs for each task.
std::optional<double> TasksOf(const Container& container, const Limits& limits);

// Makes a policy's numbers fit where the workload runs: its node, its autoscaler, Slurm's whole
// CPUs and its pod's QoS class.
void FitToPlatform(const Evidence& evidence, Sizing& sizing, Reasons& reasons);

}  // namespace headroom
