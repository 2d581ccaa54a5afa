#include "recorder/ingest/staging.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "recorder/ingest/options.h"
#include "schema/db/json_columns.h"
#include "schema/model/error.h"

namespace headroom {
namespace {

constexpr double kQuotaPeriodMs = 100;  // The kernel's default.

// An amount that was whole before it became a rate is whole again, which is exact and smaller.
double WithoutRoundingError(double amount) {
  const double whole = std::rint(amount);
  return std::abs(whole - amount) <= amount * 5e-16 ? whole : amount;
}

// Uses are divided by these. No real one is so far out, and an infinite quotient cannot be stored.
void ForgetAbsurdDivisors(StagedRow& row) {
  for (const Slot slot : {Slot::kCpuLimit, Slot::kCoresPerVcore, SlotFor(Metric::kCpuPeriods)}) {
    const double divisor = row.Get(slot).value_or(0);
    if (divisor != 0 && (divisor < 1e-9 || divisor >= 0x1p62)) row.Forget(slot);
  }
}

// `claimed` is the allocation, if no request explains it.
Limit LimitFrom(std::optional<double> amount, std::optional<double> stated,
                std::optional<double> claimed, std::string cgroup) {
  const auto state = static_cast<LimitState>(static_cast<int>(stated.value_or(0)));
  // Docker, Kubernetes and cAdvisor all write 0 for no limit.
  if (!amount || (*amount == 0 && !stated)) {
    return amount || state == LimitState::kUnlimited ? Limit::Unlimited() : Limit{};
  }
  if (state != LimitState::kInherited) return Limit::Own(*amount);
  return {state, amount, claimed, std::move(cgroup)};
}

}  // namespace

void RequireImportableCount(size_t containers) {
  if (containers <= kMostImportedContainers) return;
  throw Error(fmt::format("the input has more than {} containers: import it in parts",
                          kMostImportedContainers));
}

uint32_t Staging::Enter(Identity identity, const std::string& node) {
  if (identity.workload.empty()) identity.workload = identity.name;
  if (identity.container_id.empty()) {
    identity.container_id = StableHash(fmt::format(
        "{}\n{}\n{}\n{}", node, identity.name, identity.workload, LabelsToJson(identity.labels)));
  }
  const auto [entry, is_new] =
      series_of_.try_emplace(identity.container_id, static_cast<uint32_t>(containers_.size()));
  if (is_new) containers_.push_back({std::move(identity), node});
  RequireImportableCount(containers_.size());
  return entry->second;
}

void Staging::Add(StagedRow& row) {
  using enum Slot;
  constexpr std::array kOfTheRun{kStartedMs, kEndedMs,   kExitCode,
                                 kOomKilled, kEndReason, kEndInferred};
  if (std::ranges::any_of(kOfTheRun, [&](Slot slot) { return row.Has(slot); })) {
    StagedContainer& container = containers_[row.series];
    const auto keep_greatest = [&](Slot slot, std::optional<int64_t>& kept) {
      if (const std::optional<double> value = row.Get(slot)) {
        kept = std::max(kept.value_or(INT64_MIN), static_cast<int64_t>(*value));
      }
    };
    keep_greatest(kStartedMs, container.identity.started_ms);
    keep_greatest(kEndedMs, container.ended_ms);
    keep_greatest(kExitCode, container.ending.exit_code);
    Ending& ending = container.ending;
    ending.oom_killed = ending.oom_killed || row.Get(kOomKilled) > 0;
    ending.inferred = ending.inferred || row.Get(kEndInferred) > 0;
    // Only what the exit code and the kill do not imply was stated.
    if (const auto reason = static_cast<EndReason>(row.Get(kEndReason).value_or(0));
        reason != EndReason::kUnknown && reason != ending.reason()) {
      ending.stated_reason = reason;
    }
    for (const Slot slot : kOfTheRun) row.Forget(slot);
  }
  ForgetAbsurdDivisors(row);
  rows_.Add(row);
}

uint32_t Staging::EnterNode(const std::string& name) {
  const auto [entry, is_new] =
      series_of_node_.try_emplace(name, static_cast<uint32_t>(nodes_.size()));
  if (is_new) nodes_.push_back(name);
  return entry->second;
}

double Staging::Intern(const std::string& text) {
  const auto [entry, is_new] = interned_.try_emplace(text, texts_.size());
  if (is_new) texts_.push_back(text);
  return static_cast<double>(entry->second);
}

std::string Staging::TextOf(std::optional<double> interned) const {
  return interned ? texts_[static_cast<size_t>(*interned)] : std::string();
}

bool IsHeld(const StagedRow& row, int64_t held_to_ms) {
  return row.Has(Slot::kSamples) ? row.unix_ms - kHourMs < held_to_ms : row.unix_ms <= held_to_ms;
}

Limits LimitsOf(const StagedRow& row, const Staging& staging) {
  using enum Slot;
  const Requests requests{row.Get(kMemoryRequest), row.Get(kCpuRequest), row.Get(kVcores)};
  const std::optional<double> claimed_bytes =
      requests.memory_bytes ? std::nullopt : row.Get(kAllocatedMemory);
  const std::optional<double> claimed_cores =
      requests.cpu_cores || requests.vcores ? std::nullopt : row.Get(kAllocatedVcores);
  Limits limits{.memory_bytes = LimitFrom(row.Get(kMemoryLimit), row.Get(kMemoryState),
                                          claimed_bytes, staging.TextOf(row.Get(kMemoryCgroup))),
                .cpu_cores = LimitFrom(row.Get(kCpuLimit), row.Get(kCpuState), claimed_cores,
                                       staging.TextOf(row.Get(kCpuCgroup))),
                .vmem_bytes = row.Get(kVmemLimit),
                .pids = row.Get(kPidsLimit),
                .cpu_weight = row.Get(kCpuWeight),
                .requests = requests,
                .cores_per_vcore = row.Get(kCoresPerVcore).value_or(1)};
  // An allocation that is not the limit was asked for.
  if (claimed_bytes && claimed_bytes != limits.memory_bytes.own) {
    limits.requests.memory_bytes = claimed_bytes;
  }
  if (claimed_cores && claimed_cores != limits.cpu_cores.own)
    limits.requests.vcores = claimed_cores;
  limits.requests.opportunistic = row.Has(kUnallocated) && limits.Claimed().basis != "none";
  // These columns hold integers, and a mean over replicas or a scaled figure may not be one.
  for (std::optional<double>* whole :
       {&limits.memory_bytes.in_effect, &limits.memory_bytes.own, &limits.vmem_bytes, &limits.pids,
        &limits.cpu_weight, &limits.requests.memory_bytes}) {
    if (*whole) *whole = std::rint(whole->value_or(0));
  }
  return limits;
}

void SetLimits(const Limits& limits, Staging& staging, StagedRow& row) {
  using enum Slot;
  const auto set = [&](const Limit& limit, Slot amount, Slot state, Slot cgroup) {
    row.Set(amount, limit.in_effect);
    row.Set(state, static_cast<double>(limit.state));
    if (!limit.inherited_from.empty()) row.Set(cgroup, staging.Intern(limit.inherited_from));
  };
  set(limits.memory_bytes, kMemoryLimit, kMemoryState, kMemoryCgroup);
  set(limits.cpu_cores, kCpuLimit, kCpuState, kCpuCgroup);
  row.Set(kVmemLimit, limits.vmem_bytes);
  row.Set(kPidsLimit, limits.pids);
  row.Set(kCpuWeight, limits.cpu_weight);
  row.Set(kMemoryRequest, limits.requests.memory_bytes);
  row.Set(kCpuRequest, limits.requests.cpu_cores);
  row.Set(kVcores, limits.requests.vcores);
  row.Set(kAllocatedMemory, limits.Allocated().memory_bytes);
  row.Set(kAllocatedVcores, limits.Allocated().vcores);
  if (limits.requests.opportunistic) row.Set(kUnallocated, 1.0);
  row.Set(kCoresPerVcore, limits.cores_per_vcore);
}

Sample SampleOf(const StagedRow& row, int64_t interval_ms) {
  Sample sample{.interval_ms = interval_ms};
  Amounts& amounts = sample.amounts;
  const auto length_ms = static_cast<double>(interval_ms);
  for (const Slot slot : row.known) {
    const auto index = static_cast<size_t>(slot);
    if (slot >= Slot::kIntervalMs) break;
    const MetricInfo& info = Info(static_cast<Metric>(index % kMetricCount));
    const double value = row.values[index];
    if (info.kind != MetricKind::kRate) {
      amounts.Set(info.metric, value);
    } else if (slot == SlotFor(info.metric)) {
      amounts.Set(info.metric,
                  WithoutRoundingError(value * (length_ms * (info.amounts_per_unit / kSecondMs))));
    } else if (!row.Has(SlotFor(info.metric))) {
      amounts.Set(info.metric, WithoutRoundingError(value * info.amounts_per_unit));
    }
  }
  // Only the counts are stored, so a ratio that comes without them needs a number of periods.
  const std::optional<double> throttled = amounts.Get(Metric::kCpuThrottledRatio);
  if (throttled && !amounts.Get(Metric::kCpuThrottledPeriods)) {
    const double periods = amounts.Get(Metric::kCpuPeriods).value_or(length_ms / kQuotaPeriodMs);
    amounts.Set(Metric::kCpuPeriods, periods);
    amounts.Set(Metric::kCpuThrottledPeriods, WithoutRoundingError(*throttled * periods));
  }
  return sample;
}

void SetSample(const Sample& sample, StagedRow& row) {
  row.Set(Slot::kIntervalMs, static_cast<double>(sample.interval_ms));
  for (const MetricInfo& info : MetricsOf(Subject::kContainer)) {
    if (info.in_samples()) row.Set(SlotFor(info.metric), sample.Value(info.metric));
  }
}

}  // namespace headroom
