#include "recorder/ingest/sacct/source.h"

#include <fmt/core.h>

#include <algorithm>

#include "recorder/ingest/sacct/fields.h"
#include "recorder/ingest/table/cell_time.h"
#include "recorder/naming/slurm_job.h"
#include "schema/model/known.h"
#include "schema/model/text.h"

namespace headroom {
namespace {

constexpr int64_t kSlurmPollMs = 30 * kSecondMs;  // The default of JobAcctGatherFrequency.
constexpr double kMostNodeHoursOfJob = 1e6;

std::string CountOfJobs(int64_t count) {
  return fmt::format("{} job{}", count, count == 1 ? "" : "s");
}

bool HasNeverRun(const SacctRow& job) {
  return job.life && job.life->length_ms() == 0 && job.hosts.empty() &&
         job.record.state == "CANCELLED";
}

void SetSacctEnding(const Description& description, bool had_oom_kill, StagedRow& row) {
  const bool has_failed = description.labels.at("state") == "FAILED";
  // Slurm calls a job FAILED when the kill of a step makes its script fail.
  const EndReason reason =
      has_failed && had_oom_kill ? EndReason::kOomKilled : description.end_reason;
  row.Set(Slot::kEndReason, static_cast<double>(reason));
  if (description.exit_code) row.Set(Slot::kExitCode, static_cast<double>(*description.exit_code));
  if (had_oom_kill) row.Set(SlotFor(Metric::kOomKills), 1.0);
  if (had_oom_kill && reason == EndReason::kOomKilled) row.Set(Slot::kOomKilled, 1.0);
}

}  // namespace

void SacctSource::Read(const InputFile& file, const ImportProgress& progress) {
  ReadSacctListing(file, options_, progress, staging_.notes,
                   [this](const SacctJob& job) { Add(job); });
}

void SacctSource::Add(const SacctJob& job) {
  const SacctRow& row = job.row;
  SlurmRecord record = row.record;
  if (record.id.empty()) record.id = row.job;
  std::optional<FinishedRun> run = FinishedSlurmJob(record);
  if (!run) {
    ++unfinished_jobs_[record.state];
    return;
  }
  if (!row.life || HasNeverRun(row)) {
    ++unstarted_jobs_;
    return;
  }
  const double nodes = NodesOfSacctJob(row);
  if (nodes * static_cast<double>(row.life->length_ms()) / kHourMs > kMostNodeHoursOfJob) {
    throw BadCell(fmt::format(
        "job {} ran for over a million node-hours: correct its Start and End, or remove it",
        row.job));
  }
  Description& description = run->description;
  if (description.workload.empty()) description.workload = record.name;
  if (!row.cluster.empty()) description.labels["cluster"] = row.cluster;
  const SacctUse use = UseOfSacctJob(job);
  unmeasured_jobs_ += !use.cpu_s && !use.node_peak_bytes ? 1 : 0;
  brief_jobs_ += use.node_peak_bytes && row.life->length_ms() < kSlurmPollMs ? 1 : 0;
  for (size_t index = 0; index < static_cast<size_t>(nodes); ++index) {
    StageRun(row, description, use, *row.life, index);
  }
}

void SacctSource::StageRun(const SacctRow& job, const Description& description, const SacctUse& use,
                           const Window& life, size_t node_index) {
  // A requeued job runs again under its number, and Slurm's numbers wrap around.
  const Identity identity{
      .container_id = StableHash(
          fmt::format("sacct\n{}\n{}\n{}\n{}", job.cluster, job.job, life.from_ms, node_index)),
      .name = description.name,
      .workload = description.workload,
      .runtime = description.runtime,
      .runtime_id = description.runtime_id,
      .memory_basis = "rss",
      .labels = description.labels,
      .started_ms = life.from_ms};
  const double nodes = NodesOfSacctJob(job);
  StagedRow row{.series = staging_.Enter(
                    identity, job.hosts.empty() ? options_.node : job.hosts[node_index])};
  // sacct's times are whole seconds, so a short job may end when it starts.
  const int64_t length_ms = std::max(kSecondMs, life.length_ms());
  row.Set(SlotFor(Metric::kCpu), RatioIfKnown(use.cpu_s, nodes * ToSeconds(length_ms)));
  row.Set(SlotFor(Metric::kMemoryPeak), use.node_peak_bytes);
  row.Set(Slot::kCpuRequest, RatioIfKnown(job.allocated_cpus, nodes));
  row.Set(Slot::kMemoryRequest, RatioIfKnown(job.allocated_bytes, nodes));
  row.Set(Slot::kMemoryLimit, RatioIfKnown(job.allocated_bytes, nodes));
  // A row counts in the hour in which it ends, so the job is cut at each whole hour.
  for (int64_t from_ms = life.to_ms - length_ms; from_ms < life.to_ms; from_ms = row.unix_ms) {
    row.unix_ms = std::min(life.to_ms, CeilTo(from_ms + 1, kHourMs));
    row.Set(Slot::kIntervalMs, static_cast<double>(row.unix_ms - from_ms));
    if (row.unix_ms == life.to_ms) {
      row.Set(Slot::kEndedMs, static_cast<double>(life.to_ms));
      SetSacctEnding(description, use.had_oom_kill, row);
      // The listing does not say on which node the kill was. It counts once, on the first.
      if (node_index > 0) row.Forget(SlotFor(Metric::kOomKills));
      if (node_index > 0) row.Forget(Slot::kOomKilled);
    }
    staging_.Add(row);
  }
}

void SacctSource::Finish() {
  std::vector<std::string>& notes = staging_.notes;
  std::vector<std::string> states;
  states.reserve(unfinished_jobs_.size());
  for (const auto& [state, count] : unfinished_jobs_) {
    states.push_back(fmt::format("{} {}", count, state));
  }
  if (staging_.rows().size() == 0) {
    throw Error(
        fmt::format("the input lists no job that has run and ended{}: save the output of {}",
                    states.empty() ? "" : " (" + Join(states, ", ") + ")", kSacctCommand));
  }
  if (!states.empty()) {
    notes.push_back(fmt::format(
        "left out the jobs that have not ended ({}): import a later listing to add them",
        Join(states, ", ")));
  }
  if (unstarted_jobs_ > 0) {
    notes.push_back(fmt::format("left out {} that never ran, or whose times are unknown",
                                CountOfJobs(unstarted_jobs_)));
  }
  if (unmeasured_jobs_ > 0) {
    notes.push_back(fmt::format(
        "no use is known of {}: sacct gives it for steps, so leave out --allocations (-X), and "
        "check JobAcctGatherType",
        CountOfJobs(unmeasured_jobs_)));
  }
  if (brief_jobs_ > 0) {
    notes.push_back(
        fmt::format("{} ran for less than Slurm's usual {} between readings, so "
                    "MaxRSS may have missed the peak",
                    CountOfJobs(brief_jobs_), FormatDuration(kSlurmPollMs)));
  }
  if (!options_.zone) {
    notes.emplace_back("read sacct's times as local to this machine: --zone names the cluster's");
  }
}

}  // namespace headroom
