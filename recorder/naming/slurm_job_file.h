#pragma once

#include <filesystem>
#include <functional>
#include <memory>

#include "recorder/naming/snapshots.h"
#include "recorder/naming/worker.h"

namespace headroom {

// The step of the thread that follows --slurm-jobs. It calls `wake` when it has changed a snapshot.
Worker::Step FollowSlurmJobs(const std::filesystem::path& path,
                             std::shared_ptr<Snapshots> snapshots, std::function<void()> wake);

}  // namespace headroom
