#pragma once

#include <string_view>

#include "recorder/os/kept_file.h"
#include "recorder/sources/cgroup_mounts.h"
#include "recorder/sources/parse.h"

namespace headroom {

// A cgroup's file at each tick. A copy's files are opened anew, since they may be replaced.
inline FileText ReadCgroupFile(KeptFile& file, const CgroupPlace& place, std::string_view name,
                               DescriptorBudget& budget,
                               KeptFile::Rank rank = KeptFile::Rank::kSecond) {
  if (place.hierarchy == nullptr) return std::nullopt;
  return file.Read(place.hierarchy->root, place.folder, name,
                   place.hierarchy->is_kernel ? &budget : nullptr, rank);
}

}  // namespace headroom
