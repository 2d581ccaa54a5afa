#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <vector>

#include "tools/metrics/series.h"

namespace headroom {

struct SeriesPoint {
  int64_t unix_ms = 0;
  double value = 0;
};

// The unsent points of one group's series.
struct PointsOfGroup {
  std::shared_ptr<const Labels> labels;
  std::vector<std::vector<SeriesPoint>> by_family;
};

// Turns what there is after each tick into series as remote write wants them: each in order of
// time, and ended by a stale marker.
class Streams {
 public:
  // Takes these as having been sent.
  void Resume(const std::vector<SeriesGroup>& groups);
  // `groups` is all that there is after the tick at `tick_ms`.
  void Add(const std::vector<SeriesGroup>& groups, int64_t tick_ms);

  [[nodiscard]] int64_t unsent_points() const { return unsent_points_; }
  std::vector<PointsOfGroup> TakeUnsent();

 private:
  struct Stream {
    PointsOfGroup unsent;
    std::vector<bool> live;  // By family.
    int64_t last_ms = 0;
    int64_t seen_in_round = 0;
  };

  static Stream Begin(const SeriesGroup& group);
  void Extend(Stream& stream, const SeriesGroup& group);
  void End(Stream& stream, int64_t unix_ms);
  void Append(Stream& stream, size_t family, const SeriesPoint& point);

  std::map<std::pair<Holder, int64_t>, Stream> streams_;
  std::vector<PointsOfGroup> ended_;
  int64_t unsent_points_ = 0;
  int64_t round_ = 0;
};

}  // namespace headroom
