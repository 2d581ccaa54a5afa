#include "recorder/naming/runtime.h"

#include <algorithm>
#include <array>

#include "recorder/naming/classify.h"
#include "recorder/naming/containerd.h"
#include "recorder/naming/docker.h"
#include "recorder/naming/kubernetes.h"
#include "recorder/naming/lxc.h"
#include "recorder/naming/nomad.h"
#include "recorder/naming/podman.h"
#include "recorder/naming/slurm.h"
#include "recorder/naming/systemd.h"
#include "recorder/naming/yarn.h"

namespace headroom {
namespace {

// The first that recognises a cgroup gets it, so the most specific come first.
constexpr std::array kRuntimes{
    &kKubernetesRuntime, &kPodmanRuntime, &kDockerRuntime, &kOciRuntime,        &kYarnRuntime,
    &kSlurmRuntime,      &kNomadRuntime,  &kLxcRuntime,    &kContainerdRuntime, &kSystemdRuntime,
};

}  // namespace

const Runtime& RuntimeNamed(std::string_view name) {
  static constexpr Runtime kNone;
  const auto* const row = std::ranges::find(kRuntimes, name, &Runtime::name);
  return row == kRuntimes.end() ? kNone : **row;
}

std::optional<Classification> Classify(std::string_view path) {
  for (const Runtime* runtime : kRuntimes) {
    if (std::optional<Classification> found = runtime->classify(path)) return found;
  }
  return std::nullopt;
}

std::optional<Classification> Classify(std::string_view path, const Directory& host_root) {
  std::optional<Classification> found = Classify(path);
  for (const Runtime* runtime : kRuntimes) {
    if (!found && runtime->classify_on_host != nullptr) {
      found = runtime->classify_on_host(path, host_root);
    }
  }
  return found;
}

}  // namespace headroom
