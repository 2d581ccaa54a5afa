#include <zstd.h>

#include <bit>
#include <cstring>

#include "schema/chunk/open_pack.h"
#include "tests/fuzz/require.h"
#include "tests/fuzz/targets.h"

namespace headroom {
namespace {

constexpr size_t kFuzzedColumns = 6;

void RequireReadsBack(std::span<const ChunkColumn> columns) {
  std::optional<Chunk> chunk = Chunk::Decode(EncodeChunk(columns), columns.size());
  if (!chunk) throw std::logic_error("an encoded chunk decodes");
  for (size_t column = 0; column < columns.size(); ++column) {
    for (size_t row = 0; row < chunk->rows(); ++row) {
      const std::optional<double> number = chunk->At(column, row);
      Require(number.has_value() != columns[column].is_null[row] &&
                  std::bit_cast<uint64_t>(number.value_or(0)) ==
                      std::bit_cast<uint64_t>(columns[column].numbers[row]),
              "every bit reads back");
    }
  }
}

bool DecodeAndEncodeAgain(std::string_view frame) {
  OpenPack(1000, "a,b,c,d,e").Add(1, frame);
  std::optional<Chunk> chunk = Chunk::Decode(frame, kFuzzedColumns);
  if (!chunk) return false;
  std::vector<ChunkColumn> columns(kFuzzedColumns);
  for (size_t column = 0; column < kFuzzedColumns; ++column) {
    for (size_t row = 0; row < chunk->rows(); ++row) columns[column].Add(chunk->At(column, row));
  }
  RequireReadsBack(columns);
  return true;
}

}  // namespace

bool FuzzChunk(std::string_view input) {
  ChunkColumn any_numbers;
  for (size_t row = 0; row < std::min(input.size() / sizeof(double), kMostChunkRows); ++row) {
    double number = 0;
    std::memcpy(&number, &input[row * sizeof(double)], sizeof(double));
    any_numbers.Add(number);
  }
  if (!any_numbers.numbers.empty()) RequireReadsBack({&any_numbers, 1});
  // Mutations of a frame rarely pass its checksum, so the input is also taken as a frame's content.
  std::string frame(ZSTD_compressBound(input.size()), '\0');
  frame.resize(ZSTD_compress(frame.data(), frame.size(), input.data(), input.size(), 1));
  return DecodeAndEncodeAgain(input) || DecodeAndEncodeAgain(frame);
}

}  // namespace headroom
