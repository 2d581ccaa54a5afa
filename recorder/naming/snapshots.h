#pragma once

#include <algorithm>
#include <deque>
#include <memory>
#include <mutex>
#include <vector>

#include "recorder/naming/description.h"
#include "recorder/naming/kubelet_view.h"
#include "recorder/naming/pod.h"
#include "recorder/naming/slurm_job.h"
#include "recorder/naming/yarn_views.h"

namespace headroom {

// A value that one thread replaces and others read. A new pointer means a new value.
template <typename Value>
class Snapshot {
 public:
  [[nodiscard]] std::shared_ptr<const Value> Get() const {
    const std::scoped_lock lock(mutex_);
    return value_;
  }
  // How often it has been set.
  [[nodiscard]] int64_t version() const {
    const std::scoped_lock lock(mutex_);
    return version_;
  }
  void Set(Value value) {
    auto other = std::make_shared<const Value>(std::move(value));
    // The old value is freed after the lock is, so that a reader never waits for that.
    const std::scoped_lock lock(mutex_);
    value_.swap(other);
    ++version_;
  }
  bool SetIfChanged(const Value& value) {
    if (*Get() == value) return false;
    Set(value);
    return true;
  }

 private:
  mutable std::mutex mutex_;
  std::shared_ptr<const Value> value_ = std::make_shared<const Value>();
  int64_t version_ = 0;
};

// Values that any thread posts, and one takes.
template <typename Value>
class Mailbox {
 public:
  void Post(Value value) {
    const std::scoped_lock lock(mutex_);
    values_.push_back(std::move(value));
  }
  // The oldest, up to `most`.
  std::vector<Value> Take(size_t most) {
    const std::scoped_lock lock(mutex_);
    const auto end = values_.begin() + static_cast<ptrdiff_t>(std::min(most, values_.size()));
    std::vector<Value> taken(std::move_iterator(values_.begin()), std::move_iterator(end));
    values_.erase(values_.begin(), end);
    return taken;
  }

 private:
  std::mutex mutex_;
  std::deque<Value> values_;
};

// What the threads that follow the slow sources have for the look-ups.
struct Snapshots {
  Snapshot<std::string> node_name;  // Set once, before any thread starts.
  Snapshot<PodList> pods;
  Snapshot<KubernetesApiView> kubernetes_api;
  Snapshot<KubeletPods> kubelet;
  Snapshot<NodeManagerView> node_manager;
  Snapshot<ResourceManagerView> resource_manager;
  Snapshot<SlurmJobs> slurm_jobs;
  // From the look-ups, for the thread that follows --slurm-jobs.
  Snapshot<SlurmNode> slurm_node;
  // For the collector.
  Snapshot<std::vector<Reservation>> reservations;
  Snapshot<NodeGrant> allocatable;
  Mailbox<FinishedRun> finished_runs;
};

}  // namespace headroom
