#include "recorder/store/store.h"

#include <fmt/core.h>
#include <sqlite3.h>

#include <algorithm>

#include "schema/db/file_state.h"

namespace headroom {
namespace {

constexpr int64_t kPageBytes = 4096;
constexpr int64_t kLargestFreeFloorBytes = 64 * kMiB;

// Where the file system does not tell, there is taken to be plenty.
int64_t FreeBytes(const std::filesystem::path& file) {
  std::error_code unknown;
  return static_cast<int64_t>(
      std::min<uintmax_t>(std::filesystem::space(file, unknown).available, kForever));
}

}  // namespace

Store::Store(std::filesystem::path file) : file_(std::move(file)), db_(OpenForWriting(file_)) {
  // The caller retries, and must stay free to stop. Writes go to the end, so a small cache will do.
  db_.RunScript("PRAGMA busy_timeout = 250; PRAGMA cache_size = -512");
  SetPolicy(ReadPolicy(db_));
}

Store::~Store() = default;

void Store::SetPolicy(const RetentionPolicy& policy) {
  const int64_t wal_bytes = std::min(4 * kMiB, policy.WalAllowanceBytes() / 4);
  db_.RunScript(fmt::format("PRAGMA wal_autocheckpoint = {}; PRAGMA journal_size_limit = {}",
                            wal_bytes / kPageBytes, wal_bytes + (wal_bytes / 4)));
  policy_ = policy;
}

template <typename Work>
auto Store::Attempt(const Work& work) {
  RequireRoom();
  std::unique_ptr<Working> working =
      working_ ? std::move(working_) : std::make_unique<Working>(db_);
  const auto result = work(*working);
  working_ = std::move(working);
  return result;
}

void Store::Write(const Batch& batch) {
  RequireFreeSpace();
  Attempt([&](Working& working) {
    Transaction transaction(db_);
    if (!working.saved_policy) RefuseImported(db_, file_);
    if (batch.origin == Origin::kRecorder && working.saved_policy != policy_) {
      WritePolicy(db_, policy_);
    }
    working.saved_policy = policy_;
    working.ticks.Append(batch, working.roller.sealed_tick());
    transaction.Commit();
    return true;
  });
}

bool Store::Maintain() {
  return Attempt(
      [&](Working& working) { return working.retention.Step(policy_, false, FreeBytes(file_)); });
}

void Store::RollUpAll() {
  while (Attempt([](Working& working) { return working.roller.Step(kForever); })) {
  }
}

void Store::Prune() {
  while (Attempt(
      [&](Working& working) { return working.retention.Step(policy_, true, FreeBytes(file_)); })) {
    // On a full disk there is room for one step's WAL only.
    if (FreeBytes(file_) < kLargestFreeFloorBytes) TruncateWal();
  }
  TruncateWal();
}

bool Store::CheckpointIfMoved() {
  int moved = 0;
  sqlite3_file_control(db_.handle(), "main", SQLITE_FCNTL_HAS_MOVED, &moved);
  if (moved != 0) TruncateWal();
  return moved != 0;
}

bool Store::TruncateWal() {
  // Being held up by a reader is not an error: the first column says so.
  return db_.Int("PRAGMA wal_checkpoint(TRUNCATE)") == 0;
}

// While a reader holds a transaction the WAL can only grow, and deleting would add to it.
void Store::RequireRoom() {
  const FileSizes sizes = SizesOf(file_);
  const int64_t allowance_bytes = policy_.WalAllowanceBytes();
  if (sizes.file_bytes + sizes.wal_bytes < policy_.max_size_bytes - (allowance_bytes / 2) ||
      sizes.wal_bytes < allowance_bytes / 2 || TruncateWal()) {
    return;
  }
  throw StorageError(StorageError::Cause::kBusy,
                     "a reader has held a transaction for so long that the WAL reached --max-size");
}

void Store::RequireFreeSpace() const {
  std::error_code unknown;
  const std::filesystem::space_info space = std::filesystem::space(file_, unknown);
  const uintmax_t floor_bytes = std::min<uintmax_t>(kLargestFreeFloorBytes, space.capacity / 8);
  // SQLite needs room even to delete, and so do the machine's other users.
  if (!unknown && space.available < floor_bytes) {
    throw StorageError(StorageError::Cause::kFull,
                       fmt::format("the disk is full: less than {} is free",
                                   FormatBytes(static_cast<double>(floor_bytes))));
  }
}

void RefuseImported(Connection& db, const std::filesystem::path& file) {
  if (!IsImported(db)) return;
  throw Error(fmt::format(
      "{} holds imported data, so it cannot be recorded into: give another --db", file.string()));
}

}  // namespace headroom
