#include "recorder/collect/batch_queue.h"

#include <algorithm>
#include <chrono>

namespace headroom {
namespace {

constexpr size_t kFewestTicks = 4;
constexpr size_t kMostCarried = 1000;

// The batch itself weighs about as much as three samples.
int64_t WeightOf(const Batch& batch) { return std::ssize(batch.containers) + 3; }

}  // namespace

void BatchQueue::Push(Batch batch) {
  const std::scoped_lock lock(mutex_);
  samples_ += WeightOf(batch);
  batches_.push_back(std::move(batch));
  while (samples_ > capacity_samples_ && batches_.size() > kFewestTicks) DropOldest();
  changed_.notify_all();
}

void BatchQueue::DropOldest() {
  Batch dropped = std::move(batches_.front());
  batches_.pop_front();
  samples_ -= WeightOf(dropped);
  const auto of_same_origin = std::ranges::find(batches_, dropped.origin, &Batch::origin);
  Batch& heir = of_same_origin == batches_.end() ? batches_.front() : *of_same_origin;
  if (heir.origin == dropped.origin) {
    heir.health.dropped_ticks += dropped.health.dropped_ticks + 1;
    heir.health.skipped_ticks += dropped.health.skipped_ticks;
  }
  dropped.events.resize(std::min(dropped.events.size(), kMostCarried));
  for (Event& event : dropped.events) event.unix_ms = event.unix_ms.value_or(dropped.time.unix_ms);
  heir.events.insert(heir.events.begin(), dropped.events.begin(), dropped.events.end());
  std::erase_if(dropped.containers, [](const Observation& each) { return !each.ending; });
  dropped.containers.resize(std::min(dropped.containers.size(), kMostCarried));
  for (Observation& ended : dropped.containers) ended.sample.reset();
  heir.containers.insert(heir.containers.begin(), dropped.containers.begin(),
                         dropped.containers.end());
  samples_ += std::ssize(dropped.containers);
  dropped.exit_reports.resize(std::min(dropped.exit_reports.size(), kMostCarried));
  heir.exit_reports.insert(heir.exit_reports.begin(), dropped.exit_reports.begin(),
                           dropped.exit_reports.end());
}

std::optional<Batch> BatchQueue::Pop(int64_t timeout_ms) {
  std::unique_lock lock(mutex_);
  changed_.wait_for(lock, std::chrono::milliseconds(timeout_ms),
                    [this] { return closed_ || !batches_.empty(); });
  if (batches_.empty()) return std::nullopt;
  Batch batch = std::move(batches_.front());
  batches_.pop_front();
  samples_ -= WeightOf(batch);
  return batch;
}

bool BatchQueue::AwaitClose(int64_t timeout_ms) {
  std::unique_lock lock(mutex_);
  return changed_.wait_for(lock, std::chrono::milliseconds(timeout_ms), [this] { return closed_; });
}

void BatchQueue::Close() {
  const std::scoped_lock lock(mutex_);
  closed_ = true;
  changed_.notify_all();
}

int64_t BatchQueue::depth() const {
  const std::scoped_lock lock(mutex_);
  return std::ssize(batches_);
}

}  // namespace headroom
