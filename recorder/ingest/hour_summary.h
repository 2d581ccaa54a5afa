#pragma once

#include "recorder/ingest/staged_row.h"
#include "schema/model/summary.h"

namespace headroom {

// The rollup of a row that stands for an hour of samples. `means` is the row as one sample.
Summary SummaryOfHour(const StagedRow& row, const Sample& means, int64_t version,
                      const Denominators& denominators);

}  // namespace headroom
