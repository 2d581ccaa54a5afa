#include "schema/db/layout.h"

#include <fmt/core.h>

#include <vector>

#include "schema/model/text.h"

namespace headroom {

std::string_view SubjectName(Subject subject) {
  return subject == Subject::kContainer ? "container" : "node";
}

std::string_view TierName(Tier tier) {
  return std::array<std::string_view, 4>{"raw", "5m", "1h", "1d"}[static_cast<size_t>(tier)];
}

std::string SeriesTable(Subject subject, Tier tier) {
  return tier == Tier::kRaw ? fmt::format("_{}_sample", SubjectName(subject))
                            : fmt::format("_{}_rollup_{}", SubjectName(subject), TierName(tier));
}

std::string ChunkTable(Subject subject) { return fmt::format("_{}_chunk", SubjectName(subject)); }

std::string HistogramTable(Subject subject, Tier tier) {
  return fmt::format("_{}_histogram_{}", SubjectName(subject), TierName(tier));
}

std::string Placeholders(size_t count) { return Join(std::vector<std::string>(count, "?"), ", "); }

}  // namespace headroom
