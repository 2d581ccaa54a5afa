#include <gmock/gmock.h>

#include <random>

#include "recorder/ingest/row_sorter.h"
#include "recorder/ingest/table/cell_number.h"
#include "recorder/ingest/table/cell_time.h"
#include "tests/support/temp_dir.h"

namespace headroom {
namespace {

int64_t DayFirstTimeMs(std::string_view cell) {
  return ParseCellTimeMs(cell, std::nullopt, [] { return DateOrder::kDayFirst; });
}

TEST(ImportedCells, EverySpellingOfATimeIsTheSameInstant) {
  for (const char* cell : {"2023-03-15T13:15:00Z",
                           "2023-03-15 13:15",
                           "2023-03-15 13:15:00 +0000 UTC",
                           "2023-03-15T14:15:00.000+01:00",
                           "2023/03/15 08:15:00 -0500",
                           "15.03.2023 13:15:00",
                           "15/3/23 1:15 PM",
                           "Wed Mar 15 13:15:00 UTC 2023",
                           "Wed, 15 Mar 2023 13:15:00 GMT",
                           "March 15th, 2023 at 1:15pm",
                           "15-Mar-23 13:15",
                           "15/Mar/2023:13:15:00 +0000",
                           "2023-03-15_13:15",
                           "2023-03-15 10:15:00 -0300 -03",
                           "2023-03-15 14:15 GMT+1",
                           "2023-03-15T18:45:00+5:30",
                           "2023. 3. 15. 13:15",
                           "2023-03-15T13:15:00.Z",
                           "15 March 2023, 13:15",
                           "Wednesday, March 15, 2023 1:15:00 PM",
                           "20230315T131500Z",
                           "20230315131500",
                           "1678886100",
                           "1678886100.0",
                           "1678886100000",
                           "1678886100000000000"}) {
    EXPECT_EQ(DayFirstTimeMs(cell), 1678886100000) << cell;
  }
  for (const char* cell : {"15 Sept 2023", "2023-09-15 UTC"}) {
    EXPECT_EQ(DayFirstTimeMs(cell), 1694736000000) << cell;
  }
}

TEST(ImportedCells, WhatIsNoTimeOrNoCertainOneIsRefused) {
  for (const char* cell : {"", "total", "2023-02-30", "2023-03-15 25:00", "13:15", "-5", "1e300",
                           "2023-03-15 13:15 CST", "1.67889E+09", "45000.55", "1969-12-31"}) {
    EXPECT_THROW(DayFirstTimeMs(cell), BadCell) << cell;
  }
}

TEST(ImportedCells, ANumberThatShowsItsDecimalMarkNeedsNoAdvice) {
  const auto never = []() -> char { throw Error("asked"); };
  for (const char* cell : {"1234567.5", "1234567,5", "1,234,567.5", "1.234.567,5", "1 234 567,5",
                           "1'234'567.5", "+1.2345675E6", "1,2345675e+06"}) {
    EXPECT_EQ(ParseCellNumber(cell, never), 1234567.5) << cell;
  }
  for (const char* cell : {"1,2,3", "1 2", "inf", "0x10", "12abc", "1e999"}) {
    EXPECT_EQ(ParseCellNumber(cell, never), std::nullopt) << cell;
  }
  EXPECT_EQ(ParseCellNumber("1,234", [] { return ','; }), 1.234);
  EXPECT_EQ(ParseCellNumber("1.234", [] { return ','; }), 1234);
}

TEST(ImportedCells, ADecimalOfAnyLengthIsTheNearestDouble) {
  std::mt19937_64 random(1);
  for (int count = 0; count < 5000; ++count) {
    std::string cell = std::to_string(random() >> (random() % 64));
    cell.insert(random() % (cell.size() + 1), ".");
    EXPECT_EQ(ParseCellNumber(cell, [] { return '.'; }), std::stod(cell)) << cell;
  }
}

TEST(RowSorter, RowsThatOutgrowItsMemoryComeBackInOrderAndOnce) {
  const TempDir dir;
  RowSorter sorter(dir.path(), 4096);
  std::mt19937 random(1);
  std::map<std::pair<int64_t, uint32_t>, double> expected;
  for (int count = 0; count < 5000; ++count) {
    StagedRow row{static_cast<int64_t>(random() % 500), static_cast<uint32_t>(random() % 10)};
    const auto value = static_cast<double>(random() % 1000);
    row.Set(Slot::kCpuLimit, value);
    sorter.Add(row);
    double& greatest = expected[{row.unix_ms, row.series}];
    greatest = std::max(greatest, value);
  }
  std::vector<std::pair<const std::pair<int64_t, uint32_t>, double>> sorted;
  const RowSorter::Repeats repeats = sorter.ForEach([&](const StagedRow& row) {
    sorted.emplace_back(std::pair(row.unix_ms, row.series), row.Get(Slot::kCpuLimit).value_or(-1));
  });
  EXPECT_TRUE(std::ranges::equal(sorted, expected));
  EXPECT_EQ(repeats.rows, 5000 - std::ssize(expected));
  EXPECT_TRUE(std::filesystem::is_empty(dir.path()));
}

}  // namespace
}  // namespace headroom
