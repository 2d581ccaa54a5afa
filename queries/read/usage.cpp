#include "queries/read/usage.h"

#include <algorithm>
#include <cmath>

namespace headroom {
namespace {

constexpr int64_t kSamplesWorthReadingRaw = 30'000;
constexpr size_t kFilesWorthCounting = 64;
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

void NoteIfNewest(Usage& usage, Subject subject, const ScanRow& row) {
  if (usage.last_slice != nullptr && row.end_ms <= usage.newest_ms) return;
  for (const MetricInfo& info : MetricsOf(subject)) {
    usage.last.Set(info.metric, row.sample != nullptr ? row.sample->Value(info.metric)
                                                      : row.rollup->Mean(info.metric));
  }
  usage.newest_ms = row.end_ms;
  usage.last_slice = row.slice;
  usage.last_version = row.version;
}

// Where one series ends in the file that is being read.
struct SeriesEnd {
  ScanRow last_row;  // Of the raw samples, the one written last.
  Sample last_sample;
  std::optional<Segment> last_bucket;
};

void NoteEnd(FileReader& reader, Subject subject, SeriesEnd& end, Usage& usage) {
  ScanRow& row = end.last_row;
  if (row.tick != 0 && (!end.last_bucket || row.end_ms > end.last_bucket->window.from_ms)) {
    row.sample = &end.last_sample;
    NoteIfNewest(usage, subject, row);
  } else if (end.last_bucket) {
    reader.ReadNewest(subject, *end.last_bucket, row.slice->row,
                      [&](size_t /*position*/, StoredRow& stored) {
                        const ScanRow newest{stored, row.index, row.slice};
                        DeriveMetrics(subject, newest);
                        NoteIfNewest(usage, subject, newest);
                      });
  }
}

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
  const Aggregate& part = summary.part(metric);
  if (has_exact) return ExactPercentile(exact[index], part.covered_ms, percent);
  const std::optional<double> binned = summary.histograms[index].Percentile(percent);
  return binned ? std::optional(std::max(part.min, std::min(*binned, part.max))) : std::nullopt;
}

std::optional<double> Usage::Deviation(Metric metric) const {
  const size_t index = DistributionOf(metric);
  const std::optional<double> mean = summary.Mean(metric);
  if (index == kDistributedMetrics.size() || !mean) return std::nullopt;
  const Aggregate& part = summary.part(metric);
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

Plan PlanUsage(Fleet& fleet, const Window& window, Subject subject) {
  Plan plan = PlanWindow(fleet, window, {.histograms = true, .open_end = true});
  if (plan.segments.size() == 1 && plan.segments.front().tier == Tier::kRaw) return plan;
  int64_t samples_left = kSamplesWorthReadingRaw;
  const auto has_few_samples = [&](FileReader& reader) {
    samples_left -= reader.CountSamples(subject, window, samples_left);
    return samples_left > 0;
  };
  const Segment all_raw{Tier::kRaw, window};
  if (fleet.size() <= kFilesWorthCounting && IsIntact(fleet, all_raw, false) &&
      fleet.All(has_few_samples)) {
    plan.segments = {all_raw};
  }
  return plan;
}

std::vector<Usage> MeasureUsage(Fleet& fleet, Subject subject, const Plan& plan,
                                std::span<const Series* const> series) {
  std::vector<Usage> usages(series.size());
  std::vector<SeriesEnd> ends(series.size());
  std::vector<size_t> in_file;
  int64_t exact_values_left = kMostExactValues;
  Fold fold{.projection = {.histograms = true}};
  fold.add = [&](const ScanRow& row) {
    Usage& usage = usages[row.index];
    SeriesEnd& end = ends[row.index];
    if (end.last_row.slice != row.slice) {
      end = {.last_row = {{}, row.index, row.slice}};
      in_file.push_back(row.index);
    }
    row.AddTo(usage.summary);
    if (row.sample == nullptr) {
      usage.has_exact = false;
      end.last_bucket = {row.tier, row.span()};
      return;
    }
    usage.raw_from_ms = std::min(usage.raw_from_ms, row.span().from_ms);
    AddToDistributions(usage, *row.sample, exact_values_left);
    if (row.tick < end.last_row.tick) return;
    end.last_row = row;
    end.last_sample = *row.sample;
  };
  fold.finish_file = [&](size_t /*file*/, FileReader& reader) {
    for (const size_t index : std::exchange(in_file, {})) {
      NoteEnd(reader, subject, ends[index], usages[index]);
    }
  };
  Scan(fleet, subject, plan, series, fold);
  for (Usage& usage : usages) {
    for (auto& values : usage.exact) std::ranges::sort(values);
  }
  return usages;
}

}  // namespace headroom
