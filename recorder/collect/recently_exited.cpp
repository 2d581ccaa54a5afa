#include "recorder/collect/recently_exited.h"

#include <algorithm>
#include <set>
#include <utility>

namespace headroom {
namespace {

Ending ToldEnding(const Description& description) {
  return {.exit_code = description.exit_code,
          .oom_killed = description.oom_killed,
          .stated_reason = description.end_reason,
          .message = description.end_message,
          .exited_ms = description.exited_ms};
}

}  // namespace

Observation& RecentlyExited::Add(Profile profile, const Ending& ending, Batch& batch) {
  batch.containers.push_back({profile.identity(), profile.limits(), std::nullopt, ending});
  const std::string container_id = profile.identity()->container_id;
  recently_exited_.insert_or_assign(
      container_id,
      ExitedRun{std::move(profile), ending.exit_code.has_value(), batch.time.monotonic_ms});
  return batch.containers.back();
}

void RecentlyExited::AwaitEnding(const std::string& container_id, const Batch& batch) {
  recently_exited_.insert_or_assign(container_id,
                                    ExitedRun{std::nullopt, false, batch.time.monotonic_ms});
}

void RecentlyExited::Describe(const std::string& container_id, const Description& description,
                              Batch& batch) {
  const auto found = recently_exited_.find(container_id);
  if (found == recently_exited_.end()) return;
  ExitedRun& exited = found->second;
  exited.has_exit_code = exited.has_exit_code || description.exit_code;
  ExitReport& report = batch.exit_reports.emplace_back(
      ExitReport{{.container_id = container_id}, ToldEnding(description)});
  if (!exited.profile) return;
  exited.profile->Describe(description);
  report.identity = *exited.profile->identity();
  report.limits = *exited.profile->limits();
}

bool RecentlyExited::OfferExitCode(const std::string& container_id, int64_t exit_code,
                                   Batch& batch) {
  const auto found = recently_exited_.find(container_id);
  if (found == recently_exited_.end()) return false;
  if (!std::exchange(found->second.has_exit_code, true)) {
    batch.exit_reports.push_back({{.container_id = container_id}, {.exit_code = exit_code}});
  }
  return true;
}

void RecentlyExited::Report(std::vector<FinishedRun> runs, bool may_add, PendingBatch& pending) {
  runs.insert(runs.begin(), std::move_iterator(held_.begin()), std::move_iterator(held_.end()));
  held_.clear();
  if (runs.empty()) return;
  std::set<std::pair<std::string_view, std::string_view>> living;
  for (const auto& [index, profile] : pending.living) {
    living.emplace(profile->identity()->runtime, profile->identity()->runtime_id);
  }
  for (FinishedRun& run : runs) {
    const Description& description = run.description;
    if (living.contains({description.runtime, description.runtime_id})) {
      held_.push_back(std::move(run));
      continue;
    }
    const Profile profile({.memory_basis = "working_set", .started_ms = run.started_ms},
                          description);
    ExitReport& report = pending.batch.exit_reports.emplace_back(
        ExitReport{*profile.identity(), ToldEnding(description)});
    if (may_add && run.is_on_this_node) report.limits = *profile.limits();
  }
}

void RecentlyExited::ForgetOld(const Batch& batch) {
  std::erase_if(recently_exited_, [&](const auto& entry) {
    return batch.time.monotonic_ms - entry.second.noticed_monotonic_ms > kLastWordMs;
  });
}

}  // namespace headroom
