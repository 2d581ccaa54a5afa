#pragma once

#include <cstdint>
#include <optional>

#include "queries/read/scan.h"

namespace headroom {

// Finds the time that each of one run's rows covers. They come in order, and get no time twice.
//
// A bucket holds the samples that end in it, so long samples reach into the time before it. Take a
// run that starts at 10:20 and has a sample every 30 minutes. The hour to 11:00 has the sample of
// 10:50, and is placed at (10:20, 10:50]. The hour to 12:00 has two, placed at (10:50, 11:50].
class RowPlacer {
 public:
  explicit RowPlacer(const Window& life) : life_(life) {}

  // A row of many samples is somewhere within the result, and any other fills it.
  Window Place(const ScanRow& row);

 private:
  Window life_;
  std::optional<int64_t> placed_to_ms_;
};

}  // namespace headroom
