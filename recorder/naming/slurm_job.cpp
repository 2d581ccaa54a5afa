#include "recorder/naming/slurm_job.h"

#include <algorithm>
#include <array>

#include "recorder/naming/path_words.h"
#include "schema/model/calendar.h"
#include "schema/model/quantity.h"
#include "schema/model/text.h"

namespace headroom {
namespace {

// Slurm's code for an OOM kill, in the place of a signal.
constexpr int64_t kSlurmOomSignal = 125;

constexpr auto kFinalSlurmStates = std::to_array<std::pair<std::string_view, EndReason>>({
    {"COMPLETED", EndReason::kCompleted},
    {"FAILED", EndReason::kFailed},
    {"NODE_FAIL", EndReason::kFailed},
    {"BOOT_FAIL", EndReason::kFailed},
    {"OUT_OF_MEMORY", EndReason::kOomKilled},
    {"PREEMPTED", EndReason::kEvicted},
    {"TIMEOUT", EndReason::kTimedOut},
    {"DEADLINE", EndReason::kTimedOut},
    {"CANCELLED", EndReason::kCancelled},
    {"REQUEUED", EndReason::kCancelled},
});

std::optional<int64_t> ExitCodeOfSlurmJob(const SlurmRecord& job) {
  const std::optional<int64_t> code = ParseSlurmExitCode(job.exit_code);
  // A job that Slurm ended shows 0:0, whatever its processes returned.
  return code == 0 && job.state != "COMPLETED" ? std::nullopt : code;
}

}  // namespace

std::optional<int64_t> ParseSlurmExitCode(std::string_view text) {
  const std::optional<int64_t> code = ParseDigits(TakeUntil(text, ':'));
  const int64_t signal = ParseDigits(text).value_or(0);
  if (signal >= kSlurmOomSignal) return std::nullopt;
  return signal > 0 ? 128 + signal : code;
}

Requests RequestsOfTres(std::string_view tres) {
  Requests requests;
  while (!tres.empty()) {
    std::string_view amount = TakeUntil(tres, ',');
    const std::string_view resource = TakeUntil(amount, '=');
    if (resource == "cpu") requests.cpu_cores = ParseCores(amount);
    if (resource == "mem") requests.memory_bytes = ParseSizeBytes(amount);
  }
  return requests;
}

Labels LabelsOfSlurmJob(const SlurmRecord& job) {
  Labels labels{{"user", job.user},
                {"job_name", job.name},
                {"account", job.account},
                {"partition", job.partition}};
  if (ParseDigits(job.array_job_id) && ParseDigits(job.array_task_id)) {
    labels["array_job_id"] = job.array_job_id;
    labels["array_task_id"] = job.array_task_id;
    labels["array_task"] = job.array_job_id + "_" + job.array_task_id;
  }
  if (ParseDigits(job.cpus_per_task)) labels["cpus_per_task"] = job.cpus_per_task;
  std::erase_if(labels, [](const auto& label) { return label.second.empty(); });
  return labels;
}

std::string WorkloadOfSlurmJob(const Labels& labels) {
  const auto user = labels.find("user");
  const auto name = labels.find("job_name");
  return user == labels.end() || name == labels.end() ? "" : user->second + "/" + name->second;
}

std::optional<FinishedRun> FinishedSlurmJob(const SlurmRecord& job) {
  const auto* final_state = std::ranges::find_if(
      kFinalSlurmStates, [&](auto& state) { return state.first == job.state; });
  if (final_state == kFinalSlurmStates.end()) return std::nullopt;
  Description description{.runtime = "slurm",
                          .runtime_id = job.id,
                          .name = "job_" + job.id,
                          .labels = LabelsOfSlurmJob(job),
                          .exit_code = ExitCodeOfSlurmJob(job),
                          .end_reason = final_state->second,
                          .exited_ms = ParseCalendarMs(job.end_time)};
  description.workload = WorkloadOfSlurmJob(description.labels);
  description.labels["state"] = job.state;
  // Slurm calls a job FAILED when it misses the OOM kill, of which the kernel has told us.
  if (job.state == "FAILED" && description.exit_code) description.end_reason = EndReason::kUnknown;
  // Of a job on several nodes, Slurm gives only sums, and does not say where the kill was.
  if (!job.nodes.empty() && job.nodes.find_first_of(",[") == std::string::npos) {
    description.requests = RequestsOfTres(job.tres);
    description.oom_killed = description.end_reason == EndReason::kOomKilled;
  }
  return FinishedRun{std::move(description), ParseCalendarMs(job.start_time)};
}

}  // namespace headroom
