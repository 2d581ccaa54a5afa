#pragma once

#include <cstdint>

namespace headroom {

// While it lives, every connection that this process opens can be made to fail its writes.
class FaultyVfs {
 public:
  FaultyVfs();
  FaultyVfs(const FaultyVfs&) = delete;
  FaultyVfs& operator=(const FaultyVfs&) = delete;
  ~FaultyVfs();

  // Lets this many writes, syncs and truncations through, and fails all later ones with `code`.
  static void FailAfter(int64_t operations, int code);
  // Ends the fault, and returns whether any operation met it.
  static bool Heal();
};

}  // namespace headroom
