#pragma once

#include <functional>
#include <memory>

#include "recorder/naming/options.h"
#include "recorder/naming/worker.h"

namespace headroom {

struct Snapshots;

// Lists and watches this node's pods, and reads the node. It makes no other request.
Worker::Step FollowKubernetesApi(KubernetesApiOptions options, std::shared_ptr<Snapshots> snapshots,
                                 std::function<void()> wake);

}  // namespace headroom
