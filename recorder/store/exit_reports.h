#pragma once

#include <cstdint>
#include <optional>

#include "recorder/store/event_log.h"
#include "schema/model/batch.h"

namespace headroom {

// Applies what runtimes and schedulers tell of runs that have ended, within one tick's transaction.
// It fills in names and endings, and confirms or withdraws guessed OOM kills.
class ExitReports {
 public:
  // Samples up to `sealed_tick` are in the rollups, and may no longer be changed.
  ExitReports(Connection& db, const TickRow& tick, int64_t interval_ms, int64_t sealed_tick)
      : db_(db), tick_(tick), interval_ms_(interval_ms), sealed_tick_(sealed_tick) {}

  void Apply(const ExitReport& report);

 private:
  std::optional<int64_t> FindRun(const ExitReport& report);
  std::optional<int64_t> AddRun(const ExitReport& report);
  void Rename(int64_t container, const Identity& identity);
  void ReviseUnsampled(int64_t container, const ExitReport& report);
  void Conclude(int64_t container, const Ending& told);
  void AddRuntimeKill(int64_t container, int64_t noticed_ms, const Ending& ending);
  void ConfirmGuess(int64_t container, int64_t event);
  // Takes a guessed kill off its run, and leaves it as a kill of the node.
  void WithdrawGuess(int64_t container, int64_t event);

  Connection& db_;
  TickRow tick_;
  int64_t interval_ms_;
  int64_t sealed_tick_;
};

}  // namespace headroom
