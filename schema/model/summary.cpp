#include "schema/model/summary.h"

#include <algorithm>

#include "schema/model/time.h"

namespace headroom {
namespace {

void NoteVersion(Summary& summary, int64_t version) {
  summary.mixed_versions =
      summary.mixed_versions || (summary.samples > 0 && summary.version != version);
  summary.version = version;
}

}  // namespace

std::optional<double> Aggregate::Total(Metric metric) const {
  if (covered_ms == 0) return std::nullopt;
  const MetricInfo& info = Info(metric);
  return sum / (info.accumulates() ? info.amounts_per_unit : kSecondMs);
}

void Summary::Add(const Sample& sample, int64_t sample_version) {
  NoteVersion(*this, sample_version);
  ++samples;
  covered_ms += sample.interval_ms;
  for (const Metric metric : sample.amounts.known())
    part(metric).Merge(AggregateOf(sample, metric));
}

void Summary::AddToHistograms(const Sample& sample) {
  for (size_t index = 0; index < histograms.size(); ++index) {
    if (const std::optional<double> value = sample.Value(kDistributedMetrics[index])) {
      histograms[index].Add(*value, sample.interval_ms);
    }
  }
}

void Summary::Merge(const Summary& later) {
  if (later.samples > 0) NoteVersion(*this, later.version);
  mixed_versions = mixed_versions || later.mixed_versions;
  samples += later.samples;
  covered_ms += later.covered_ms;
  for (size_t index = 0; index < kMetricCount; ++index) {
    if (later.parts[index].covered_ms != 0) parts[index].Merge(later.parts[index]);
  }
  for (size_t index = 0; index < histograms.size(); ++index) {
    histograms[index].Merge(later.histograms[index]);
  }
}

void Summary::Clear() {
  samples = covered_ms = version = 0;
  mixed_versions = false;
  parts = {};
  for (Histogram& histogram : histograms) histogram.Clear();
}

void Summary::DeriveRelatives(const Denominators& denominators) {
  for (const MetricInfo& info : MetricsOf(Subject::kContainer)) {
    if (info.kind != MetricKind::kRelative) continue;
    const auto [base, divisor] = RelationOf(info.metric, denominators);
    const std::optional<double> total = Total(base);
    if (!total || !divisor || *divisor <= 0) continue;
    part(info.metric) = {part(base).covered_ms, *total * kSecondMs / *divisor,
                         part(base).min / *divisor, part(base).max / *divisor};
  }
}

}  // namespace headroom
