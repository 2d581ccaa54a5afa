#pragma once

#include <cstdint>
#include <map>
#include <string_view>

namespace headroom {

struct PackExtent {
  int64_t first_tick = 0;
  int64_t packed_tick = 0;
  int64_t first_ms = 0;
  int64_t last_ms = 0;
};

// Takes a tick's id. If that tick is packed, it gives its PackExtent, and then the pack's columns
// of containers and of nodes.
inline constexpr std::string_view kPackOfTickSql =
    "SELECT first_tick, packed_tick, min(unix_ms), max(unix_ms), container_columns, node_columns"
    " FROM (SELECT * FROM _pack WHERE first_tick <= ?1 ORDER BY first_tick DESC LIMIT 1)"
    " CROSS JOIN _tick ON id BETWEEN first_tick AND packed_tick WHERE packed_tick >= ?1"
    " GROUP BY first_tick";

// What a reader has decoded of the packs around one time. In a merged file each node has packs of
// its own, and a reader that goes by time turns from one to the next at every tick.
template <typename Decoded>
class PackCache {
 public:
  // Null unless the tick is packed, and its pack is here.
  Decoded* Find(int64_t tick) {
    const auto found = by_packed_tick_.lower_bound(tick);
    return found == by_packed_tick_.end() || tick < found->second.extent.first_tick
               ? nullptr
               : &found->second.decoded;
  }

  // Drops the packs that have no time in common with this one.
  Decoded& Add(const PackExtent& extent, Decoded decoded) {
    std::erase_if(by_packed_tick_, [&](const auto& entry) {
      const PackExtent& held = entry.second.extent;
      return held.last_ms < extent.first_ms || held.first_ms > extent.last_ms;
    });
    return by_packed_tick_.insert_or_assign(extent.packed_tick, Entry{extent, std::move(decoded)})
        .first->second.decoded;
  }

 private:
  struct Entry {
    PackExtent extent;
    Decoded decoded;
  };
  std::map<int64_t, Entry> by_packed_tick_;
};

}  // namespace headroom
