#include "recorder/sources/link_stack.h"

#include <algorithm>

#include "schema/model/devices.h"

namespace headroom {

bool LinkStack::IsCard(const std::string& name) const {
  // On Hyper-V a card's traffic is also counted by the synthetic card that is its master.
  return links_.Has(name + "/device") && !links_.Has(name + "/master/device");
}

bool LinkStack::LooksVirtual(const std::string& name) const {
  const auto is_lower_link = [](const std::string& entry) { return entry.starts_with("lower_"); };
  return MatchesAnyOf(kVirtualLinks, name) || std::ranges::any_of(links_.List(name), is_lower_link);
}

std::vector<DeviceBytes> LinkStack::LowestLayer(const std::vector<DeviceBytes>& interfaces) {
  if (!std::ranges::equal(interfaces, names_, {}, &DeviceBytes::device)) {
    names_.clear();
    counted_.clear();
    for (const DeviceBytes& interface : interfaces) names_.push_back(interface.device);
    const auto counted = std::inserter(counted_, counted_.end());
    std::ranges::copy_if(names_, counted, [&](const std::string& name) { return IsCard(name); });
    // A machine that is itself a container has no card, and a copy may have no sysfs.
    if (counted_.empty()) {
      std::ranges::copy_if(names_, counted,
                           [&](const std::string& name) { return !LooksVirtual(name); });
    }
  }
  std::vector<DeviceBytes> lowest;
  std::ranges::copy_if(interfaces, std::back_inserter(lowest), [&](const DeviceBytes& interface) {
    return counted_.contains(interface.device);
  });
  return lowest;
}

}  // namespace headroom
