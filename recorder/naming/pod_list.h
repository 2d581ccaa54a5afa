#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "recorder/naming/metadata_file.h"
#include "schema/model/limits.h"

namespace headroom {

// What the API server knows of a pod and its node does not.
struct Pod {
  struct Spec {
    std::string image;
    Requests requests;
  };
  struct Run {
    std::string container;
    std::optional<int64_t> exit_code;
    bool oom_killed = false;
  };

  std::string name_space;
  std::string name;
  std::string owner;
  Labels labels;
  std::map<std::string, Spec> specs;  // By container name.
  std::map<std::string, Run> runs;    // By container id.
};

// By the uid in a pod's cgroup.
using PodList = std::map<std::string, Pod, std::less<>>;

// The output of `kubectl get pods -o json`. Throws Error.
PodList ParsePodList(std::string_view text);
// 500m, 1.5, 128Mi, 1G or 1e9. Unlike on our command line, G is a power of ten.
std::optional<double> ParseKubernetesQuantity(std::string_view text);
// The Deployment, StatefulSet, DaemonSet, Job or static pod that a pod's name suggests.
std::string GuessPodOwner(std::string_view pod, std::string_view node);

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
