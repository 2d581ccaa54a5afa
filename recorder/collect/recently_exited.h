#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "recorder/collect/pending_batch.h"

namespace headroom {

// Passes on what runtimes and schedulers tell of a container after its end: its name, its exit code
// and the reason. The store works out what that means.
class RecentlyExited {
 public:
  // Adds the ending to the batch, and returns that observation.
  Observation& Add(Profile profile, const Ending& ending, Batch& batch);
  // For a run that an earlier recorder has named, so that only its ending is news.
  void AwaitEnding(const std::string& container_id, const Batch& batch);
  void Describe(const std::string& container_id, const Description& description, Batch& batch);
  // It counts unless the runtime has told one. Returns whether that container is here.
  bool OfferExitCode(const std::string& container_id, int64_t exit_code, Batch& batch);
  // A run whose cgroup still exists is held back until that is gone. `may_add`: whether a run that
  // was never seen may be added.
  void Report(std::vector<FinishedRun> runs, bool may_add, PendingBatch& pending);
  void ForgetOld(const Batch& batch);

 private:
  struct ExitedRun {
    std::optional<Profile> profile;
    bool has_exit_code = false;
    int64_t noticed_monotonic_ms = 0;
  };

  std::map<std::string, ExitedRun> recently_exited_;
  std::vector<FinishedRun> held_;
};

}  // namespace headroom
