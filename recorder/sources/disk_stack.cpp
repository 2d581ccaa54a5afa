#include "recorder/sources/disk_stack.h"

#include <algorithm>
#include <cctype>

#include "schema/model/text.h"

namespace headroom {
namespace {

constexpr int kDeepestStack = 8;

bool StartsWithAny(std::string_view name, std::initializer_list<std::string_view> prefixes) {
  return std::ranges::any_of(prefixes, [&](auto prefix) { return name.starts_with(prefix); });
}

// nvme0c1n1 is one path to the disk nvme0n1. Empty for any other name.
std::string NvmeHeadOf(const std::string& name) {
  if (!MatchesGlob("nvme[0-9]*c[0-9]*n[0-9]*", name)) return "";
  return name.substr(0, name.find('c')) + name.substr(name.rfind('n'));
}

}  // namespace

Traffic DiskStack::Update(const std::vector<DiskStat>& disks) {
  if (disks.empty()) return std::nullopt;
  std::map<std::string, std::string> name_of;
  for (const DiskStat& disk : disks) name_of[disk.bytes.device] = disk.name;
  if (name_of != name_of_) {
    name_of_ = std::move(name_of);
    number_of_.clear();
    for (const auto& [number, name] : name_of_) number_of_[name] = number;
    placements_.clear();
  }
  std::vector<DeviceBytes> real;
  for (const DiskStat& disk : disks) {
    if (StartsWithAny(disk.name, {"loop", "ram", "zram"})) continue;
    const Placement& placement = PlacementOf(disk.bytes.device);
    if (!placement.is_partition && !placement.is_stacked) real.push_back(disk.bytes);
  }
  return real;
}

void DiskStack::KeepLowestLayer(std::vector<DeviceBytes>& devices) {
  if (devices.size() < 2) return;
  const std::vector<DeviceBytes> listed = devices;
  std::erase_if(devices, [&](const DeviceBytes& upper) {
    const Placement& placement = PlacementOf(upper.device);
    return std::ranges::any_of(listed, [&](const DeviceBytes& lower) {
      return placement.beneath_is_known ? placement.beneath.contains(lower.device)
                                        : !PlacementOf(lower.device).is_stacked;
    });
  });
}

// sda1 belongs to sda, and nvme0n1p1 to nvme0n1; but nvme0n11 is no part of nvme0n1.
std::string DiskStack::WholeDiskOf(const std::string& name) const {
  std::string stem = name.substr(0, name.find_last_not_of("0123456789") + 1);
  if (stem.size() > 2 && stem.back() == 'p' && std::isdigit(stem[stem.size() - 2]) != 0) {
    stem.pop_back();
  }
  return number_of_.contains(stem) ? stem : name;
}

void DiskStack::AddBeneath(const std::string& folder, int depth,
                           std::set<std::string>& beneath) const {
  if (depth == kDeepestStack) return;
  for (const std::string& slave : sys_.List(folder + "/slaves")) {
    const std::string slave_folder = std::filesystem::path(folder) / "slaves" / slave;
    if (const FileText number = sys_.Read(slave_folder + "/dev")) beneath.emplace(Trim(*number));
    const std::string whole = WholeDiskOf(slave);
    beneath.insert(number_of_.contains(whole) ? number_of_.at(whole) : whole);
    AddBeneath(sys_.Has("block/" + whole) ? "block/" + whole : slave_folder, depth + 1, beneath);
  }
}

const DiskStack::Placement& DiskStack::PlacementOf(const std::string& device) {
  const auto [entry, is_new] = placements_.try_emplace(device);
  Placement& placement = entry->second;
  if (!is_new) return placement;
  const std::string name = name_of_.contains(device) ? name_of_.at(device) : device;
  placement.is_partition = WholeDiskOf(name) != name;
  AddBeneath("dev/block/" + device, 0, placement.beneath);
  if (placement.beneath.empty()) AddBeneath("block/" + name, 0, placement.beneath);
  for (const auto& [path_name, number] : number_of_) {
    if (NvmeHeadOf(path_name) == name) placement.beneath.insert(number);
  }
  placement.beneath_is_known =
      !placement.beneath.empty() || !StartsWithAny(name, {"dm-", "md", "bcache", "drbd", "zd"});
  placement.is_stacked = !placement.beneath.empty() || !placement.beneath_is_known;
  return placement;
}

}  // namespace headroom
