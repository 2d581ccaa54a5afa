#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "queries/advice/workload_history.h"

namespace headroom {

enum class Figure : uint8_t { kMemoryPeak, kMemoryMean, kCpuMean, kCpuTime, kWallTime };

enum class Change : uint8_t {
  kWithinSpread,
  kLess,
  kUnknown,  // It differs, but there are too few days or runs to know the spread.
  kMore,
};

// One figure of one replica, as a mean over each side's days, or over its runs for a job.
struct Difference {
  Figure figure = Figure::kMemoryPeak;
  double before = 0;
  double after = 0;
  std::optional<double> spread;  // How far one day or run may stray by itself, 19 times in 20.
  Change change = Change::kUnknown;
};

// Before or after.
struct ComparedSide {
  std::string title;
  Window window;  // From its first start to its last end.
  int64_t runs = 0;
  int64_t abnormal_runs = 0;
  int64_t units = 0;               // The days or runs that its figures are from.
  std::optional<double> replicas;  // The mean, while any ran.
  double oom_kills = 0;
};

struct Comparison {
  WorkloadKey workload;
  bool is_job = false;
  ComparedSide before;
  ComparedSide after;
  std::vector<Difference> differences;

  [[nodiscard]] bool has_new_kills() const { return after.oom_kills > 0 && before.oom_kills == 0; }
  // The gravest change in the use of a resource. Wall time does not count.
  [[nodiscard]] Change Verdict() const;
  // Whether some use rose by more than this share, other than within its known spread.
  [[nodiscard]] bool RoseByMoreThan(double ratio) const;
};

struct RunsOfSide {
  std::string title;
  int64_t slice_ms = 0;
  std::vector<const SlicedRun*> runs;
};

// Whether these are runs of a command or a scheduler's job, or ran for under half of the time.
bool AreRunsOfAJob(const std::vector<const SlicedRun*>& runs);

// Neither side may be empty.
Comparison CompareSides(const WorkloadKey& workload, const RunsOfSide& before,
                        const RunsOfSide& after);

}  // namespace headroom
