// A program may read a view or a CSV by position, so a later release only appends columns.

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "schema/db/open.h"
#include "schema/model/text.h"
#include "tests/support/older_format.h"
#include "tests/support/process.h"

namespace headroom {
namespace {

// By view, its columns' names, one on each line.
std::map<std::string, std::string> ColumnsOfViews(const std::string& file) {
  std::map<std::string, std::string> columns;
  const std::string rows =
      Sqlite(file,
             "select v.name, c.name from sqlite_schema v, pragma_table_info(v.name) c"
             " where v.type = 'view' and v.name not glob '_*' order by c.cid");
  for (std::string_view lines = rows; !lines.empty();) {
    std::string_view line = TakeUntil(lines, '\n');
    const std::string view(TakeUntil(line, '|'));
    columns[view].append(line).append("\n");
  }
  return columns;
}

TEST(ReleasedColumns, KeepTheirPlacesInEachView) {
  const TempDir folder;
  for (int64_t format = 1; format <= CurrentFormat(); ++format) {
    const std::string file = folder / fmt::format("{}.db", format);
    CopyKeptFile(format, file);
    const auto released = ColumnsOfViews(file);
    ASSERT_TRUE(released.contains("samples"));
    OpenForWriting(file);
    auto current = ColumnsOfViews(file);
    for (const auto& [view, columns] : released)
      EXPECT_THAT(current[view], testing::StartsWith(columns)) << view << " of format " << format;
  }
}

// Each line of a list is a command line, a tab, and the header that it printed in that release.
TEST(ReleasedColumns, KeepTheirPlacesInEachCsv) {
  const TempDir folder;
  for (int64_t format = 1; format <= CurrentFormat(); ++format) {
    const std::string file = folder / fmt::format("{}.db", format);
    CopyKeptFile(format, file);
    const std::string list = fmt::format("{}format-{}-csv-headers.txt", kKeptFormatsFolder, format);
    ASSERT_TRUE(std::filesystem::exists(list)) << "list this release's CSV headers in " << list;
    const std::string headers = ReadFile(list);
    ASSERT_FALSE(headers.empty());
    for (std::string_view lines = headers; !lines.empty();) {
      std::string_view header = TakeUntil(lines, '\n');
      std::vector<std::string> words;
      for (std::string_view command = TakeUntil(header, '\t'); !command.empty();)
        words.emplace_back(TakeUntil(command, ' '));
      words.insert(words.end(), {"--db", file, "--format", "csv"});
      const std::string out = RunProcess(Headroom(words)).out;
      EXPECT_THAT(out.substr(0, out.find('\n')) + ",",
                  testing::StartsWith(std::string(header) + ","))
          << words.front() << " of format " << format;
    }
  }
}

}  // namespace
}  // namespace headroom
