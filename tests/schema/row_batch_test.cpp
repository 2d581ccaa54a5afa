#include "schema/db/row_batch.h"

#include <gtest/gtest.h>

#include <map>
#include <random>

#include "schema/db/open.h"
#include "tests/support/temp_dir.h"

namespace headroom {
namespace {

class RowBatchTest : public testing::Test {
 protected:
  RowBatchTest() { db_.RunScript("CREATE TABLE t (id INTEGER PRIMARY KEY, a, b)"); }

  TempDir dir_;
  Connection db_ = OpenForWriting(dir_ / "batch.db");
  BatchTable table_{"t", {"id", "a", "b"}};
};

TEST_F(RowBatchTest, EachValueKeepsItsType) {
  RowBatch batch(db_, table_);
  batch.AddRow(1);
  batch.Set(1, 2.0);
  batch.Set(2, 2.5);
  batch.AddRow(2);
  batch.Set(1, "text");
  batch.Set(2, Blob{""});
  batch.AddRow(3);
  batch.Set(2, INT64_MAX);
  batch.Flush();
  EXPECT_EQ(db_.Text("SELECT group_concat(quote(a) || ',' || quote(b), ' ') FROM t"),
            "2,2.5 'text',X'' NULL,9223372036854775807");
}

TEST_F(RowBatchTest, RowsKeepTheirIdsAndReplaceWholeRowsInAnyOrder) {
  table_.replaces = true;
  RowBatch batch(db_, table_);
  std::map<int64_t, std::pair<std::optional<int64_t>, std::optional<int64_t>>> expected;
  std::mt19937 random(1);
  int64_t id = 0;
  for (int64_t count = 0; count < 2000; ++count) {
    id = random() % 8 == 0 ? static_cast<int64_t>(random() % (count + 1)) : id + 1;
    batch.AddRow(id);
    auto& [a, b] = expected[id] = {};
    if (count % 3 != 0) batch.Set(1, a.emplace(count));
    if (count == 1500) batch.Set(2, b.emplace(count));
  }
  batch.Flush();
  decltype(expected) stored;
  for (Cursor rows = db_.Query("SELECT * FROM t"); rows.Next();) {
    stored[rows.Int(0)] = {rows.MaybeInt(1), rows.MaybeInt(2)};
  }
  EXPECT_EQ(stored, expected);
}

TEST_F(RowBatchTest, ARepeatedIdIsAnErrorAndLeavesNothingToRead) {
  RowBatch batch(db_, table_);
  for (const int64_t id : {1, 2, 2}) batch.AddRow(id);
  EXPECT_THROW(batch.Flush(), StorageError);
  EXPECT_THROW(db_.Int("SELECT c0 FROM _row_batch"), StorageError);
}

}  // namespace
}  // namespace headroom
