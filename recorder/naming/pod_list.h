#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "recorder/naming/metadata_file.h"
#include "recorder/naming/pod.h"

namespace headroom {

inline constexpr int64_t kLargestPodListBytes = 256 * kMiB;

struct VersionedPods {
  PodList pods;
  std::string resource_version;  // Where a watch takes over from the list.
};

// The output of `kubectl get pods -o json`, or the API server's own. Throws Error.
VersionedPods ParsePodList(std::string_view text);

// The file of --kubernetes-pods.
class PodListFile {
 public:
  explicit PodListFile(std::filesystem::path path) : path_(std::move(path)) {}

  // Nothing if it has not changed or is unusable. Each kind of trouble is logged once.
  std::optional<PodList> ReadIfChanged();

 private:
  std::filesystem::path path_;
  ChangeDetector detector_;
};

}  // namespace headroom
