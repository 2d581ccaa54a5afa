#pragma once

#include <cstdint>

#include "schema/model/metric.h"
#include "schema/model/spans.h"

namespace headroom {

// The rule for a run or node that several files have. Queries over a folder and merges share it.
//
// The files are ranked, and each owns the time that it sampled and no better file did. A sample
// counts if it ends in time that its file owns, and only for the part of its interval after the
// better file stops. For example:
//
//   fine.db, every 60 s      sampled (0, 900]     owns (0, 900]
//   coarse.db, every 600 s   sampled (0, 1800]    owns (900, 1800]; (0, 900] is a duplicate
//
// Of coarse.db, the sample at 600 is dropped, that at 1200 counts for 300 s, and that at 1800 for
// all of its 600 s. Together the files cover 1800 s.

struct FileRank {
  int64_t interval_ms = 0;
  int64_t ticks = 0;  // Ever written, so a later copy of a file has more.
  int64_t newest_ms = 0;

  // The finer interval goes first, then the fuller file, then the newer.
  [[nodiscard]] bool IsAbove(const FileRank& other) const;
};

// One file's share of the time in which it sampled a run or node.
struct Claim {
  Spans owned;
  Spans duplicate;
};

// A file keeps the time of a run's first sample but not its length. The run's first limits date
// from that sample's start, unless they have expired.
int64_t FirstSampleStartMs(int64_t first_ms, int64_t mean_interval_ms, int64_t first_limits_ms);

// `taken` is what the better files sampled.
Claim ClaimTime(const Spans& sampled, const Spans& taken);

// Two recorders at once each log what happens, at their own ticks. This tells whether a better file
// was sampling when an event happened, which was within `interval_ms` before it was logged.
bool IsDuplicateEvent(const Claim& claim, int64_t unix_ms, int64_t interval_ms);

// Cuts the duplicate time off the start of a sample, keeping its rates. Returns whether it had any.
bool TrimDuplicateTime(Sample& sample, int64_t end_ms, const Spans& duplicate);

}  // namespace headroom
