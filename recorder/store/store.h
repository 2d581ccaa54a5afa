#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>

#include "recorder/store/retention.h"
#include "recorder/store/tick_writer.h"
#include "schema/db/open.h"

namespace headroom {

// A database open for writing. The caller holds its WriterLock and uses it from one thread. A call
// that throws StorageError has changed nothing, and may be made again.
class Store {
 public:
  explicit Store(std::filesystem::path file);
  Store(const Store&) = delete;
  Store& operator=(const Store&) = delete;
  ~Store();

  // The file's own policy applies until this is called. A recorder's batches save it in the file.
  void SetPolicy(const RetentionPolicy& policy);
  [[nodiscard]] const RetentionPolicy& policy() const { return policy_; }

  // Throws Error if the file holds imported data.
  void Write(const Batch& batch);
  // One short step of rollup or retention; false when there is nothing to do.
  bool Maintain();
  // Rolls up every tick, so that the rollup views are complete.
  void RollUpAll();
  // Applies the policy in full and returns all free space.
  void Prune();

  // Whether the file is no longer under its name. If so, it is made whole without its WAL.
  bool CheckpointIfMoved();

  Connection& db() { return db_; }

 private:
  // All that is cached from the file, and would be wrong after a rollback.
  struct Working {
    explicit Working(Connection& db) : ticks(db), roller(db), retention(db, roller) {}
    TickWriter ticks;
    Roller roller;
    Retention retention;
    std::optional<RetentionPolicy> saved_policy;
  };

  template <typename Work>
  auto Attempt(const Work& work);
  void RequireRoom();
  void RequireFreeSpace() const;
  bool TruncateWal();

  std::filesystem::path file_;
  Connection db_;
  RetentionPolicy policy_;
  std::unique_ptr<Working> working_;
};

// Throws Error if the file holds imported data, which no recording may join.
void RefuseImported(Connection& db, const std::filesystem::path& file);

}  // namespace headroom
