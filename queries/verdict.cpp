#include "queries/verdict.h"

#include <algorithm>

#include "schema/model/quantity.h"

namespace headroom {
namespace {

// One kind of memory is blamed only if it is two thirds of the growth.
std::optional<Verdict> KindThatGrew(const MemoryPoint& from, const MemoryPoint& to) {
  const double most_bytes = (to.bytes - from.bytes) * 2 / 3;
  if (to.shmem_bytes - from.shmem_bytes > most_bytes) return Verdict::kFullTmpfs;
  if (to.kernel_bytes - from.kernel_bytes > most_bytes) return Verdict::kKernelLeak;
  if (to.anon_bytes - from.anon_bytes > most_bytes) return Verdict::kHeapLeak;
  return std::nullopt;
}

// It read its whole cache anew, or it kept waiting for swap.
bool IsThrashing(const Paging& paging) {
  constexpr double kLeastRefaultBytes = 16 * kMiB;
  constexpr double kLeastFaultsPerSecond = 50;
  const bool is_stalled = paging.pressure_ratio >= 0.1;
  const bool rereads = paging.refault_bytes >= std::max(kLeastRefaultBytes, 2 * paging.cache_bytes);
  const bool faults = paging.major_faults > kLeastFaultsPerSecond * ToSeconds(paging.duration_ms);
  return (rereads && (is_stalled || paging.is_at_limit)) || (faults && is_stalled);
}

}  // namespace

Verdict VerdictOn(const Symptoms& symptoms) {
  using Shape = MemoryShape::Kind;
  const MemoryShape& shape = symptoms.shape;
  // Tasks that multiply take memory too, which is then no leak.
  if (symptoms.met_task_limit && !symptoms.was_oom_killed) return Verdict::kTaskLimit;
  if (shape.kind == Shape::kLeak)
    return KindThatGrew(shape.from, shape.to).value_or(Verdict::kLeak);

  const bool is_full =
      symptoms.was_oom_killed || shape.to.bytes >= 0.9 * symptoms.limit_bytes.value_or(0x1p62);
  const MemoryPoint foot = shape.kind == Shape::kSpike ? shape.from : MemoryPoint{};
  if (is_full && KindThatGrew(foot, shape.to) == Verdict::kFullTmpfs) return Verdict::kFullTmpfs;
  const bool is_spike = shape.kind == Shape::kSpike || shape.kind == Shape::kUnseenSpike;
  if (is_spike && symptoms.was_oom_killed) return Verdict::kSpike;
  if (IsThrashing(symptoms.paging)) return Verdict::kThrashing;
  if (is_spike && is_full) return Verdict::kSpike;
  const bool is_calm = shape.kind == Shape::kSteady || shape.kind == Shape::kSpike;
  return is_calm && !symptoms.was_oom_killed && !symptoms.ended_abnormally ? Verdict::kNone
                                                                           : Verdict::kUnclear;
}

}  // namespace headroom
