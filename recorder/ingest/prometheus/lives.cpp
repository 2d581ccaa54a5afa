#include "recorder/ingest/prometheus/lives.h"

#include <algorithm>

namespace headroom {
namespace {

// A kubelet waits up to five minutes before a restart, and two scrapes add to that.
constexpr int64_t kLatestReportMs = 2 * kLookbackMs;

bool MayHaveEnded(const ReportedDeath& death, const SampledLife& life) {
  // An exit's time is cut to whole seconds, and cAdvisor may read the cgroup once more after it.
  const int64_t slack_ms = death.ending.exited_ms ? kMinuteMs / 2 : 0;
  return !life.ending && life.first_ms <= death.unix_ms + std::min(slack_ms, kSecondMs) &&
         life.active_ms <= death.unix_ms + slack_ms &&
         life.last_ms >= death.unix_ms - std::max(kLatestReportMs, life.lease_ms.value_or(0)) &&
         life.last_ms <= death.unix_ms + kLookbackMs + kMinuteMs;
}

}  // namespace

void SampledLife::Append(const StagedRow& row, Staging& staging) {
  if (last_row) {
    staging.Add(*last_row);
    *last_row = row;
  } else {
    last_row = std::make_unique<StagedRow>(row);
  }
  last_row->series = series;
  if (row.Get(SlotFor(Metric::kOomKills)) > 0) counted_kill_ms = row.unix_ms;
}

void SampledLife::Finish(int64_t present_ms, Staging& staging) {
  constexpr Slot kKills = SlotFor(Metric::kOomKills);
  if (last_row) {
    // cAdvisor's own counter sees a fatal kill only if it reads the cgroup before that is removed.
    if (ending && ending->oom_killed && counted_kill_ms < last_ms - lease_ms.value_or(0)) {
      last_row->Set(kKills, 1.0);
    }
    staging.Add(*last_row);
    last_row.reset();
  }
  StagedContainer& container = staging.container(series);
  container.lease_ms = lease_ms;
  if (ending) container.ending = *ending;
  if (ending || is_replaced || (lease_ms && last_ms + *lease_ms < present_ms)) {
    container.ended_ms = last_ms;
  }
}

std::vector<ReportedDeath> AssignDeaths(std::span<const ReportedDeath> deaths, SampledLives& lives,
                                        const std::function<bool(const SampledLife&)>& is_of_pod) {
  std::vector<ReportedDeath> unsampled;
  auto oldest = lives.begin();
  for (const ReportedDeath& death : deaths) {
    while (oldest != lives.end() && oldest->last_ms < death.unix_ms - kDayMs) ++oldest;
    SampledLife* ended = nullptr;
    for (auto life = oldest; life != lives.end() && life->first_ms <= death.unix_ms + kSecondMs;
         ++life) {
      if (!MayHaveEnded(death, *life) || !is_of_pod(*life)) continue;
      // The last run before the death ended in it. But a report may come just after the next start.
      const bool may_be_next =
          !death.ending.exited_ms && death.unix_ms - life->first_ms < life->lease_ms;
      if (ended == nullptr || !may_be_next) ended = &*life;
    }
    if (ended != nullptr) {
      ended->ending = death.ending;
    } else {
      unsampled.push_back(death);
    }
  }
  return unsampled;
}

int64_t CountUnreportedRestarts(const SampledLives& lives) {
  int64_t count = 0;
  const SampledLife* before = nullptr;
  for (const SampledLife& life : lives) {
    if (before != nullptr && before->last_row && before->is_replaced && !before->ending &&
        before->pod_uid == life.pod_uid) {
      ++count;
    }
    before = &life;
  }
  return count;
}

}  // namespace headroom
