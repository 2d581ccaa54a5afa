#pragma once

#include <cstdint>

#include "recorder/store/roller.h"
#include "schema/model/retention_policy.h"

namespace headroom {

// Decides what the file's upkeep does next: roll up, expire by age, shed for size, shrink.
class Retention {
 public:
  // Both must outlive it.
  Retention(Connection& db, Roller& roller) : db_(db), roller_(roller) {}

  // One bounded step; false when all is done. Unless `exact`, data may overstay a little and some
  // free pages are kept, so that the same pages are not rewritten at every tick.
  bool Step(const RetentionPolicy& policy, bool exact);

 private:
  bool ExpireByAge(const RetentionPolicy& policy, int64_t newest_ms, bool exact);
  bool ShedForSize(int64_t newest_ms);
  bool Shrink(int64_t limit_pages, bool exact);

  Connection& db_;
  Roller& roller_;
  bool expiring_ticks_ = false;
  bool may_have_orphans_ = true;
  bool shrinking_ = false;
};

}  // namespace headroom
