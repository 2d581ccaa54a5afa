#include <fmt/core.h>

#include "recorder/os/writer_lock.h"
#include "recorder/store/store.h"
#include "schema/db/file_health.h"
#include "schema/db/file_state.h"
#include "tools/cli/recording_options.h"
#include "tools/cli/shared_options.h"
#include "tools/reports/pruning.h"

namespace headroom {
namespace {

constexpr std::array kAllTiers{Tier::kRaw, Tier::kFiveMinutes, Tier::kHour, Tier::kDay};

int64_t TotalBytesOf(const std::filesystem::path& file) {
  const FileSizes sizes = SizesOf(file);
  return sizes.file_bytes + sizes.wal_bytes;
}

Pruning Foresee(const std::filesystem::path& file, const Arguments& arguments) {
  Connection db = OpenForReading(file);
  db.Run("BEGIN");
  Pruning pruning{.policy = RetentionOf(arguments, ReadPolicy(db)),
                  .bytes_before = TotalBytesOf(file)};
  for (const Tier tier : kAllTiers) {
    const int64_t cutoff_ms = CutoffMs(db, NewestMs(db).value_or(0), pruning.policy.AgeMs(tier));
    const int64_t expired = ContentsOf(db, tier, cutoff_ms).rows;
    pruning.tiers.push_back({tier, expired, ContentsOf(db, tier).rows - expired});
  }
  return pruning;
}

Pruning Prune(const std::filesystem::path& file, const Arguments& arguments) {
  Pruning pruning{.policy = [&] {
    Connection db = OpenForReading(file);
    return RetentionOf(arguments, ReadPolicy(db));
  }()};
  const WriterLock lock(file, WriterLock::Holder::kBrief, 10 * kSecondMs);
  pruning.bytes_before = TotalBytesOf(file);
  Store store(file);
  store.SetPolicy(pruning.policy);
  store.RollUpAll();
  for (const Tier tier : kAllTiers)
    pruning.tiers.push_back({tier, ContentsOf(store.db(), tier).rows, 0});
  store.Prune();
  for (Pruning::OfTier& each : pruning.tiers) {
    each.rows_kept = ContentsOf(store.db(), each.tier).rows;
    each.rows_removed -= each.rows_kept;
  }
  pruning.bytes_after = TotalBytesOf(file);
  return pruning;
}

int RunPrune(const Arguments& arguments) {
  const Output output = OutputOf(arguments);
  RetentionOf(arguments, {});  // A wrong flag is reported before a missing file.
  const std::filesystem::path file = DatabaseOf(arguments);
  Print(RenderPruning(arguments.Has("dry-run") ? Foresee(file, arguments) : Prune(file, arguments),
                      output));
  return 0;
}

}  // namespace

Command PruneCommand() {
  return {"prune", "",
          "Apply the file's retention policy now, or the one given, and free the space",
          Concatenate({{DatabaseOption(), {"dry-run", "", "Only say what would go"}},
                       RetentionFlags(),
                       {FormatOption()}}),
          RunPrune};
}

}  // namespace headroom
