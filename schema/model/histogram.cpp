#include "schema/model/histogram.h"

#include <algorithm>
#include <cmath>

namespace headroom {
namespace {

constexpr double kBinGrowth = 1.02;
constexpr int64_t kBinOfOne = 1500;  // Leaves room for values from 1e-13 to 1e22. Bin 0 is zero.
constexpr int64_t kLastBin = 4095;
constexpr int64_t kMaxWeightMs = UINT32_MAX;  // 49 days, in a span of one.
constexpr int kHeaderBytes = 4;
constexpr int kIndexBytes = 2;

void PutNumber(char*& place, int64_t number, int width_bytes) {
  for (int byte = width_bytes - 1; byte >= 0; --byte)
    *place++ = static_cast<char>(number >> (8 * byte));
}

int64_t TakeNumber(std::string_view& bytes, size_t width_bytes) {
  int64_t number = 0;
  for (const char byte : bytes.substr(0, width_bytes))
    number = (number << 8) | static_cast<uint8_t>(byte);
  bytes.remove_prefix(width_bytes);
  return number;
}

Histogram::Bin MakeBin(int64_t index, int64_t weight_ms) {
  return {static_cast<int16_t>(index), weight_ms & ((int64_t{1} << 47) - 1)};
}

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
  const auto place =
      bins_.empty() || bins_.back().index < index
          ? bins_.end()
          : std::ranges::lower_bound(
                bins_, index, {}, [](const Bin& bin) -> int64_t { return bin.index; });
  if (place != bins_.end() && place->index == index) {
    *place = MakeBin(index, place->weight_ms + weight_ms);
  } else {
    bins_.insert(place, MakeBin(index, weight_ms));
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
    if (mine != bins_.end() && mine->index == bin.index)
      bin = MakeBin(bin.index, bin.weight_ms + (mine++)->weight_ms);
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

int64_t Histogram::WeightAboveMs(double value) const {
  int64_t weight_ms = 0;
  for (auto bin = bins_.rbegin(); bin != bins_.rend() && ValueOf(bin->index) > value; ++bin) {
    weight_ms += bin->weight_ms;
  }
  return weight_ms;
}

std::string Histogram::Encode() const {
  if (bins_.empty()) return "";
  const int64_t heaviest_ms =
      std::min<int64_t>(kMaxWeightMs, std::ranges::max(bins_, {}, [](const Bin& bin) -> int64_t {
                                        return bin.weight_ms;
                                      }).weight_ms);
  int weight_bytes = 1;
  while (heaviest_ms >> (8 * weight_bytes) != 0) ++weight_bytes;
  int64_t next_index = bins_.front().index;
  const int64_t dense_bytes = (bins_.back().index + 1 - next_index) * weight_bytes;
  const int64_t sparse_bytes = std::ssize(bins_) * (kIndexBytes + weight_bytes);
  const bool dense = dense_bytes <= sparse_bytes;
  std::string bytes(kHeaderBytes + std::min(dense_bytes, sparse_bytes), '\0');
  char* place = bytes.data();
  PutNumber(place, dense ? 0 : kIndexBytes, 1);
  PutNumber(place, weight_bytes, 1);
  PutNumber(place, next_index, kIndexBytes);
  for (const Bin& bin : bins_) {
    if (dense) {
      place += (bin.index - next_index) * weight_bytes;
    } else {
      PutNumber(place, bin.index, kIndexBytes);
    }
    PutNumber(place, std::min(bin.weight_ms, kMaxWeightMs), weight_bytes);
    next_index = bin.index + 1;
  }
  return bytes;
}

Histogram Histogram::Decode(std::string_view bytes) {
  Histogram histogram;
  if (bytes.size() < kHeaderBytes) return histogram;
  const size_t index_bytes = TakeNumber(bytes, 1) == 0 ? 0 : kIndexBytes;
  const auto weight_bytes = static_cast<size_t>(std::clamp<int64_t>(TakeNumber(bytes, 1), 1, 4));
  histogram.bins_.reserve(bytes.size() / (index_bytes + weight_bytes));
  for (int64_t index = TakeNumber(bytes, kIndexBytes); bytes.size() >= index_bytes + weight_bytes;
       ++index) {
    if (index_bytes > 0) index = TakeNumber(bytes, index_bytes);
    if (const int64_t weight_ms = TakeNumber(bytes, weight_bytes);
        weight_ms > 0 && index <= kLastBin) {
      histogram.AddToBin(index, weight_ms);
    }
  }
  return histogram;
}

}  // namespace headroom
