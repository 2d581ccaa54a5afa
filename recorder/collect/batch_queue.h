#pragma once

#include <condition_variable>
#include <cstdint>
#include <deque>
#include <mutex>
#include <optional>

#include "schema/model/batch.h"

namespace headroom {

// Ticks on their way to the writer, for any thread. Push never waits: when the queue is full the
// oldest tick's samples are dropped and counted, and its events and endings pass to a later one.
class BatchQueue {
 public:
  // It always has room for a few ticks, however large.
  explicit BatchQueue(int64_t capacity_samples) : capacity_samples_(capacity_samples) {}

  void Push(Batch batch);
  // Nothing after the timeout, or at once if the queue is closed and empty.
  std::optional<Batch> Pop(int64_t timeout_ms);
  // Waits out the timeout unless the queue is closed; returns whether it is.
  bool AwaitClose(int64_t timeout_ms);
  void Close();
  [[nodiscard]] int64_t depth() const;

 private:
  void DropOldest();

  const int64_t capacity_samples_;
  mutable std::mutex mutex_;  // Guards all below.
  std::condition_variable changed_;
  std::deque<Batch> batches_;
  int64_t samples_ = 0;
  bool closed_ = false;
};

}  // namespace headroom
