#pragma once

#include <functional>
#include <memory>
#include <string_view>

#include "recorder/naming/kubelet_view.h"
#include "recorder/naming/worker.h"
#include "recorder/os/directory.h"

namespace headroom {

struct Snapshots;

// The kubelet's checkpoint, allocated_pods_state. Nothing if it is malformed.
std::optional<KubeletPods> ParseAllocatedPods(std::string_view text);

// Follows the kubelet's files and cgroups. With any list of pods, they tell what each container
// asked for, what is held for each pod, and what the node has to give.
Worker::Step FollowKubelet(const Directory& host_root, std::shared_ptr<Snapshots> snapshots,
                           std::function<void()> wake);

}  // namespace headroom
