#include "schema/model/summary.h"

#include <algorithm>
#include <bit>

#include "schema/model/time.h"

namespace headroom {
namespace {

void NoteSpell(Summary& summary, int64_t spell) {
  summary.mixed_spells = summary.mixed_spells || (summary.samples > 0 && summary.spell != spell);
  summary.spell = spell;
}

}  // namespace

void Part::Merge(const Part& other) {
  if (other.covered_ms == 0) return;
  min = covered_ms == 0 ? other.min : std::min(min, other.min);
  max = covered_ms == 0 ? other.max : std::max(max, other.max);
  covered_ms += other.covered_ms;
  sum += other.sum;
}

void Summary::Add(const Sample& sample, int64_t sample_spell) {
  NoteSpell(*this, sample_spell);
  ++samples;
  covered_ms += sample.interval_ms;
  for (uint64_t left = sample.amounts.known(); left != 0; left &= left - 1) {
    const auto metric = static_cast<Metric>(std::countr_zero(left));
    const double amount = sample.amounts.Get(metric).value_or(0);
    const MetricInfo& info = Info(metric);
    const double value = info.kind == MetricKind::kRate ? sample.Value(metric).value_or(0) : amount;
    const double sum =
        info.accumulates() ? amount : value * static_cast<double>(sample.interval_ms);
    part(metric).Merge({sample.interval_ms, sum, value, value});
  }
}

void Summary::AddToHistograms(const Sample& sample) {
  for (size_t index = 0; index < histograms.size(); ++index) {
    if (const std::optional<double> value = sample.Value(kDistributedMetrics[index])) {
      histograms[index].Add(*value, sample.interval_ms);
    }
  }
}

void Summary::Merge(const Summary& later) {
  if (later.samples > 0) NoteSpell(*this, later.spell);
  mixed_spells = mixed_spells || later.mixed_spells;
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
  samples = covered_ms = spell = 0;
  mixed_spells = false;
  parts = {};
  for (Histogram& histogram : histograms) histogram.Clear();
}

void Summary::DeriveRelatives(const Yardstick& yardstick) {
  for (const MetricInfo& info : MetricsOf(Subject::kContainer)) {
    if (info.kind != MetricKind::kRelative) continue;
    const auto [base, divisor] = RelationOf(info.metric, yardstick);
    const std::optional<double> total = Total(base);
    if (!total || !divisor || *divisor <= 0) continue;
    part(info.metric) = {part(base).covered_ms, *total * kSecondMs / *divisor,
                         part(base).min / *divisor, part(base).max / *divisor};
  }
}

std::optional<double> Summary::Total(Metric metric) const {
  if (part(metric).covered_ms == 0) return std::nullopt;
  const MetricInfo& info = Info(metric);
  return part(metric).sum / (info.accumulates() ? info.amounts_per_unit : kSecondMs);
}

}  // namespace headroom
