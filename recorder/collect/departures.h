#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "recorder/collect/profile.h"

namespace headroom {

// Containers that ended a moment ago. Their runtime may yet tell their name, their exit code or
// that they were OOM-killed.
class Departures {
 public:
  // `oom_reported`: whether it has had an oom_kill event. Adds the ending to the batch.
  void Add(Profile profile, const Ending& ending, bool oom_reported, Batch& batch);
  void Describe(const std::string& container_id, const Description& description, Batch& batch);
  // It counts unless the runtime has told one. Returns whether that container is here.
  bool OfferExitCode(const std::string& container_id, int64_t exit_code, Batch& batch);
  void ForgetOld(const Batch& batch);

 private:
  struct Departure {
    Profile profile;
    Ending ending;
    bool oom_reported = false;
    int64_t noticed_monotonic_ms = 0;
  };

  std::map<std::string, Departure> departures_;
};

}  // namespace headroom
