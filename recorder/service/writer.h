#pragma once

#include <atomic>
#include <cstdint>
#include <exception>
#include <filesystem>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

#include "recorder/collect/batch_queue.h"
#include "recorder/store/store.h"
#include "schema/model/resumption.h"

namespace headroom {

// The thread that empties the queue into the file, and does the file's upkeep between ticks. When
// storage fails it says so once and keeps trying, while the queue holds what it can. A corrupt file
// is set aside, and a new one begun.
class Writer {
 public:
  // The caller holds the WriterLock, and the queue outlives the writer. Throws if the file can
  // never be recorded into.
  Writer(std::filesystem::path file, const RetentionPolicy& policy, BatchQueue& queue);
  Writer(const Writer&) = delete;
  Writer& operator=(const Writer&) = delete;
  ~Writer();

  // As the file was when it was opened.
  [[nodiscard]] const Resumption& resumption() const { return resumption_; }
  void SetPolicy(const RetentionPolicy& policy);
  [[nodiscard]] bool has_given_up() const { return given_up_; }
  // Closes the queue and stores what is in it. Throws if some of that was lost.
  void Finish();

 private:
  void Run();
  void Pump();
  void Resume();
  void Open();
  void WriteHeld();
  // Returns whether the work succeeded.
  bool Try(void (Writer::*work)());
  void SetAside(const std::string& cause);
  void Maintain();
  void Drain();

  const std::filesystem::path file_;
  BatchQueue& queue_;
  Resumption resumption_;
  std::mutex policy_mutex_;
  RetentionPolicy policy_;  // Guarded by policy_mutex_.
  std::atomic<bool> given_up_ = false;

  // The rest belongs to the thread while it runs.
  std::unique_ptr<Store> store_;
  std::optional<Batch> held_;
  std::vector<Event> notices_;
  bool upkeep_is_due_ = true;
  int64_t errors_ = 0;
  std::string trouble_;  // Empty while all is well.
  bool upkeep_failed_ = false;
  std::exception_ptr failure_;
  std::thread thread_;
};

}  // namespace headroom
