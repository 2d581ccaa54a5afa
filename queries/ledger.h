#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "queries/read/plan.h"
#include "queries/read/selection.h"

namespace headroom {

// What some containers hold at one instant.
struct Holding {
  double memory_bytes = 0;
  double vcores = 0;
  int64_t containers = 0;

  void operator+=(const Holding& more) {
    memory_bytes += more.memory_bytes;
    vcores += more.vcores;
    containers += more.containers;
  }
};

// What they held and used over a window.
struct Charge {
  double allocated_core_hours = 0;
  double allocated_vcore_hours = 0;  // Differs only where YARN's vcore is not a core.
  double allocated_gib_hours = 0;
  std::optional<double> used_core_hours;
  std::optional<double> used_gib_hours;
  // Allocated and known not to be used. One run never offsets another.
  std::optional<double> wasted_core_hours;
  std::optional<double> wasted_gib_hours;
};

struct LedgerLine {
  std::string key;        // Empty for the total, and for the unlabelled.
  bool subtotal = false;  // A parent queue, which includes its children's lines.
  bool known = true;      // False when no node that it is about was sampled at the instant.
  Holding allocated;
  Holding opportunistic;
  // Only for the total, a node or a partition. They may be negative.
  std::optional<double> available_memory_bytes;
  std::optional<double> available_vcores;
  Charge charge;
};

struct LedgerNode {
  std::string node;
  bool sampled = false;  // At the instant. Otherwise its containers and capacity are left out.
  double coverage = 0;   // Of the window.
  Capacity capacity;
  Holding allocated;  // To all of its containers, whatever the filters.
};

struct Ledger {
  Plan plan;  // The instant is its window's end. Without a length, there are no charges.
  std::string by;
  LedgerLine total;
  std::vector<LedgerLine> groups;  // By key, the unlabelled last.
  std::vector<LedgerNode> nodes;
};

// All of it is derived from the limits of the containers that were alive, and from what
// was reserved for their pods; no counter is kept.
Ledger QueryLedger(Fleet& fleet, const Window& window, const Selection& selection,
                   const std::string& by);

}  // namespace headroom
