#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "recorder/sources/process_tree.h"
#include "schema/model/batch.h"

namespace headroom {

// The start or the end of a period over a limit.
struct Crossing {
  bool starts = false;
  bool of_vmem = false;
  bool at_once = false;  // Over twice the limit, as against over it among aged processes.
  double bytes = 0;      // In use at the start; the period's highest at the end.
  double limit_bytes = 0;
  int64_t duration_ms = 0;  // At the end.
  int64_t unix_ms = 0;

  [[nodiscard]] Event ToEvent(const std::string& container_id) const;
};

// YARN's rule: over twice the limit at once, or over the limit among processes seen in two scans.
// The grace is for the moment between fork and exec, when a process counts double.
class OverLimitRule {
 public:
  std::vector<Crossing> Judge(const AgedSum& memory, const AgedSum& vmem, const Limits& limits,
                              const Instant& now);
  // Ends the periods of a container that has ended.
  std::vector<Crossing> Close(const Instant& now) { return Judge({}, {}, {}, now); }

 private:
  struct Period {
    int64_t since_monotonic_ms = 0;
    double peak_bytes = 0;
  };

  std::array<std::optional<Period>, 2> periods_;  // Of memory, then of vmem.
};

void AddCrossings(const std::vector<Crossing>& crossings, const std::string& container_id,
                  Batch& batch);

}  // namespace headroom
