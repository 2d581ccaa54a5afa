#include "recorder/service/writer.h"

#include <fmt/core.h>

#include "recorder/os/clock.h"
#include "recorder/os/log.h"
#include "recorder/os/writer_lock.h"
#include "recorder/store/resumption.h"
#include "schema/model/text.h"

namespace headroom {
namespace {

namespace fs = std::filesystem;

constexpr int64_t kRetryMs = 250;
constexpr int kTriesAtStop = 8;

// Keeps the tick's events and endings. Returns whether it had any sample.
bool DropSamples(Batch& batch) {
  bool had_any = std::exchange(batch.node_sample, std::nullopt).has_value();
  for (Observation& each : batch.containers)
    had_any |= std::exchange(each.sample, std::nullopt).has_value();
  return had_any;
}

}  // namespace

Writer::Writer(fs::path file, const RetentionPolicy& policy, BatchQueue& queue)
    : file_(std::move(file)), queue_(queue), policy_(policy) {
  Try(&Writer::Resume);
  thread_ = std::thread([this] { Run(); });
}

Writer::~Writer() {
  queue_.Close();
  if (thread_.joinable()) thread_.join();
}

void Writer::SetPolicy(const RetentionPolicy& policy) {
  const std::scoped_lock lock(policy_mutex_);
  policy_ = policy;
}

void Writer::Finish() {
  queue_.Close();
  thread_.join();
  if (failure_) std::rethrow_exception(failure_);
}

void Writer::Run() {
  try {
    while (!queue_.AwaitClose(0)) Pump();
    Drain();
  } catch (...) {
    failure_ = std::current_exception();
    given_up_ = true;
  }
}

// Ticks and steps of upkeep take turns, so that neither can starve the other.
void Writer::Pump() {
  if (!held_) held_ = queue_.Pop(upkeep_is_due_ ? 0 : kHourMs);
  const bool written = !held_ || Try(&Writer::WriteHeld);
  if (upkeep_is_due_ && store_) {
    upkeep_failed_ = !Try(&Writer::Maintain);
    if (upkeep_failed_) upkeep_is_due_ = false;
  } else {
    upkeep_is_due_ = false;
  }
  if (!written) queue_.AwaitClose(kRetryMs);
}

void Writer::Drain() {
  for (int failures = 0; held_ || (held_ = queue_.Pop(0));) {
    if (Try(&Writer::WriteHeld)) continue;
    if (++failures == kTriesAtStop) {
      throw Error(fmt::format("the last {} ticks could not be written to {}: {}",
                              queue_.depth() + 1, file_.string(), trouble_));
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(kRetryMs));
  }
  try {
    if (store_) store_->RollUpAll();
  } catch (const StorageError& failure) {
    Log(fmt::format("the last samples are stored but not rolled up yet: {}", failure.what()));
  }
  store_.reset();
}

void Writer::Resume() {
  Open();
  RefuseImported(store_->db(), file_);
  resumption_ = ReadResumption(store_->db());
}

void Writer::Open() {
  if (store_ && store_->CheckpointIfMoved()) {
    Log(fmt::format("{} was moved or removed: recording goes on in a new file", file_.string()));
    store_.reset();
  }
  if (!store_) store_ = std::make_unique<Store>(file_);
  const std::scoped_lock lock(policy_mutex_);
  if (store_->policy() != policy_) store_->SetPolicy(policy_);
}

void Writer::WriteHeld() {
  if (!held_) return;
  Batch& batch = *held_;
  Open();
  batch.events.insert(batch.events.end(), notices_.begin(), notices_.end());
  notices_.clear();
  const FileSizes sizes = SizesOf(file_);
  batch.health.queue_depth = queue_.depth();
  batch.health.errors = errors_;
  batch.health.file_bytes = sizes.file_bytes;
  batch.health.wal_bytes = sizes.wal_bytes;
  store_->Write(batch);
  held_.reset();
  upkeep_is_due_ = true;
  if (trouble_.empty() || upkeep_failed_) return;
  Log(fmt::format("writing {} again", file_.string()));
  trouble_.clear();
}

void Writer::Maintain() { upkeep_is_due_ = store_->Maintain(); }

bool Writer::Try(void (Writer::*work)()) {
  try {
    (this->*work)();
    return true;
  } catch (const NotADatabase& failure) {
    SetAside(failure.what());
  } catch (const StorageError& failure) {
    ++errors_;
    if (failure.cause() == StorageError::Cause::kCorrupt) {
      SetAside(failure.what());
    } else if (failure.cause() == StorageError::Cause::kRejected && held_) {
      // Trying this tick again as it is would hold up all later ones for good.
      LogOnce(fmt::format("a tick could not be stored, and is dropped: {}", failure.what()));
      if (!DropSamples(*held_)) held_.reset();
    } else if (failure.cause() == StorageError::Cause::kReadOnly && !held_ && !store_) {
      throw Error(fmt::format("cannot write {} ({}): check its permissions and those of its folder",
                              file_.string(), failure.what()));
    } else if (std::exchange(trouble_, failure.what()).empty()) {
      Log(fmt::format("cannot write {}: {}; sampling goes on, and writing resumes by itself",
                      file_.string(), trouble_));
      notices_.push_back({"storage_error", "", {{"error", trouble_}}});
    }
  }
  return false;
}

void Writer::SetAside(const std::string& cause) {
  store_.reset();
  const std::string real = fs::weakly_canonical(file_).string();
  const std::string stamp = ReplaceAll(FormatUtc(SystemClock().Now().unix_ms), ":", "");
  std::string kept = fmt::format("{}.corrupt-{}", real, stamp);
  while (fs::exists(kept)) kept += '+';
  // The database goes last: a new one must never meet the old one's WAL.
  for (const std::string suffix : {"-wal", "-shm", "-journal", ""}) {
    if (fs::exists(real + suffix)) fs::rename(real + suffix, kept + suffix);
  }
  Log(fmt::format(
      "ERROR: {} is corrupt ({}). It is kept as {}, and recording goes on in a new file",
      file_.string(), cause, kept));
  notices_.push_back({"corrupt_file", "", {{"error", cause}, {"kept_as", kept}}});
}

}  // namespace headroom
