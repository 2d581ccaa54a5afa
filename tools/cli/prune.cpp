#include <fmt/core.h>

#include <algorithm>

#include "recorder/os/writer_lock.h"
#include "recorder/store/store.h"
#include "schema/db/file_health.h"
#include "schema/db/file_state.h"
#include "schema/db/layout.h"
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

int64_t RowAgeMs(const RetentionPolicy& policy, Tier tier) {
  return tier == Tier::kRaw ? policy.raw_ms : policy.AgeMs(tier);
}

Pruning::OfTier PackedTier(const RetentionPolicy& policy, int64_t removed, int64_t kept) {
  return {"packed", policy.packs() || kept > 0 ? policy.AgeMs(Tier::kRaw) : 0, removed, kept};
}

// `check` reports damaged chunks. Here they hold no samples.
std::vector<PackedTick> PackedTicksOf(Connection& db) {
  DamagedChunks damaged;
  return CountPackedSamples(db, damaged);
}

Pruning Foresee(const std::filesystem::path& file, const Arguments& arguments) {
  Connection db = OpenForReading(file);
  db.Run("BEGIN");
  Pruning pruning{.policy = RetentionOf(arguments, ReadPolicy(db)),
                  .bytes_before = TotalBytesOf(file)};
  const RetentionPolicy& policy = pruning.policy;
  const auto cutoff_ms = [&](int64_t age_ms) {
    return CutoffMs(db, NewestMs(db).value_or(0), age_ms);
  };
  for (const Tier tier : kAllTiers) {
    const int64_t age_ms = RowAgeMs(policy, tier);
    const int64_t expired = ContentsOf(db, tier, cutoff_ms(age_ms)).rows;
    pruning.tiers.push_back({TierName(tier), age_ms, expired, ContentsOf(db, tier).rows - expired});
  }
  const int64_t expiry_ms = cutoff_ms(policy.AgeMs(Tier::kRaw));
  const int64_t newly_packed =
      pruning.tiers.front().rows_removed - ContentsOf(db, Tier::kRaw, expiry_ms).rows;
  const std::vector<PackedTick> packed = PackedTicksOf(db);
  const int64_t expired = ContentsOf(packed, expiry_ms).rows;
  pruning.tiers.push_back(
      PackedTier(policy, expired, ContentsOf(packed).rows - expired + newly_packed));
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
  Connection& db = store.db();
  std::array<int64_t, kAllTiers.size()> rows_before{};
  for (const Tier tier : kAllTiers)
    rows_before[static_cast<size_t>(tier)] = ContentsOf(db, tier).rows;
  std::vector<PackedTick> expired = PackedTicksOf(db);
  store.Prune();
  for (const Tier tier : kAllTiers) {
    const int64_t kept = ContentsOf(db, tier).rows;
    pruning.tiers.push_back({TierName(tier), RowAgeMs(pruning.policy, tier),
                             rows_before[static_cast<size_t>(tier)] - kept, kept});
  }
  const std::vector<PackedTick> packed = PackedTicksOf(db);
  std::erase_if(expired, [&](const PackedTick& tick) {
    return std::ranges::binary_search(packed, tick.id, {}, &PackedTick::id);
  });
  pruning.tiers.push_back(
      PackedTier(pruning.policy, ContentsOf(expired).rows, ContentsOf(packed).rows));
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
  return {"prune",
          "",
          "Apply the file's retention policy now, or the one given, and free the space",
          {{"--dry-run", "what retention would delete now"}},
          Concatenate({{DatabaseOption(), {"dry-run", "", "Only say what would go"}},
                       RetentionFlags(),
                       {FormatOption()}}),
          RunPrune};
}

}  // namespace headroom
