#include "queries/plan.h"

#include <algorithm>
#include <span>

namespace headroom {
namespace {

std::vector<Tier> TiersFor(bool with_histograms) {
  std::vector<Tier> tiers{Tier::kRaw, Tier::kFiveMinutes, Tier::kHour, Tier::kDay};
  if (with_histograms) std::erase(tiers, Tier::kFiveMinutes);
  return tiers;
}

// `tiers` is in order from the finest, and the window's edges are on the finest's grid.
void Decompose(const Window& window, std::span<const Tier> tiers, std::vector<Piece>& pieces) {
  if (window.length_ms() <= 0) return;
  const Tier tier = tiers.back();
  const Window whole{CeilTo(window.from_ms, SpanMs(tier)), FloorTo(window.to_ms, SpanMs(tier))};
  const std::span<const Tier> finer = tiers.first(tiers.size() - 1);
  if (whole.length_ms() <= 0) {
    Decompose(window, finer, pieces);
    return;
  }
  Decompose({window.from_ms, whole.from_ms}, finer, pieces);
  pieces.push_back({tier, whole});
  Decompose({whole.to_ms, window.to_ms}, finer, pieces);
}

bool IsIntactIn(Connection& db, const Piece& piece, bool with_histograms) {
  const bool needs_hourly_histograms = with_histograms && piece.tier == Tier::kHour;
  return std::ranges::none_of(kRollupTiers, [&](Tier coarser) {
    return coarser > piece.tier &&
           db.Int(
               "SELECT 1 FROM _bucket WHERE span_ms = ?1 AND unix_ms > ?2 AND unix_ms < ?3 + ?1"
               " AND (thinned_ms > ?2 OR (?4 AND NOT hourly_histograms)) LIMIT 1",
               SpanMs(coarser), piece.window.from_ms, piece.window.to_ms,
               needs_hourly_histograms ? 1 : 0);
  });
}

// Not the newest sample, since a clock that was ahead leaves later ones.
bool HasNothingAfter(Recording& recording, int64_t unix_ms) {
  return recording.db.Int("SELECT max(unix_ms) FROM _tick") <= unix_ms &&
         recording.db.Int("SELECT max(to_ms) FROM _node_coverage") <= unix_ms;
}

int64_t SamplingIntervalMs(Fleet& fleet, int64_t at_ms) {
  int64_t interval_ms = 0;
  for (Recording& recording : fleet.recordings) {
    const std::optional<int64_t> there = recording.db.Int(
        "SELECT interval_ms FROM _tick WHERE unix_ms <= ? ORDER BY unix_ms DESC LIMIT 1", at_ms);
    interval_ms = std::max(interval_ms, there.value_or(0));
  }
  return interval_ms;
}

}  // namespace

std::vector<Piece> PiecesOf(const Window& window, Tier coarsest, bool with_histograms) {
  const std::vector<Tier> tiers = TiersFor(with_histograms);
  std::vector<Piece> pieces;
  Decompose(window, {tiers.begin(), std::ranges::upper_bound(tiers, coarsest)}, pieces);
  return pieces;
}

bool IsIntact(Fleet& fleet, const Piece& piece, bool with_histograms) {
  return std::ranges::all_of(fleet.recordings, [&](Recording& recording) {
    return IsIntactIn(recording.db, piece, with_histograms);
  });
}

Plan PlanWindow(Fleet& fleet, const Window& window, const PlanNeeds& needs) {
  const std::vector<Tier> tiers = TiersFor(needs.histograms);
  const auto intact = [&](const Piece& piece) { return IsIntact(fleet, piece, needs.histograms); };
  const int64_t newest_ms =
      std::ranges::max_element(fleet.recordings, {}, &Recording::newest_ms)->newest_ms;
  const bool open_end = needs.open_end && window.length_ms() >= kHourMs &&
                        std::ranges::all_of(fleet.recordings, [&](Recording& recording) {
                          return HasNothingAfter(recording, window.to_ms);
                        });
  // The finest edges for which every piece is still there. Whole days always are.
  for (const Tier start_tier : tiers) {
    for (const Tier end_tier : tiers) {
      const Window widened{FloorTo(window.from_ms, SpanMs(start_tier)),
                           CeilTo(window.to_ms, SpanMs(end_tier))};
      const auto beyond =
          std::ranges::upper_bound(tiers, std::max({needs.coarsest, start_tier, end_tier}));
      Plan plan{.window = {widened.from_ms, std::clamp(newest_ms, window.to_ms, widened.to_ms)}};
      Decompose({widened.from_ms, open_end ? CeilTo(widened.to_ms, kDayMs) : widened.to_ms},
                {tiers.begin(), beyond}, plan.pieces);
      if (!std::ranges::all_of(plan.pieces, intact)) continue;
      const Tier finest = *std::ranges::find_if(tiers, [&](Tier tier) {
        return intact({tier, {widened.from_ms, std::max(widened.to_ms, widened.from_ms + 1)}});
      });
      plan.resolution_ms = std::max(finest == Tier::kRaw ? 0 : SpanMs(finest),
                                    SamplingIntervalMs(fleet, window.to_ms));
      return plan;
    }
  }
  return {.window = window};
}

}  // namespace headroom
