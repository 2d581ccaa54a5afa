#include "queries/usage.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "schema/db/layout.h"
#include "schema/db/rollup_row.h"

namespace headroom {
namespace {

constexpr int64_t kSamplesWorthReadingRaw = 30'000;
constexpr int64_t kMostExactValues = 2'000'000;

size_t DistributionOf(Metric metric) {
  return std::ranges::find(kDistributedMetrics, metric) - kDistributedMetrics.begin();
}

// `sorted` holds values and their weights.
std::optional<double> ExactPercentile(std::span<const std::pair<double, int64_t>> sorted,
                                      int64_t total_ms, int percent) {
  int64_t below_ms = 0;
  for (const auto& [value, weight_ms] : sorted) {
    below_ms += weight_ms;
    if (below_ms * 100 >= total_ms * percent) return value;
  }
  return std::nullopt;
}

void SetLast(Usage& usage, Subject subject, const Sample& sample, int64_t spell) {
  for (const MetricInfo& info : MetricsOf(subject)) {
    usage.last.Set(info.metric, sample.Value(info.metric));
  }
  usage.last_spell = spell;
}

// Finds the newest sample within a bucket, narrowing down tier by tier as far as the data is left.
class LastFinder {
 public:
  LastFinder(Connection& db, Subject subject) : db_(db), subject_(subject), yardsticks_(db) {}

  void Find(int64_t member, Tier tier, int64_t end_ms, Usage& usage) {
    const std::optional<int64_t> latest_ms =
        subject_ == Subject::kContainer
            ? db_.Int("SELECT last_ms FROM _container_total WHERE id = ?", member)
            : std::nullopt;
    const int64_t up_to_ms = std::min(end_ms, latest_ms.value_or(end_ms));
    for (; tier != Tier::kFiveMinutes; tier = Finer(tier)) {
      const std::optional<int64_t> finer_end_ms =
          NewestBucket(member, Finer(tier), {end_ms - SpanMs(tier), std::min(end_ms, up_to_ms)});
      if (!finer_end_ms) break;
      end_ms = *finer_end_ms;
    }
    usage.newest_ms = std::min(end_ms, up_to_ms);
    if (tier == Tier::kFiveMinutes &&
        FindSample(member, {end_ms - SpanMs(tier), usage.newest_ms}, usage)) {
      return;
    }
    ReadRollups(db_, subject_, tier, BucketOf(tier, end_ms), {member, member}, yardsticks_,
                [&](int64_t /*member*/, const Summary& summary) {
                  for (const MetricInfo& info : MetricsOf(subject_)) {
                    usage.last.Set(info.metric, summary.Mean(info.metric));
                  }
                  usage.last_spell = summary.spell;
                });
  }

 private:
  std::optional<int64_t> NewestBucket(int64_t member, Tier tier, const Window& within) {
    return db_.Int(
        fmt::format(
            "SELECT b.unix_ms FROM _bucket b CROSS JOIN {} r ON r.id = (b.unix_ms / ?1 << ?2) + ?3"
            " WHERE b.span_ms = ?1 AND b.unix_ms > ?4 AND b.unix_ms <= ?5 ORDER BY 1 DESC",
            SeriesTable(subject_, tier)),
        SpanMs(tier), kMemberBits, member, within.from_ms, CeilTo(within.to_ms, SpanMs(tier)));
  }

  bool FindSample(int64_t member, const Window& within, Usage& usage) {
    Cursor tick = db_.Query(
        fmt::format("SELECT t.id, t.unix_ms FROM _tick t CROSS JOIN {} s ON s.id = (t.id << ?) + ?"
                    " WHERE t.unix_ms > ? AND t.unix_ms <= ? ORDER BY t.unix_ms DESC, t.id DESC",
                    SeriesTable(subject_, Tier::kRaw)),
        kMemberBits, member, within.from_ms, within.to_ms);
    if (!tick.Next()) return false;
    usage.newest_ms = tick.Int(1);
    ReadSamples(db_, subject_, tick.Int(0), {member, member}, [&](SampleRow& row) {
      Derive(row.sample, yardsticks_.Of(subject_, member, row.spell));
      SetLast(usage, subject_, row.sample, row.spell);
    });
    return true;
  }

  Connection& db_;
  Subject subject_;
  Yardsticks yardsticks_;
};

struct Gathering {
  Usage usage;
  int64_t last_tick = 0;
  SampleRow last_row;
  std::optional<Piece> last_bucket;
};

void AddToDistributions(Usage& usage, const Sample& sample, int64_t& exact_values_left) {
  usage.summary.AddToHistograms(sample);
  usage.has_exact = usage.has_exact && --exact_values_left > 0;
  for (size_t index = 0; usage.has_exact && index < usage.exact.size(); ++index) {
    if (const std::optional<double> value = sample.Value(kDistributedMetrics[index])) {
      usage.exact[index].emplace_back(*value, sample.interval_ms);
    }
  }
}

}  // namespace

Statistics Usage::Of(Metric metric) const {
  return {last.Get(metric),      summary.Mean(metric),   summary.Min(metric),
          summary.Max(metric),   Percentile(metric, 50), Percentile(metric, 95),
          Percentile(metric, 99)};
}

std::optional<double> Usage::Percentile(Metric metric, int percent) const {
  const size_t index = DistributionOf(metric);
  if (index == kDistributedMetrics.size()) return std::nullopt;
  const Part& part = summary.part(metric);
  if (has_exact) return ExactPercentile(exact[index], part.covered_ms, percent);
  const std::optional<double> binned = summary.histograms[index].Percentile(percent);
  return binned ? std::optional(std::max(part.min, std::min(*binned, part.max))) : std::nullopt;
}

std::optional<double> Usage::Deviation(Metric metric) const {
  const size_t index = DistributionOf(metric);
  const std::optional<double> mean = summary.Mean(metric);
  if (index == kDistributedMetrics.size() || !mean) return std::nullopt;
  const Part& part = summary.part(metric);
  double squares = 0;
  const auto add = [&](double value, int64_t weight_ms) {
    const double distance = std::max(part.min, std::min(value, part.max)) - *mean;
    squares += distance * distance * static_cast<double>(weight_ms);
  };
  if (has_exact) {
    for (const auto& [value, weight_ms] : exact[index]) add(value, weight_ms);
  } else {
    for (const Histogram::Bin& bin : summary.histograms[index].bins()) {
      add(Histogram::ValueOf(bin.index), bin.weight_ms);
    }
  }
  return std::sqrt(squares / static_cast<double>(part.covered_ms));
}

bool Usage::Add(Usage other) {
  const bool newer = other.newest_ms > newest_ms;
  if (newer) std::swap(*this, other);
  summary.Merge(other.summary);
  raw_from_ms = std::min(raw_from_ms, other.raw_from_ms);
  has_exact = has_exact && other.has_exact;
  for (size_t index = 0; index < exact.size(); ++index) {
    if (other.exact[index].empty()) continue;
    std::ranges::copy(other.exact[index], std::back_inserter(exact[index]));
    std::ranges::sort(exact[index]);
  }
  return newer;
}

Plan PlanUsage(Fleet& fleet, const Window& window, Subject subject) {
  Plan plan = PlanWindow(fleet, window, {.histograms = true, .open_end = true});
  if (plan.pieces.size() == 1 && plan.pieces.front().tier == Tier::kRaw) return plan;
  const std::string count_sql = fmt::format(
      "SELECT count(*) FROM (SELECT 1 FROM _tick t CROSS JOIN {} s"
      " ON s.id >= t.id << ?1 AND s.id < (t.id + 1) << ?1 WHERE t.unix_ms > ?2 AND t.unix_ms <= ?3 "
      "LIMIT ?4)",
      SeriesTable(subject, Tier::kRaw));
  const auto has_few_samples = [&](Recording& recording) {
    return recording.db.Int(count_sql, kMemberBits, window.from_ms, window.to_ms,
                            kSamplesWorthReadingRaw) < kSamplesWorthReadingRaw;
  };
  const Piece all_raw{Tier::kRaw, window};
  if (IsIntact(fleet, all_raw, false) && std::ranges::all_of(fleet.recordings, has_few_samples)) {
    plan.pieces = {all_raw};
  }
  return plan;
}

std::map<int64_t, Usage> MeasureUsage(const Portion& portion, Percentiles percentiles) {
  std::map<int64_t, Gathering> gathered;
  int64_t exact_values_left = kMostExactValues;
  ScanVisitor visitor;
  visitor.on_sample = [&](int64_t tick, int64_t unix_ms, const SampleRow& row) {
    Gathering& each = gathered[row.member];
    each.usage.raw_from_ms = std::min(each.usage.raw_from_ms, unix_ms - row.sample.interval_ms);
    each.usage.summary.Add(row.sample, row.spell);
    if (percentiles == Percentiles::kWanted)
      AddToDistributions(each.usage, row.sample, exact_values_left);
    if (tick < each.last_tick) return;
    each.last_tick = tick;
    each.last_row = row;
    each.usage.newest_ms = unix_ms;
  };
  visitor.on_bucket = [&](int64_t member, Tier tier, int64_t end_ms, const Summary& summary) {
    Gathering& each = gathered[member];
    each.usage.summary.Merge(summary);
    each.usage.has_exact = false;
    each.last_bucket = {tier, {end_ms - SpanMs(tier), end_ms}};
  };
  if (percentiles == Percentiles::kWanted) {
    visitor.on_histograms = [&](int64_t member, const Summary& histograms) {
      if (gathered.contains(member)) gathered.at(member).usage.summary.Merge(histograms);
    };
  }
  portion.Scan(visitor);

  std::map<int64_t, Usage> usages;
  LastFinder finder(portion.recording().db, portion.subject());
  while (!gathered.empty()) {
    auto entry = gathered.extract(gathered.begin());
    auto& [usage, last_tick, last_row, last_bucket] = entry.mapped();
    if (last_bucket && (last_tick == 0 || usage.newest_ms <= last_bucket->window.from_ms)) {
      finder.Find(entry.key(), last_bucket->tier, last_bucket->window.to_ms, usage);
    } else {
      SetLast(usage, portion.subject(), last_row.sample, last_row.spell);
    }
    for (auto& values : usage.exact) std::ranges::sort(values);
    usages.emplace(entry.key(), std::move(usage));
  }
  return usages;
}

}  // namespace headroom
