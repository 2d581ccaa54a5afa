#pragma once

#include <gmock/gmock.h>

#include "queries/capacity/capacity.h"
#include "schema/model/quantity.h"
#include "tests/support/history_builder.h"
#include "tests/support/query_helpers.h"
#include "tests/support/temp_dir.h"

namespace headroom {

class Planning : public testing::Test {
 protected:
  // Over the last days of all files in the folder.
  [[nodiscard]] CapacityReport Report(const CapacityRequest& request = {},
                                      const Selection& selection = {}, int64_t days = 30) const {
    Fleet fleet = FleetOf({folder.path()});
    const int64_t to_ms = builder.clock.now.unix_ms;
    return QueryCapacity(fleet, {to_ms - days * kDayMs, to_ms}, selection, request);
  }

  HistoryBuilder::Run& StartSized(const std::string& name, double limit_gib, double used_gib,
                                  const Labels& labels = {}) {
    HistoryBuilder::Run& run = builder.Start(name, labels);
    run.limits.memory_bytes = Limit::Own(limit_gib * kGiB);
    run.values[Metric::kMemory] = used_gib * kGiB;
    return run;
  }

  void PassHours(int64_t hours) { builder.TickFor(hours * kHourMs, 10 * kMinuteMs); }

  TempDir folder;
  HistoryBuilder builder{folder / "a.db"};
};

}  // namespace headroom
