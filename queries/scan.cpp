#include "queries/scan.h"

#include <algorithm>

#include "schema/db/rollup_row.h"

namespace headroom {
namespace {

// Neighbouring members are read as one range, since a look-up costs about as much as a row.
std::vector<MemberRange> RangesOf(const Members& members) {
  constexpr size_t kMostRanges = 32;
  if (!members) return {AllMembers()};
  std::vector<MemberRange> ranges;
  for (const int64_t member : *members) {
    if (ranges.size() == kMostRanges || (!ranges.empty() && member <= ranges.back().last + 2)) {
      ranges.back().last = member;
    } else {
      ranges.push_back({member, member});
    }
  }
  return ranges;
}

class Scanner {
 public:
  Scanner(Recording& recording, Subject subject, const Members& members, const ScanVisitor& visitor)
      : recording_(recording),
        subject_(subject),
        members_(members),
        ranges_(RangesOf(members)),
        visitor_(visitor),
        yardsticks_(recording.db) {}

  void ScanPiece(const Piece& piece) {
    const auto [from_ms, to_ms] = piece.window;
    Connection& db = recording_.db;
    if (piece.tier == Tier::kRaw) {
      ScanTicks(
          db.Query("SELECT id, unix_ms FROM _tick WHERE unix_ms > ? AND unix_ms <= ? ORDER BY 2",
                   from_ms, to_ms));
      return;
    }
    for (Cursor ends = db.Query("SELECT unix_ms FROM _bucket WHERE span_ms = ? AND unix_ms > ? AND "
                                "unix_ms <= ? ORDER BY 1",
                                SpanMs(piece.tier), from_ms, to_ms);
         ends.Next();) {
      ScanBucket(piece.tier, ends.Int(0));
    }
    ScanTicks(
        db.Query("SELECT id, unix_ms FROM _tick WHERE id > ? AND +unix_ms > ? AND +unix_ms <= ?",
                 recording_.rolled_tick, from_ms, to_ms));
  }

 private:
  [[nodiscard]] bool Wants(int64_t member) const {
    return !members_ || std::ranges::binary_search(*members_, member);
  }

  void ScanTicks(Cursor ticks) {
    while (ticks.Next()) {
      const int64_t tick = ticks.Int(0);
      const int64_t unix_ms = ticks.Int(1);
      for (const MemberRange& range : ranges_) {
        ReadSamples(recording_.db, subject_, tick, range, [&](SampleRow& row) {
          if (!Wants(row.member)) return;
          Derive(row.sample, yardsticks_.Of(subject_, row.member, row.spell));
          visitor_.on_sample(tick, unix_ms, row);
        });
      }
    }
  }

  void ScanBucket(Tier tier, int64_t end_ms) {
    const int64_t bucket = BucketOf(tier, end_ms);
    for (const MemberRange& range : ranges_) {
      const auto take = [&](int64_t member, const Summary& summary) {
        if (Wants(member)) visitor_.on_bucket(member, tier, end_ms, summary);
      };
      if (visitor_.metrics.empty()) {
        ReadRollups(recording_.db, subject_, tier, bucket, range, yardsticks_, take);
      } else {
        ReadRollupParts(recording_.db, subject_, tier, {end_ms - SpanMs(tier), end_ms}, range,
                        visitor_.metrics,
                        [&](int64_t member, int64_t /*end_ms*/, const Summary& summary) {
                          take(member, summary);
                        });
      }
      if (!visitor_.on_histograms || !HasHistograms(tier)) continue;
      ReadHistograms(recording_.db, subject_, tier, bucket, range,
                     [&](int64_t member, const Summary& histograms) {
                       if (Wants(member)) visitor_.on_histograms(member, histograms);
                     });
    }
  }

  Recording& recording_;
  Subject subject_;
  const Members& members_;
  std::vector<MemberRange> ranges_;
  const ScanVisitor& visitor_;
  Yardsticks yardsticks_;
};

}  // namespace

void Scan(Recording& recording, Subject subject, std::span<const Piece> pieces,
          const Members& members, const ScanVisitor& visitor) {
  Scanner scanner(recording, subject, members, visitor);
  for (const Piece& piece : pieces) scanner.ScanPiece(piece);
}

}  // namespace headroom
