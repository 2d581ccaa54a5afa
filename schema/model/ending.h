#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace headroom {

enum class EndReason : uint8_t {
  kUnknown,
  kCompleted,
  kFailed,
  kOomKilled,
  kEvicted,
  kTimedOut,
  kCancelled
};
// As in JSON and SQL: unknown, completed, failed, oom_killed, evicted, timed_out or cancelled.
std::string_view EndReasonName(EndReason reason);
EndReason EndReasonNamed(std::string_view name);

// How a run ended.
struct Ending {
  std::optional<int64_t> exit_code;  // 128 + N for signal N.
  bool oom_killed = false;
  int64_t unsampled_oom_kills = 0;  // After its last sample, to which they are added.
  bool inferred = false;  // `oom_killed` is a guess from a parent's or the host's counter.
  EndReason stated_reason = EndReason::kUnknown;  // A scheduler's verdict.
  std::string message;                            // The scheduler's words for it.
  // From the kernel's log or the runtime. A run's recorded end is its last sample, which is
  // earlier.
  std::optional<int64_t> exited_ms;

  // The stated reason, else what the kill or the exit code implies. The `containers` view has the
  // same rule in SQL.
  [[nodiscard]] EndReason reason() const;
  // Known to be anything but a completion.
  [[nodiscard]] bool is_abnormal() const {
    return reason() != EndReason::kUnknown && reason() != EndReason::kCompleted;
  }
};

}  // namespace headroom
