#pragma once

#include <cstdint>
#include <optional>

#include "recorder/os/directory.h"
#include "recorder/sources/parse.h"

namespace headroom {

// The files of /proc/PID beside stat. Only a process's owner and root may read io and smaps_rollup.

// Block I/O, with that of the children that it has waited for.
struct ProcessIo {
  Count read_bytes;
  Count write_bytes;
};
ProcessIo ReadProcessIo(const Directory& proc, int64_t pid);

std::optional<double> ReadPeakRssBytes(const Directory& proc, int64_t pid);
// This locks the process's address space, for seconds if that is huge. The daemon never calls it.
std::optional<double> ReadPssBytes(const Directory& proc, int64_t pid);
Count ReadRealUid(const Directory& proc, int64_t pid);

}  // namespace headroom
