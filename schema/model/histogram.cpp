#include "schema/model/histogram.h"

#include <algorithm>
#include <cmath>

namespace headroom {
namespace {

constexpr double kBinGrowth = 1.02;
constexpr int64_t kBinOfOne = 1500;  // Leaves room for values from 1e-13 to 1e22. Bin 0 is zero.
constexpr int64_t kLastBin = 4095;
constexpr int kWeightBits = 28;
constexpr int64_t kMaxWeightMs = (int64_t{1} << kWeightBits) - 1;
constexpr int kBinBytes = 5;

int64_t BinOf(double value) {
  if (value <= 0) return 0;
  const double steps = std::ceil(std::log(value) / std::log(kBinGrowth));
  return std::clamp<int64_t>(static_cast<int64_t>(steps) + kBinOfOne, 1, kLastBin);
}

}  // namespace

double Histogram::ValueOf(int64_t index) {
  return index == 0 ? 0 : std::pow(kBinGrowth, index - kBinOfOne) * 2 / (1 + kBinGrowth);
}

void Histogram::Add(double value, int64_t weight_ms) { AddToBin(BinOf(value), weight_ms); }

void Histogram::AddToBin(int64_t index, int64_t weight_ms) {
  const auto place = bins_.empty() || bins_.back().index < index
                         ? bins_.end()
                         : std::ranges::lower_bound(bins_, index, {}, &Bin::index);
  if (place != bins_.end() && place->index == index) {
    place->weight_ms += weight_ms;
  } else {
    bins_.insert(place, {index, weight_ms});
  }
}

void Histogram::Merge(const Histogram& other) {
  if (other.bins_.size() <= 1) {
    for (const Bin& bin : other.bins_) AddToBin(bin.index, bin.weight_ms);
    return;
  }
  std::vector<Bin> merged;
  merged.reserve(std::max(bins_.size(), other.bins_.size()));
  auto mine = bins_.begin();
  for (Bin bin : other.bins_) {
    while (mine != bins_.end() && mine->index < bin.index) merged.push_back(*mine++);
    if (mine != bins_.end() && mine->index == bin.index) bin.weight_ms += (mine++)->weight_ms;
    merged.push_back(bin);
  }
  merged.insert(merged.end(), mine, bins_.end());
  bins_ = std::move(merged);
}

std::optional<double> Histogram::Percentile(int percent) const {
  int64_t total_ms = 0;
  for (const Bin& bin : bins_) total_ms += bin.weight_ms;
  int64_t below_ms = 0;
  for (const Bin& bin : bins_) {
    below_ms += bin.weight_ms;
    if (below_ms * 100 >= total_ms * percent) return ValueOf(bin.index);
  }
  return std::nullopt;
}

std::string Histogram::Encode() const {
  std::string bytes;
  for (const Bin& bin : bins_) {
    // More than 74 hours in one bin takes a clock that repeats a day; it then gets several entries.
    for (int64_t left_ms = bin.weight_ms; left_ms > 0; left_ms -= kMaxWeightMs) {
      const int64_t entry = (bin.index << kWeightBits) | std::min(left_ms, kMaxWeightMs);
      for (int byte = kBinBytes - 1; byte >= 0; --byte) {
        bytes.push_back(static_cast<char>(entry >> (8 * byte)));
      }
    }
  }
  return bytes;
}

Histogram Histogram::Decode(std::string_view bytes) {
  Histogram histogram;
  histogram.bins_.reserve(bytes.size() / kBinBytes);
  for (; bytes.size() >= kBinBytes; bytes.remove_prefix(kBinBytes)) {
    int64_t entry = 0;
    for (const char byte : bytes.substr(0, kBinBytes)) {
      entry = (entry << 8) | static_cast<uint8_t>(byte);
    }
    histogram.AddToBin(entry >> kWeightBits, entry & kMaxWeightMs);
  }
  return histogram;
}

}  // namespace headroom
