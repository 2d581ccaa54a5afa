#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace headroom {

// A chunk is a small table of numbers, compressed column by column without loss.
// docs/chunk-format.md has its bytes and a worked example.

inline constexpr size_t kMostChunkRows = 20'000;

struct ChunkColumn {
  std::vector<double> numbers;
  std::vector<bool> is_null;

  void Add(std::optional<double> number) {
    numbers.push_back(number.value_or(0));
    is_null.push_back(!number);
  }
};

// All columns have the same number of rows, from 1 to kMostChunkRows.
std::string EncodeChunk(std::span<const ChunkColumn> columns);

// A chunk that is decompressed, yet takes only a few bytes for each number.
class Chunk {
 public:
  // Nothing if the bytes are damaged, or do not hold that many columns.
  static std::optional<Chunk> Decode(std::string_view bytes, size_t columns);

  [[nodiscard]] size_t rows() const { return rows_; }
  // Read each column from top to bottom: going back makes it add up its differences again.
  std::optional<double> At(size_t column_index, size_t row);

 private:
  struct Column {
    uint64_t base = 0;
    uint64_t divisor = 0;
    uint64_t sum = 0;  // The base, and the differences of the first `summed_rows`.
    uint32_t summed_rows = 0;
    uint32_t first_byte = 0;
    uint8_t flags = 0;
    uint8_t planes = 0;
  };

  bool ReadHeaders(size_t columns);
  [[nodiscard]] uint64_t CodeAt(const Column& column, size_t row) const;

  size_t rows_ = 0;
  std::vector<Column> columns_;
  std::string content_;
};

}  // namespace headroom
