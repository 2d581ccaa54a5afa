#include <csignal>

#include "recorder/os/partial_file.h"
#include "schema/model/error.h"
#include "tests/tools/import_fixture.h"

namespace headroom {
namespace {

namespace fs = std::filesystem;

class WrittenFiles : public ImportFixture {
 protected:
  WrittenFiles() { fs::create_directory(dir_ / "out"); }

  Words Listing() {
    Words names;
    for (const fs::directory_entry& entry : fs::directory_iterator(dir_ / "out")) {
      names.push_back(entry.path().filename());
    }
    return names;
  }
};

TEST_F(WrittenFiles, AReportThatCannotBeFinishedLeavesTheOldOne) {
  Import("a.db", {Saved("time,name,interval_s,memory_bytes\n1780272060,web,60,1G\n")});
  dir_.Write("out/report.html", "old");
  fs::permissions(dir_ / "out/report.html", fs::perms::owner_read | fs::perms::owner_write);
  Words words = Headroom({"report", "--db", dir_ / "a.db", "-o", dir_ / "out/report.html"});
  Words limited{"sh", "-c", R"(trap '' XFSZ; ulimit -f 80 && exec "$@")", "sh"};
  limited.insert(limited.end(), words.begin(), words.end());
  EXPECT_THAT(RunProcess(limited).err, testing::HasSubstr("cannot write"));
  EXPECT_EQ(ReadFile(dir_ / "out/report.html"), "old");
  EXPECT_EQ(RunProcess(words).status, 0);
  EXPECT_THAT(ReadFile(dir_ / "out/report.html"), testing::HasSubstr("</html>"));
  EXPECT_EQ(fs::status(dir_ / "out/report.html").permissions(),
            fs::perms::owner_read | fs::perms::owner_write);
  EXPECT_EQ(Listing(), Words{"report.html"});
}

TEST_F(WrittenFiles, ASignalLeavesNoLitterAndTheNextWriterRemovesThatOfAKill) {
  const auto die_while_writing = [&](int signal) {
    const PartialFile partial(dir_ / "out/copy.db");
    dir_.Write("out/copy.db.partial-journal", "half");
    std::ignore = std::raise(signal);
  };
  EXPECT_EXIT(die_while_writing(SIGTERM), testing::KilledBySignal(SIGTERM), "");
  EXPECT_EQ(Listing(), Words{});
  EXPECT_EXIT(die_while_writing(SIGKILL), testing::KilledBySignal(SIGKILL), "");
  EXPECT_EQ(Listing().size(), 2);
  ReplaceFile(dir_ / "out/copy.db", "whole");
  EXPECT_EQ(Listing(), Words{"copy.db"});
}

TEST_F(WrittenFiles, TwoWritersOfOneFileDoNotMix) {
  const PartialFile first(dir_ / "out/a");
  EXPECT_THAT([&] { ReplaceFile(dir_ / "out/a", ""); },
              testing::ThrowsMessage<Error>(testing::HasSubstr("another headroom is writing")));
}

}  // namespace
}  // namespace headroom
