#pragma once

#include <cstdint>
#include <functional>

#include "schema/db/connection.h"
#include "schema/db/row_batch.h"
#include "schema/model/metric.h"

namespace headroom {

struct SampleRow {
  int64_t member = 0;
  int64_t spell = 0;
  Sample sample;  // Without the derived and relative metrics, which are not stored.
};

void InsertSample(Connection& db, Subject subject, int64_t tick, const SampleRow& row);

// Inserts many samples, which are certain to be in the table only after Flush.
class SampleBatch {
 public:
  SampleBatch(Connection& db, Subject subject);

  void Add(int64_t tick, const SampleRow& row);
  void Flush() { rows_.Flush(); }

 private:
  Subject subject_;
  RowBatch rows_;
};

// Some members of one slot, by row id.
struct MemberRange {
  int64_t first = 0;
  int64_t last = 0;
};
MemberRange AllMembers();

// The visitor may change the row, and may not read samples of the same subject itself.
void ReadSamples(Connection& db, Subject subject, int64_t tick, MemberRange members,
                 const std::function<void(SampleRow&)>& visit);

}  // namespace headroom
