#include "schema/chunk/chunk.h"

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <zstd.h>

#include <bit>
#include <cmath>
#include <functional>
#include <limits>
#include <random>

#include "schema/chunk/pack_cache.h"
#include "schema/model/text.h"
#include "tests/support/temp_dir.h"

namespace headroom {
namespace {

using Numbers = std::vector<std::optional<double>>;

std::vector<ChunkColumn> ColumnsOf(const std::vector<Numbers>& table) {
  std::vector<ChunkColumn> columns(table.size());
  for (size_t column = 0; column < table.size(); ++column) {
    for (const std::optional<double>& number : table[column]) columns[column].Add(number);
  }
  return columns;
}

std::optional<uint64_t> BitsOf(std::optional<double> number) {
  return number ? std::optional(std::bit_cast<uint64_t>(*number)) : std::nullopt;
}

// The example of docs/chunk-format.md.
std::string ExampleChunk() {
  const auto null = std::nullopt;
  return EncodeChunk(ColumnsOf({{1001, 1002, 1003, 1004},
                                {5000, 5000, 5000, 5000},
                                {null, 90'000, 10'000, 30'000},
                                {25'600, 25'900, 26'200, 26'500},
                                {0.5, 0.25, 0.25, 0.5},
                                {null, null, null, null}}));
}

TEST(Chunks, TheManualsExampleHasTheBytesThatItShows) {
  const std::string frame = ExampleChunk();
  std::vector<uint8_t> content(ZSTD_getFrameContentSize(frame.data(), frame.size()));
  ZSTD_decompress(content.data(), content.size(), frame.data(), frame.size());
  const std::string page = ReadFile(HEADROOM_SOURCE_DIR "/docs/chunk-format.md");
  std::string_view lines = std::string_view(page).substr(page.find("```hex\n") + 7);
  std::vector<std::string> shown;
  while (!lines.starts_with("```")) {
    std::string_view line = TakeUntil(lines, '\n');
    shown.emplace_back(Trim(TakeUntil(line, '#')));
  }
  EXPECT_EQ(fmt::format("{:02x}", fmt::join(content, " ")), Join(shown, " "));
}

TEST(Chunks, EveryBitReadsBackInAnyOrder) {
  using Limits = std::numeric_limits<double>;
  std::mt19937_64 random(17);
  const auto below = [&](uint64_t bound) { return static_cast<double>(random() % bound); };
  const std::vector<double> odd{-0.0,
                                Limits::quiet_NaN(),
                                Limits::infinity(),
                                Limits::max(),
                                0x1p63,
                                Limits::denorm_min(),
                                -0x1p63,
                                0x1p62,
                                0,
                                -0x1p62 + 512,
                                0x1p62 - 512,
                                0.1};
  double level = 0;
  const std::vector<std::function<double()>> kinds{
      [&] { return 7; },
      [&] { return below(3); },
      [&] { return below(1'000'000) * 4096; },
      [&] { return level += below(2001) - 1000; },
      [&] { return below(uint64_t{1} << 40) / 4096; },
      [&] { return below(100'000) / 15; },
      [&] { return std::ldexp(below(1000) - 500, static_cast<int>(random() % 60)); },
      [&] { return std::bit_cast<double>(random()); },
      [&] { return odd[random() % odd.size()]; },
      [&] { return odd[8 + (random() % 3)]; },
      [&] { return random() % 2 == 0 ? 0.0 : -0.0; }};
  for (const size_t rows : {1, 2, 3, 5, 12, 199, 200, 720, 721, 3000}) {
    std::vector<Numbers> table;
    for (const auto& next : kinds) {
      for (const uint64_t null_percent : {0, 10, 90, 100}) {
        Numbers& column = table.emplace_back(rows);
        for (std::optional<double>& number : column) {
          if (random() % 100 >= null_percent) number = next();
        }
      }
    }
    Chunk chunk = Chunk::Decode(EncodeChunk(ColumnsOf(table)), table.size()).value_or(Chunk{});
    ASSERT_EQ(chunk.rows(), rows);
    for (size_t column = 0; column < table.size(); ++column) {
      for (size_t step = 0; step < rows + 20; ++step) {
        const size_t row = step < rows ? step : random() % rows;
        ASSERT_EQ(BitsOf(chunk.At(column, row)), BitsOf(table[column][row]))
            << "row " << row << " of " << rows << " in column " << column;
      }
    }
  }
}

TEST(Chunks, NoFlippedBitOrLostEndGivesAWrongNumber) {
  const std::string frame = ExampleChunk();
  Chunk sound = Chunk::Decode(frame, 6).value_or(Chunk{});
  ASSERT_EQ(sound.rows(), 4);
  for (size_t bit = 0; bit < 8 * frame.size(); ++bit) {
    std::string flipped = frame;
    flipped[bit / 8] = static_cast<char>(flipped[bit / 8] ^ (1 << (bit % 8)));
    // zstd ignores a spare bit of its header.
    std::optional<Chunk> chunk = Chunk::Decode(flipped, 6);
    for (size_t cell = 0; chunk && cell < 24; ++cell)
      EXPECT_EQ(chunk->At(cell / 4, cell % 4), sound.At(cell / 4, cell % 4)) << bit;
    EXPECT_FALSE(Chunk::Decode(frame.substr(0, bit / 8), 6)) << bit;
  }
  EXPECT_FALSE(Chunk::Decode(frame, 5));
  EXPECT_FALSE(Chunk::Decode(frame, 7));
}

TEST(Chunks, TheCacheKeepsThePacksOfAllNodesForOneTime) {
  PackCache<char> cache;
  cache.Add({1, 10, 0, 59}, 'a');
  cache.Add({101, 110, 30, 89}, 'b');
  EXPECT_THAT(cache.Find(10), testing::Pointee('a'));
  EXPECT_EQ(cache.Find(11), nullptr);
  cache.Add({11, 20, 60, 119}, 'c');
  EXPECT_EQ(cache.Find(10), nullptr);
  EXPECT_THAT(cache.Find(11), testing::Pointee('c'));
  EXPECT_THAT(cache.Find(101), testing::Pointee('b'));
}

}  // namespace
}  // namespace headroom
