#include "recorder/sources/process_files.h"

#include <fmt/core.h>

#include "schema/model/quantity.h"
#include "schema/model/text.h"

namespace headroom {
namespace {

// The first number on the line that starts with `key`. These files part their words with tabs too.
Count NumberOnLine(const Directory& proc, int64_t pid, std::string_view file,
                   std::string_view key) {
  std::string_view lines = proc.Read(fmt::format("{}/{}", pid, file)).value_or("");
  while (!lines.empty()) {
    const std::string_view line = TakeUntil(lines, '\n');
    if (!line.starts_with(key)) continue;
    const std::string_view rest = Trim(line.substr(key.size()));
    return ParseCount(rest.substr(0, rest.find_first_of(" \t")));
  }
  return std::nullopt;
}

std::optional<double> BytesOfKib(Count kib) {
  kib = Plausible(kib);
  return kib ? std::optional(static_cast<double>(*kib) * kKiB) : std::nullopt;
}

}  // namespace

ProcessIo ReadProcessIo(const Directory& proc, int64_t pid) {
  ProcessIo io;
  PickCounts(proc.Read(fmt::format("{}/io", pid)),
             {{"read_bytes:", &io.read_bytes}, {"write_bytes:", &io.write_bytes}});
  return io;
}

std::optional<double> ReadPeakRssBytes(const Directory& proc, int64_t pid) {
  return BytesOfKib(NumberOnLine(proc, pid, "status", "VmHWM:"));
}

std::optional<double> ReadPssBytes(const Directory& proc, int64_t pid) {
  return BytesOfKib(NumberOnLine(proc, pid, "smaps_rollup", "Pss:"));
}

Count ReadRealUid(const Directory& proc, int64_t pid) {
  return NumberOnLine(proc, pid, "status", "Uid:");
}

}  // namespace headroom
