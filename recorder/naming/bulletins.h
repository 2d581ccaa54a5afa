#pragma once

#include <memory>
#include <mutex>

#include "recorder/naming/pod_list.h"
#include "recorder/naming/yarn_views.h"

namespace headroom {

// A value that one thread replaces and others read. A new pointer means a new value.
template <typename Value>
class Bulletin {
 public:
  [[nodiscard]] std::shared_ptr<const Value> Get() const {
    const std::scoped_lock lock(mutex_);
    return value_;
  }
  void Set(Value value) {
    auto other = std::make_shared<const Value>(std::move(value));
    // The old value is freed after the lock is, so that a reader never waits for that.
    const std::scoped_lock lock(mutex_);
    value_.swap(other);
  }
  bool SetIfChanged(const Value& value) {
    if (*Get() == value) return false;
    Set(value);
    return true;
  }

 private:
  mutable std::mutex mutex_;
  std::shared_ptr<const Value> value_ = std::make_shared<const Value>();
};

// What the threads that follow the slow sources have for the look-ups.
struct Bulletins {
  Bulletin<PodList> pods;
  Bulletin<NodeManagerView> node_manager;
  Bulletin<ResourceManagerView> resource_manager;
};

}  // namespace headroom
