#include "recorder/ingest/sacct/job_use.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "recorder/naming/path_words.h"
#include "schema/model/known.h"

namespace headroom {
namespace {

double NodesOfSacctStep(const SacctRow& step, double job_nodes) {
  return step.step == "batch" ? 1 : std::max(1.0, step.nodes.value_or(job_nodes));
}

// The fullest node holds the largest task, and its share of the other tasks. With 4 tasks on 2
// nodes, a MaxRSS of 5G and a sum of 8G, that is 5G and one other task of 1G.
double NodePeakOfSacctStep(const SacctRow& step, double nodes) {
  const double tasks = std::max(1.0, step.tasks.value_or(1));
  const double largest_bytes = step.task_peak_bytes.value_or(0);
  const double summed_bytes = step.summed_peaks_bytes.value_or(largest_bytes * tasks);
  if (tasks == 1 || largest_bytes == 0) return std::max(largest_bytes, summed_bytes / nodes);
  const double other_task_bytes = std::max(0.0, summed_bytes - largest_bytes) / (tasks - 1);
  return largest_bytes + (other_task_bytes * (std::ceil(tasks / nodes) - 1));
}

// Steps of srun that ran at the same time add up. The batch script mostly waits while they run, so
// it is not added to them.
double PeakOfSimultaneousSteps(const SacctJob& job, double job_nodes) {
  std::map<int64_t, double> change_bytes;
  for (const SacctRow& step : job.steps) {
    if (!step.life || !ParseDigits(step.step)) continue;
    const double nodes = NodesOfSacctStep(step, job_nodes);
    const double bytes = NodePeakOfSacctStep(step, nodes) * nodes / job_nodes;
    change_bytes[step.life->from_ms] += bytes;
    change_bytes[step.life->to_ms] -= bytes;
  }
  double held_bytes = 0;
  double peak_bytes = 0;
  for (const auto& [unix_ms, bytes] : change_bytes) {
    held_bytes += bytes;
    peak_bytes = std::max(peak_bytes, held_bytes);
  }
  return peak_bytes;
}

}  // namespace

double NodesOfSacctJob(const SacctRow& job) { return std::max(1.0, job.nodes.value_or(1)); }

SacctUse UseOfSacctJob(const SacctJob& job) {
  const double job_nodes = NodesOfSacctJob(job.row);
  SacctUse use{.had_oom_kill = job.row.record.state == "OUT_OF_MEMORY"};
  double task_peak_bytes = job.row.task_peak_bytes.value_or(0);
  double peak_bytes =
      std::max(NodePeakOfSacctStep(job.row, job_nodes), PeakOfSimultaneousSteps(job, job_nodes));
  for (const SacctRow& step : job.steps) {
    AddIfKnown(use.cpu_s, step.cpu_s);
    use.had_oom_kill = use.had_oom_kill || step.record.state == "OUT_OF_MEMORY";
    task_peak_bytes = std::max(task_peak_bytes, step.task_peak_bytes.value_or(0));
    peak_bytes = std::max(peak_bytes, NodePeakOfSacctStep(step, NodesOfSacctStep(step, job_nodes)));
  }
  // Tasks share pages and peak at different times, so a sum can exceed what the job was allowed.
  if (job.row.allocated_bytes && task_peak_bytes > 0) {
    peak_bytes =
        std::min(peak_bytes, std::max(task_peak_bytes, *job.row.allocated_bytes / job_nodes));
  }
  if (peak_bytes > 0) use.node_peak_bytes = std::min(peak_bytes, 1e18);
  // The job's own TotalCPU is the sum of its steps', where the listing has one.
  RaiseIfKnown(use.cpu_s, job.row.cpu_s);
  // Without accounting, or with --allocations, sacct shows 00:00:00 for what it does not know.
  if (use.cpu_s == 0 && !use.node_peak_bytes) use.cpu_s.reset();
  return use;
}

}  // namespace headroom
