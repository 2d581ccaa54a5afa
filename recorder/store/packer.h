#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "schema/db/packs.h"

namespace headroom {

// Packs old samples in short steps, each a transaction. For one hour of 100 containers:
//
//   1. It writes the row of the pack, which fixes its 720 ticks.
//   2. It writes the chunks, a few containers at a time. Readers still take the rows.
//   3. It removes the rows, a few ticks at a time. The same commit moves `packed_tick`, which
//      sends the readers of those ticks to the chunks.
//
// A crash at any point leaves each sample readable exactly once, and the next start goes on.
// Drop the packer when a step fails.
class Packer {
 public:
  // The ticks that are old enough: those that meet both bounds.
  struct Due {
    int64_t up_to_ms = 0;
    int64_t before_tick = 0;
  };

  explicit Packer(Connection& db);

  // A step of the pack that is under way; false if there is none.
  bool Continue();

  struct Tick {
    int64_t id = 0;
    int64_t unix_ms = 0;
    int64_t interval_ms = 0;
  };
  // The first written that is due and in no pack.
  std::optional<Tick> NextTick(const Due& due);
  // Begins a pack at that tick, which must be rolled up. Its chunks will fit in `room_bytes`.
  void Begin(const Tick& first, const Due& due, int64_t room_bytes);

  // The time that a full pack covers.
  static int64_t PackSpanMs(int64_t interval_ms);

 private:
  int64_t WriteChunks(const TickPack& pack, Subject subject);
  void RemoveRows(const TickPack& pack);

  Connection& db_;
  int64_t passed_tick_;  // No tick up to this one is left to pack.
  // For the pack that is under way, by subject: the first series that has no chunk yet.
  std::array<int64_t, kSubjects.size()> next_series_{};
};

// Turns all packed samples back into rows, within the caller's transaction. Throws Error if a chunk
// is damaged, since its rollups would be rebuilt without it.
void UnpackAll(Connection& db);

}  // namespace headroom
