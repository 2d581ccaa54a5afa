#pragma once

#include <cstdint>

#include "recorder/store/packer.h"
#include "recorder/store/roller.h"
#include "schema/model/retention_policy.h"

namespace headroom {

// Decides what the file's upkeep does next: roll up, expire by age, pack, shed for size, shrink.
class Retention {
 public:
  // Both must outlive it.
  Retention(Connection& db, Roller& roller) : db_(db), roller_(roller), packer_(db) {}

  // One bounded step; false when all is done. Unless `exact`, data may overstay a little and some
  // free pages are kept, so that the same pages are not rewritten at every tick. `free_bytes` is
  // what the disk has left.
  bool Step(const RetentionPolicy& policy, bool exact, int64_t free_bytes);

 private:
  bool ExpireByAge(const RetentionPolicy& policy, int64_t newest_ms, bool exact);
  bool BeginPack(const RetentionPolicy& policy, int64_t newest_ms, bool exact, int64_t room_bytes);
  bool ShedForSize(int64_t newest_ms);
  bool Shrink(int64_t limit_pages, bool exact);

  Connection& db_;
  Roller& roller_;
  Packer packer_;
  bool expiring_ticks_ = false;
  bool may_have_orphans_ = true;
  bool shrinking_ = false;
};

}  // namespace headroom
