#include "recorder/store/end_verdict.h"

#include <algorithm>

namespace headroom {
namespace {

constexpr int64_t kSigkillExitCode = 137;

enum class OomVerdict : uint8_t { kNo, kGuess, kYes };

OomVerdict JudgeOomKill(const Ending& held, const Ending& joined, bool runtime_flag,
                        const KillsOnRecord& kills) {
  using enum EndReason;
  if (joined.stated_reason == kOomKilled) return OomVerdict::kYes;
  const bool by_sigkill = joined.exit_code == kSigkillExitCode;
  const bool was_certain = held.oom_killed && !held.inferred;
  if (by_sigkill && (was_certain || kills.certain_is_recent)) return OomVerdict::kYes;
  // A run that lost a worker and then finished or was stopped was not ended by the kill.
  const EndReason otherwise =
      Ending{.exit_code = joined.exit_code, .stated_reason = joined.stated_reason}.reason();
  if (otherwise != kUnknown && otherwise != kFailed) return OomVerdict::kNo;
  if (was_certain) return OomVerdict::kYes;
  // Any kill during the run sets the flag, so after an earlier kill it says nothing of the end.
  if (runtime_flag && (held.oom_killed ? !kills.certain_ms : !kills.survived_one)) {
    return OomVerdict::kYes;
  }
  if (!held.oom_killed) return OomVerdict::kNo;
  const bool failed_by_itself = otherwise == kFailed && !by_sigkill;
  return failed_by_itself && (kills.guess_is_weak || kills.certain_ms) ? OomVerdict::kNo
                                                                       : OomVerdict::kGuess;
}

}  // namespace

Ending Reconcile(const Ending& held, const Ending& told, const KillsOnRecord& kills) {
  Ending joined = held;
  if (told.exit_code) joined.exit_code = told.exit_code;
  if (told.stated_reason != EndReason::kUnknown) joined.stated_reason = told.stated_reason;
  if (!told.message.empty()) joined.message = told.message;
  // Schedulers round their times down to the second.
  joined.exited_ms = std::max(held.exited_ms, told.exited_ms);
  const OomVerdict verdict = JudgeOomKill(held, joined, told.oom_killed, kills);
  joined.oom_killed = verdict != OomVerdict::kNo;
  joined.inferred = verdict == OomVerdict::kGuess;
  if (joined.oom_killed && joined.stated_reason != EndReason::kOomKilled) {
    joined.stated_reason = EndReason::kUnknown;
  }
  if (verdict == OomVerdict::kYes) joined.exited_ms = std::max(joined.exited_ms, kills.certain_ms);
  return joined;
}

}  // namespace headroom
