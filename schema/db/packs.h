#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "schema/chunk/open_pack.h"
#include "schema/chunk/pack_cache.h"
#include "schema/db/sample_row.h"
#include "schema/model/time.h"

namespace headroom {

// A row of _pack.
struct TickPack {
  int64_t first_tick = 0;
  int64_t last_tick = 0;
  int64_t packed_tick = 0;  // Later ticks still have their rows. Before the first, none is packed.
};
// The pack whose range has the tick, whether or not that tick is packed yet.
std::optional<TickPack> PackAround(Connection& db, int64_t tick);

// Whether the samples of `_tick AS t` are packed.
inline constexpr std::string_view kIsPackedSql =
    "coalesce(t.id <= (SELECT packed_tick FROM _pack WHERE first_tick <= t.id"
    " ORDER BY first_tick DESC LIMIT 1), 0)";

struct DamagedChunk {
  Subject subject = Subject::kContainer;
  int64_t id = 0;

  auto operator<=>(const DamagedChunk&) const = default;
};
using DamagedChunks = std::set<DamagedChunk>;
// From the first to the last tick that the chunk's pack has left.
Window TimesOf(Connection& db, const DamagedChunk& chunk);
// A sentence that says whose samples are lost, and of what time. `chunks` is not empty.
std::string DescribeDamage(Connection& db, const DamagedChunks& chunks);
// The same as a note to an answer.
std::string DescribeLeftOut(Connection& db, const DamagedChunks& chunks,
                            const std::filesystem::path& file);

// Reads some series tick by tick, from rows or from chunks. It keeps the packs of one time decoded,
// so give it ticks in order of time or of id, and drop it when the transaction ends.
class SampleReader {
 public:
  // `position` is the series' place among the wanted ones, or 0 if all are wanted.
  using Visitor = std::function<void(size_t position, SampleRow& row)>;

  // A chunk that cannot be decoded is passed over and added to `damaged`. With no `metrics` it
  // reads all, and with no `series_ids` all series. `series_ids` is in order.
  SampleReader(Connection& db, Subject subject, DamagedChunks& damaged,
               std::span<const Metric> metrics = {}, std::vector<int64_t> series_ids = {});

  // The visitor may not read samples of the same subject itself.
  void Read(int64_t tick, const Visitor& visit);
  int64_t Count(int64_t tick);
  [[nodiscard]] const std::vector<int64_t>& series_ids() const { return series_ids_; }

 private:
  struct Decoded {
    OpenPack pack;
    // The columns of its chunks.
    std::optional<size_t> version;
    std::optional<size_t> interval;
    std::vector<std::pair<size_t, const MetricInfo*>> metrics;
  };

  // Null if the tick's samples are rows.
  Decoded* PackOf(int64_t tick);

  Connection& db_;
  Subject subject_;
  DamagedChunks& damaged_;
  SampleDecoder decoder_;
  std::vector<int64_t> series_ids_;
  int64_t last_packed_tick_;
  PackCache<Decoded> packs_;
};

}  // namespace headroom
