#include "recorder/sources/traffic.h"

#include <fmt/core.h>

#include "schema/model/text.h"

namespace headroom {
namespace {

bool IsDeviceNumber(std::string_view word) {
  const Count major = ParseCount(TakeUntil(word, ':'));
  return major && ParseCount(word);
}

Count CountAfter(std::string_view& line, int words_to_skip) {
  for (; words_to_skip > 0; --words_to_skip) TakeWord(line);
  return ParseCount(TakeWord(line));
}

// /proc/diskstats counts in 512 bytes, whatever the disk's own sector size.
Count SectorsToBytes(Count sectors) {
  constexpr int64_t kSectorBytes = 512;
  constexpr auto kMostSectors = static_cast<int64_t>(kImpossiblyLarge / kSectorBytes);
  return sectors && *sectors < kMostSectors ? Count(*sectors * kSectorBytes) : std::nullopt;
}

}  // namespace

Traffic ParseIoStat(FileText text) {
  if (!text) return std::nullopt;
  std::vector<DeviceBytes> disks;
  for (std::string_view lines = *text; !lines.empty();) {
    std::string_view line = TakeUntil(lines, '\n');
    DeviceBytes disk;
    for (std::string_view word = TakeWord(line); !word.empty(); word = TakeWord(line)) {
      // Some kernels put a device that has no figures on the line of the next.
      if (IsDeviceNumber(word)) disk.device = word;
      const std::string_view key = TakeUntil(word, '=');
      if (key == "rbytes") disk.in_bytes = ParseCount(word);
      if (key == "wbytes") disk.out_bytes = ParseCount(word);
    }
    if (!disk.device.empty() && (disk.in_bytes || disk.out_bytes)) disks.push_back(disk);
  }
  return disks;
}

Traffic ParseBlkioBytes(FileText text) {
  if (!text) return std::nullopt;
  std::vector<DeviceBytes> disks;
  for (std::string_view lines = *text; !lines.empty();) {
    std::string_view line = TakeUntil(lines, '\n');
    const std::string_view device = TakeWord(line);
    const std::string_view operation = TakeWord(line);
    if ((operation != "Read" && operation != "Write") || !IsDeviceNumber(device)) continue;
    if (disks.empty() || disks.back().device != device) disks.push_back({std::string(device)});
    (operation == "Read" ? disks.back().in_bytes : disks.back().out_bytes) = ParseCount(line);
  }
  return disks;
}

Traffic ParseNetDev(FileText text) {
  if (!text || text->empty()) return std::nullopt;
  std::vector<DeviceBytes> interfaces;
  for (std::string_view lines = *text; !lines.empty();) {
    std::string_view line = TakeUntil(lines, '\n');
    const size_t colon = line.rfind(':');
    if (colon == std::string_view::npos) continue;
    DeviceBytes interface{std::string(Trim(line.substr(0, colon)))};
    line.remove_prefix(colon + 1);
    interface.in_bytes = CountAfter(line, 0);
    interface.out_bytes = CountAfter(line, 7);
    if (interface.device != "lo") interfaces.push_back(interface);
  }
  return interfaces;
}

std::vector<DiskStat> ParseDiskStats(FileText text) {
  std::vector<DiskStat> disks;
  for (std::string_view lines = text.value_or(""); !lines.empty();) {
    std::string_view line = TakeUntil(lines, '\n');
    const Count major = CountAfter(line, 0);
    const Count minor = CountAfter(line, 0);
    const std::string name(TakeWord(line));
    const Count read_bytes = SectorsToBytes(CountAfter(line, 2));
    const Count written_bytes = SectorsToBytes(CountAfter(line, 3));
    if (major && minor && !name.empty()) {
      disks.push_back({name, {fmt::format("{}:{}", *major, *minor), read_bytes, written_bytes}});
    }
  }
  return disks;
}

}  // namespace headroom
