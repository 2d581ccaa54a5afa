#include "schema/chunk/chunk.h"

#include <zstd.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <memory>
#include <new>
#include <numeric>
#include <protozero/buffer_string.hpp>
#include <protozero/varint.hpp>

namespace headroom {
namespace {

// The bits of a column's first byte.
enum ColumnFlag : uint8_t {
  kAllNull = 1,
  kSomeNull = 2,
  kDifferences = 4,
  kFractions = 8,  // Its integers are 4096ths, as bytes are of a page.
  kRawBits = 16,   // Its integers are the bits of doubles.
};

constexpr double kFractionsInOne = 4096;
constexpr int kCompressionLevel = 3;
// zstd fits one Huffman code to each block. A shorter plane does not repay a block of its own.
constexpr size_t kLeastRowsForBlocks = 200;
constexpr size_t kMostBytesInColumn = 32 + (9 * kMostChunkRows);

using Integers = std::vector<uint64_t>;  // Their arithmetic wraps, so no difference overflows.

bool IsNegative(uint64_t integer) { return static_cast<int64_t>(integer) < 0; }
uint64_t Magnitude(uint64_t integer) { return IsNegative(integer) ? -integer : integer; }

double NumberOf(uint64_t integer, uint8_t flags) {
  if ((flags & kRawBits) != 0) return std::bit_cast<double>(integer);
  const auto number = static_cast<double>(static_cast<int64_t>(integer));
  return (flags & kFractions) != 0 ? number / kFractionsInOne : number;
}

// Nothing unless the integer gives back the same bits, which rules out -0 and NaN.
std::optional<uint64_t> IntegerOf(double number, uint8_t flags) {
  const auto bits = std::bit_cast<uint64_t>(number);
  if ((flags & kRawBits) != 0) return bits;
  const double scaled = (flags & kFractions) != 0 ? number * kFractionsInOne : number;
  if (!std::isless(std::abs(scaled), 0x1p62)) return std::nullopt;
  const auto integer = static_cast<uint64_t>(static_cast<int64_t>(scaled));
  if (std::bit_cast<uint64_t>(NumberOf(integer, flags)) != bits) return std::nullopt;
  return integer;
}

// A NULL repeats the number before it, or else the first, so that it adds no difference.
std::optional<Integers> IntegersOf(const ChunkColumn& column, uint8_t flags) {
  Integers integers(column.numbers.size());
  size_t source = 0;
  while (column.is_null[source]) ++source;
  for (size_t row = 0; row < integers.size(); ++row) {
    if (!column.is_null[row]) source = row;
    const std::optional<uint64_t> integer = IntegerOf(column.numbers[source], flags);
    if (!integer) return std::nullopt;
    integers[row] = *integer;
  }
  return integers;
}

struct Coding {
  uint64_t base = 0;
  uint64_t divisor = 0;
  std::vector<std::string> planes;  // The lowest byte of each row's code, then the next, and so on.

  // What Huffman codes would make of the planes, but for their tables.
  [[nodiscard]] double EntropyBits() const {
    double bits = 0;
    for (const std::string& plane : planes) {
      std::array<int, 256> counts{};
      for (const char byte : plane) ++counts[static_cast<uint8_t>(byte)];
      for (const int count : counts) {
        if (count > 0) bits += count * std::log2(static_cast<double>(plane.size()) / count);
      }
    }
    return bits;
  }
};

// `steps` are distances above the base, or else signed differences.
Coding CodingOf(uint64_t base, Integers steps, bool are_signed) {
  Coding coding{.base = base};
  for (const uint64_t step : steps) {
    if (coding.divisor == 1) break;
    coding.divisor = std::gcd(coding.divisor, are_signed ? Magnitude(step) : step);
  }
  if (coding.divisor == 0) return coding;
  uint64_t all_bits = 0;
  for (uint64_t& step : steps) {
    step = are_signed ? (Magnitude(step) / coding.divisor * 2) - (IsNegative(step) ? 1 : 0)
                      : step / coding.divisor;
    all_bits |= step;
  }
  for (int shift = 0; shift < 64 && all_bits >> shift != 0; shift += 8) {
    std::string& plane = coding.planes.emplace_back(steps.size(), '\0');
    for (size_t row = 0; row < steps.size(); ++row)
      plane[row] = static_cast<char>(steps[row] >> shift);
  }
  return coding;
}

Coding CodeValues(Integers integers) {
  const uint64_t least =
      std::ranges::min(integers, {}, [](uint64_t each) { return static_cast<int64_t>(each); });
  for (uint64_t& integer : integers) integer -= least;
  return CodingOf(least, std::move(integers), false);
}

Coding CodeDifferences(Integers integers) {
  const uint64_t first = integers.front();
  std::adjacent_difference(integers.begin(), integers.end(), integers.begin());
  integers.front() = 0;
  return CodingOf(first, std::move(integers), true);
}

// `parts` has the headers first, and then the planes.
void AppendColumn(const ChunkColumn& column, std::vector<std::string>& parts) {
  const auto nulls = std::count(column.is_null.begin(), column.is_null.end(), true);
  if (nulls == std::ssize(column.is_null)) {
    parts.front().push_back(kAllNull);
    return;
  }
  uint8_t flags = 0;
  std::optional<Integers> found = IntegersOf(column, flags);
  if (!found) found = IntegersOf(column, flags = kFractions);
  if (!found) found = IntegersOf(column, flags = kRawBits);
  const Integers integers = std::move(found).value_or(Integers{});
  Coding coding = CodeValues(integers);
  if (!coding.planes.empty()) {
    Coding differences = CodeDifferences(integers);
    if (differences.EntropyBits() < coding.EntropyBits()) {
      coding = std::move(differences);
      flags |= kDifferences;
    }
  }
  std::string& headers = parts.front();
  headers.push_back(static_cast<char>(flags | (nulls > 0 ? kSomeNull : 0)));
  protozero::add_varint_to_buffer(&headers,
                                  protozero::encode_zigzag64(static_cast<int64_t>(coding.base)));
  headers.push_back(static_cast<char>(coding.planes.size()));
  if (!coding.planes.empty()) protozero::add_varint_to_buffer(&headers, coding.divisor);
  std::ranges::move(coding.planes, std::back_inserter(parts));
  if (nulls > 0) parts.emplace_back(column.is_null.begin(), column.is_null.end());
}

std::string Compress(std::span<const std::string> parts, bool in_separate_blocks) {
  const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context(ZSTD_createCCtx(),
                                                                     ZSTD_freeCCtx);
  if (!context) throw std::bad_alloc();
  size_t content_bytes = 0;
  size_t most_bytes = 0;
  for (const std::string& part : parts) {
    content_bytes += part.size();
    most_bytes += ZSTD_compressBound(part.size());
  }
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_compressionLevel, kCompressionLevel);
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_checksumFlag, 1);
  ZSTD_CCtx_setPledgedSrcSize(context.get(), content_bytes);
  std::string frame(most_bytes, '\0');
  ZSTD_outBuffer output{frame.data(), frame.size(), 0};
  const ZSTD_EndDirective between = in_separate_blocks ? ZSTD_e_flush : ZSTD_e_continue;
  for (const std::string& part : parts) {
    ZSTD_inBuffer input{part.data(), part.size(), 0};
    const bool is_last = &part == &parts.back();
    const size_t left =
        ZSTD_compressStream2(context.get(), &output, &input, is_last ? ZSTD_e_end : between);
    // The frame has room for the worst case, so only an allocation can fail.
    if (ZSTD_isError(left) != 0 || (is_last && left != 0)) throw std::bad_alloc();
  }
  frame.resize(output.pos);
  return frame;
}

}  // namespace

std::string EncodeChunk(std::span<const ChunkColumn> columns) {
  const size_t rows = columns.front().numbers.size();
  std::vector<std::string> parts(1);
  protozero::add_varint_to_buffer(&parts.front(), rows);
  for (const ChunkColumn& column : columns) AppendColumn(column, parts);
  return Compress(parts, rows >= kLeastRowsForBlocks);
}

std::optional<Chunk> Chunk::Decode(std::string_view bytes, size_t columns) {
  // zstd reports a bad frame as a huge size.
  const uint64_t content_bytes = ZSTD_getFrameContentSize(bytes.data(), bytes.size());
  if (content_bytes > columns * kMostBytesInColumn) return std::nullopt;
  Chunk chunk;
  chunk.content_.resize(content_bytes);
  if (ZSTD_decompress(chunk.content_.data(), content_bytes, bytes.data(), bytes.size()) !=
      content_bytes) {
    return std::nullopt;
  }
  try {
    if (!chunk.ReadHeaders(columns)) return std::nullopt;
  } catch (const protozero::exception&) {
    return std::nullopt;
  }
  return chunk;
}

bool Chunk::ReadHeaders(size_t columns) {
  const char* next = content_.data();
  const char* const end = next + content_.size();
  const auto take = [&] { return protozero::decode_varint(&next, end); };
  rows_ = take();
  if (rows_ == 0 || rows_ > kMostChunkRows) return false;
  columns_.resize(columns);
  for (Column& column : columns_) {
    const uint64_t flags = take();
    if (flags >= uint64_t{2} * kRawBits) return false;
    column.flags = static_cast<uint8_t>(flags);
    if ((flags & kAllNull) != 0) continue;
    column.sum = column.base = protozero::decode_zigzag64(take());
    const uint64_t planes = take();
    if (planes > sizeof(uint64_t)) return false;
    column.planes = static_cast<uint8_t>(planes);
    if (planes > 0) column.divisor = take();
  }
  auto first_byte = static_cast<size_t>(next - content_.data());
  for (Column& column : columns_) {
    column.first_byte = static_cast<uint32_t>(first_byte);
    first_byte += rows_ * (column.planes + ((column.flags & kSomeNull) != 0 ? 1 : 0));
  }
  return first_byte == content_.size();
}

uint64_t Chunk::CodeAt(const Column& column, size_t row) const {
  uint64_t code = 0;
  for (size_t plane = 0; plane < column.planes; ++plane) {
    code |= uint64_t{static_cast<uint8_t>(content_[column.first_byte + (plane * rows_) + row])}
            << (8 * plane);
  }
  return code;
}

std::optional<double> Chunk::At(size_t column_index, size_t row) {
  Column& column = columns_[column_index];
  if ((column.flags & kAllNull) != 0 ||
      ((column.flags & kSomeNull) != 0 &&
       content_[column.first_byte + (column.planes * rows_) + row] != 0)) {
    return std::nullopt;
  }
  if ((column.flags & kDifferences) == 0) {
    return NumberOf(column.base + (CodeAt(column, row) * column.divisor), column.flags);
  }
  if (row + 1 < column.summed_rows) {
    column.sum = column.base;
    column.summed_rows = 0;
  }
  for (; column.summed_rows <= row; ++column.summed_rows) {
    column.sum += protozero::decode_zigzag64(CodeAt(column, column.summed_rows)) * column.divisor;
  }
  return NumberOf(column.sum, column.flags);
}

}  // namespace headroom
