#include "recorder/sources/node_reader.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>

#include "recorder/sources/process_stat.h"
#include "schema/model/quantity.h"
#include "schema/model/text.h"

namespace headroom {
namespace {

Count TicksToUs(std::initializer_list<Count> parts) {
  int64_t ticks = 0;
  for (const Count part : parts) {
    const Count plausible = Plausible(part);
    if (!plausible) return std::nullopt;
    ticks += *plausible;
  }
  return ticks * kClockTickMs * 1000;
}

void ParseProcStat(FileText text, NodeReading& reading) {
  int64_t cpus = 0;
  for (std::string_view lines = text.value_or(""); lines.starts_with("cpu");) {
    std::string_view line = TakeUntil(lines, '\n');
    if (TakeWord(line) != "cpu") {
      ++cpus;
      continue;
    }
    std::array<Count, 8> ticks;
    for (Count& count : ticks) count = ParseCount(TakeWord(line));
    const auto& [user, nice, system, idle, iowait, irq, softirq, steal] = ticks;
    // Guest time is already within user time.
    reading.busy_us = TicksToUs({user, nice, system, irq.value_or(0), softirq.value_or(0)});
    reading.system_us = TicksToUs({system, irq.value_or(0), softirq.value_or(0)});
    reading.steal_us = TicksToUs({steal});
  }
  if (!reading.cpus && cpus > 0) reading.cpus = cpus;
}

Count UsedBytes(Count total_kib, Count free_kib) {
  if (!total_kib || !free_kib) return std::nullopt;
  return std::max<int64_t>(0, *total_kib - *free_kib) * kKiB;
}

}  // namespace

NodeMemory ParseMemInfo(FileText text) {
  const auto pick = [&](std::string_view key) { return Plausible(PickCount(text, key)); };
  Count total_kib = pick("MemTotal:");
  if (total_kib) {
    const double huge_kib = static_cast<double>(pick("HugePages_Total:").value_or(0)) *
                            static_cast<double>(pick("Hugepagesize:").value_or(0));
    const auto sound_kib = static_cast<double>(*total_kib - pick("HardwareCorrupted:").value_or(0));
    total_kib = static_cast<int64_t>(std::max(0.0, sound_kib - huge_kib));
  }
  Count available_kib = pick("MemAvailable:");
  if (const Count free_kib = pick("MemFree:"); !available_kib && free_kib) {
    // Kernels before 3.14 make no estimate; this is YARN's.
    available_kib = *free_kib + pick("Inactive(file):").value_or(pick("Inactive:").value_or(0));
  }
  return {UsedBytes(total_kib, 0), UsedBytes(total_kib, available_kib),
          UsedBytes(pick("SwapTotal:"), pick("SwapFree:"))};
}

NodeReading NodeReader::Read() {
  NodeReading reading;
  reading.cpus = CountCpus(root_.Read("sys/devices/system/cpu/online"));
  ParseProcStat(root_.Read("proc/stat"), reading);
  reading.memory = ParseMemInfo(root_.Read("proc/meminfo"));
  reading.cpu_stall_us = ParseStallUs(root_.Read("proc/pressure/cpu"));
  reading.memory_stall_us = ParseStallUs(root_.Read("proc/pressure/memory"));
  reading.io_stall_us = ParseStallUs(root_.Read("proc/pressure/io"));
  reading.oom_kills = PickCount(root_.Read("proc/vmstat"), "oom_kill");
  reading.disks = disks_.Update(ParseDiskStats(root_.Read("proc/diskstats")));
  // proc/net shows the reader's own namespace, which in a container is not the host's.
  reading.links = ParseNetDev(root_.Read("proc/1/net/dev"));
  if (!reading.links) reading.links = ParseNetDev(root_.Read("proc/net/dev"));
  if (reading.links) reading.network = links_.LowestLayer(*reading.links);
  return reading;
}

std::string ReadBootId(const Directory& host_root) {
  return std::string(Trim(host_root.Read("proc/sys/kernel/random/boot_id").value_or("")));
}

std::string ReadHostName(const Directory& host_root) {
  if (host_root.path() != "/") {
    // The kernel's answer is that of the reader's container, even through the host's /proc.
    for (const std::string_view file : {"etc/hostname", "proc/sys/kernel/hostname"}) {
      const std::string_view name = Trim(host_root.Read(file).value_or(""));
      if (!name.empty()) return std::string(name);
    }
  }
  std::array<char, HOST_NAME_MAX + 1> name{};
  gethostname(name.data(), HOST_NAME_MAX);
  return name.data();
}

}  // namespace headroom
