#include "queries/capacity/packing.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>

namespace headroom {

Packing Pack(const std::vector<Footprint>& containers, const MaybeAmounts& node) {
  // Ten requests of 0.1 cores must fit one core, whatever their sum rounds to.
  constexpr double kFull = 1 + 1e-9;
  const auto share_of = [&](const Footprint& size) {
    return std::max(RatioIfKnown(size.memory, node.memory).value_or(0),
                    RatioIfKnown(size.cpu, node.cpu).value_or(0));
  };
  const auto sum = [](const Footprint& a, const Footprint& b) {
    return Footprint{a.memory + b.memory, a.cpu + b.cpu};
  };
  std::vector<size_t> order(containers.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(),
                           [&](size_t index) { return share_of(containers[index]); });
  Packing packing;
  std::vector<Footprint> loads;
  for (const size_t index : order) {
    const Footprint& size = containers[index];
    if (share_of(size) > kFull) {
      packing.too_large.push_back(index);
      continue;
    }
    const auto room = std::ranges::find_if(
        loads, [&](const Footprint& load) { return share_of(sum(load, size)) <= kFull; });
    Footprint& load = room == loads.end() ? loads.emplace_back() : *room;
    load = sum(load, size);
    packing.total = sum(packing.total, size);
  }
  packing.nodes = std::ssize(loads);
  packing.fewest_nodes = std::llround(std::ceil(share_of(packing.total) / kFull));
  return packing;
}

}  // namespace headroom
