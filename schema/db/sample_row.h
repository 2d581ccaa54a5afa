#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "schema/db/connection.h"
#include "schema/db/row_batch.h"
#include "schema/model/metric.h"

namespace headroom {

struct SampleRow {
  int64_t series_id = 0;
  int64_t version = 0;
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

// Some series of one slot, by row id.
struct SeriesRange {
  int64_t first = 0;
  int64_t last = 0;
};
SeriesRange AllSeries();

// Reads some of a sample's columns, which costs a part of what all of them do.
class SampleDecoder {
 public:
  // With no metrics, or with one that is derived from others, it reads all.
  SampleDecoder(Subject subject, std::span<const Metric> metrics);

  // Takes the first and the last row id. Its first column is the row id.
  [[nodiscard]] const std::string& sql() const { return sql_; }
  [[nodiscard]] const std::vector<const MetricInfo*>& metrics() const { return metrics_; }
  [[nodiscard]] SampleRow Decode(const Cursor& cursor) const;

 private:
  std::vector<const MetricInfo*> metrics_;
  std::string sql_;
};

// Reads rows only: SampleReader also reads chunks. The visitor may change the row, and may not read
// samples of the same subject itself.
void ReadSamples(Connection& db, Subject subject, int64_t tick, SeriesRange series_ids,
                 const std::function<void(SampleRow&)>& visit);

}  // namespace headroom
