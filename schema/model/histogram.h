#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace headroom {

// Time spent at each level of a metric, in logarithmic bins 2% wide: the middle of a bin is within
// 1% of all that it holds. The histograms view decodes the same bins in SQL.
class Histogram {
 public:
  // Eight bytes, since a rollup of 1,000 containers holds 100,000 of them. A weight can be 4,000
  // years.
  struct Bin {
    int64_t index : 16 = 0;
    int64_t weight_ms : 48 = 0;
  };

  static double ValueOf(int64_t index);

  void Add(double value, int64_t weight_ms);
  void Merge(const Histogram& other);
  // Keeps its memory.
  void Clear() { bins_.clear(); }
  // The least value with `percent` of the weight at or below it; nothing when empty.
  [[nodiscard]] std::optional<double> Percentile(int percent) const;
  [[nodiscard]] int64_t WeightAboveMs(double value) const;
  [[nodiscard]] std::span<const Bin> bins() const { return bins_; }

  // Big-endian. A header of four bytes has the bytes per index (0 or 2), the bytes per weight (1 to
  // 4) and the first index. Then comes each bin's index and weight; or, where that is shorter, the
  // weight alone of every bin from the first on.
  [[nodiscard]] std::string Encode() const;
  static Histogram Decode(std::string_view bytes);

 private:
  void AddToBin(int64_t index, int64_t weight_ms);

  std::vector<Bin> bins_;  // Ascending by index.
};

}  // namespace headroom
