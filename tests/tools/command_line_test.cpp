#include <gmock/gmock.h>
#include <sys/stat.h>

#include <nlohmann/json.hpp>

#include "tests/support/fake_host.h"
#include "tests/support/history_builder.h"
#include "tests/support/process.h"
#include "tools/cli/parse_options.h"
#include "tools/cli/parse_time.h"

namespace headroom {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::HasSubstr;

class CommandLine : public testing::Test {
 protected:
  CommandLine() { host.AddV2Cgroup("lab/web"); }

  // Every file in the folder, with its bytes.
  [[nodiscard]] std::map<std::string, std::string> Contents() const {
    std::map<std::string, std::string> contents;
    for (const auto& entry : fs::directory_iterator(folder.path()))
      contents[entry.path()] = ReadFile(entry.path());
    return contents;
  }
  void ExpectRefusal(const std::vector<std::string>& words, int status,
                     const std::string& cause) const {
    const auto before = Contents();
    const Finished finished = RunProcess(words);
    EXPECT_EQ(finished.status, status) << cause;
    EXPECT_THAT(finished.err, HasSubstr(cause));
    EXPECT_EQ(std::ranges::count(finished.err, '\n'), 1) << finished.err;
    EXPECT_EQ(finished.out, "");
    EXPECT_TRUE(Contents() == before) << cause;
  }
  void ExpectEveryCommandRefuses(const std::string& cause) const {
    ExpectRefusal(
        Headroom({"record", "--db", file, "--host-root", host.path(), "--duration", "1s"}), 1,
        cause);
    for (const char* command : {"status", "events", "prune"})
      ExpectRefusal(Headroom({command, "--db", file}), 1, cause);
  }
  Arguments Configured(const std::string& text, std::vector<std::string> flags = {}) {
    folder.Write("headroom.conf", text);
    flags.insert(flags.end(), {"--config", folder / "headroom.conf"});
    return ParseOptions(AllCommands().front(), flags);
  }

  FakeHost host;
  TempDir folder;
  std::string file = folder / "given.db";
};

TEST_F(CommandLine, WrongUsageGetsOneLineAndChangesNothing) {
  for (auto [words, cause] : std::vector<std::pair<std::vector<std::string>, std::string>>{
           {{"record", "--intervall", "1s"}, "did you mean --interval?"},
           {{"record", "--int", "1s"}, "no option --int"},
           {{"record", "--interval", "10ms"}, "at least 100ms"},
           {{"record", "--interval=-1"}, "not '-1'"},
           {{"record", "--interval"}, "--interval needs a value"},
           {{"record", "--max-size", "5"}, "at least 1Mi"},
           {{"record", "--retain-raw", "0"}, "--retain-raw takes a duration"},
           {{"record", "web"}, "takes only options"},
           {{"stats"}, "did you mean status?"},
           {{"status", "--format", "xml"}, "one of table, json, csv"},
           {{"status", "--at", "2026-02-30"}, "--at takes a time"},
           {{"status", "--window", "1h", "--since", "2h"}, "give one of them"},
           {{"status", "--since", "1h", "--until", "2h"}, "must be before"},
           {{"status", "--filter", "queue"}, "KEY=VALUE"},
           {{"history"}, "needs a container's name"},
           {{"history", "web", "--metric", "memory"}, "try memory_anon_bytes, memory_bytes"},
           {{"events", "--kind", "oom"}, "oom_kill"}}) {
    words.insert(words.end(), {"--db", file});
    ExpectRefusal(Headroom(words), 2, cause);
  }
}

TEST_F(CommandLine, MissingFileIsNotCreatedByReaders) {
  for (const char* command : {"status", "node", "events", "allocations", "prune"}) {
    ExpectRefusal(Headroom({command, "--db", file}), 1,
                  "does not exist: start with `headroom record");
  }
}

TEST_F(CommandLine, FileThatIsNoDatabaseIsLeftAlone) {
  folder.Write("given.db", std::string(5000, 'x'));
  ExpectEveryCommandRefuses("is not a headroom database");
}

TEST_F(CommandLine, AnotherProgramsDatabaseIsLeftAlone) {
  RunProcess({"sqlite3", file, "pragma journal_mode = wal; create table notes (text)"});
  ExpectEveryCommandRefuses("another program's database");
}

TEST_F(CommandLine, FileWhoseCreationWasCutShortIsTakenUp) {
  RunProcess({"sqlite3", file, "pragma auto_vacuum = incremental"});
  ExpectRefusal(Headroom({"status", "--db", file}), 1, "is empty");
  EXPECT_EQ(RunProcess(
                Headroom({"record", "--db", file, "--host-root", host.path(), "--duration", "1ms"}))
                .status,
            0);
}

TEST_F(CommandLine, FileFromANewerVersionIsLeftAlone) {
  OpenForWriting(file).Run("PRAGMA user_version = 99");
  ExpectEveryCommandRefuses("upgrade headroom");
}

TEST_F(CommandLine, UnreadableFileAndClosedFolderAreNamed) {
  OpenForWriting(file);
  fs::permissions(file, fs::perms::none);
  ExpectRefusal(Unprivileged(Headroom({"status", "--db", file})), 1, "Permission denied");
  chmod(folder.path().c_str(), 0555);
  ExpectRefusal(
      Unprivileged(Headroom({"record", "--db", folder / "new.db", "--host-root", host.path()})), 1,
      "a folder that you can write");
}

TEST_F(CommandLine, HostWithoutCgroupsIsRefused) {
  const FakeHost bare;
  ExpectRefusal(Headroom({"record", "--db", file, "--host-root", bare.path()}), 1, "no cgroups in");
}

TEST_F(CommandLine, EmptyFileSaysWhatToTryNext) {
  OpenForWriting(file);
  EXPECT_THAT(RunProcess(Headroom({"status", "--db", file})).err,
              HasSubstr("no samples yet: start `headroom record"));
  HistoryBuilder(file).Tick();
  const Finished no_containers = RunProcess(Headroom({"status", "--db", file}));
  EXPECT_EQ(no_containers.status, 0);
  EXPECT_THAT(no_containers.err, HasSubstr("`record --cgroup GLOB` adds cgroups"));
}

TEST_F(CommandLine, DefaultFileOfAUserIsPerHostUnderTheStateFolder) {
  if (fs::exists("/var/lib/headroom/headroom.db"))
    GTEST_SKIP() << "this machine has a system database";
  chmod(folder.path().c_str(), 0777);
  std::vector<std::string> words =
      Unprivileged(Headroom({"record", "--host-root", host.path(), "--duration", "1ms"}));
  words.insert(words.begin(),
               {"env", "-u", "HEADROOM_DB", "XDG_STATE_HOME=" + folder.path().string()});
  ASSERT_EQ(RunProcess(words).status, 0);
  EXPECT_TRUE(fs::exists(folder / ("headroom/" + ReadHostName(Directory("/")) + ".db")));
}

TEST_F(CommandLine, FlagBeatsTheConfigurationFileAndSectionsAreForTheirCommand) {
  const Arguments arguments = Configured(
      "interval = 1s\ncgroup = a/*\ncgroup = b/*\nwindow = 1h\nnode-name = x\n"
      "[record]\nnode-name = y\n[status]\ndb = other.db\n",
      {"--interval", "2s"});
  EXPECT_EQ(arguments.Text("interval"), "2s");
  EXPECT_THAT(arguments.All("cgroup"), ElementsAre("a/*", "b/*"));
  EXPECT_EQ(arguments.Text("node-name"), "y");
  EXPECT_FALSE(arguments.Has("db"));
}

TEST_F(CommandLine, ConfigurationAsPeopleSaveItReadsTheSame) {
  for (const char* text : {"\xef\xbb\xbfretain-raw = 1h\r\n",
                           "; note\n\n  Retain_Raw=\"1h\"  # why\n", "retain-raw\t=\t1h ; why"}) {
    EXPECT_EQ(Configured(text).DurationMs("retain-raw"), kHourMs) << text;
  }
  for (const auto& refused : std::vector<std::pair<std::string, std::string>>{
           {"retian-raw = 1h", "did you mean retain-raw?"},
           {"retain-raw 1h", "should read `option = value`"},
           {"interval = 1s\ninterval = 2s", "set twice"},
           {std::string("\xff\xfei\0n\0", 6), "UTF-16"},
           {std::string(2 * kMiB, '#'), "over 1Mi"}}) {
    EXPECT_THAT([&] { Configured(refused.first); },
                testing::ThrowsMessage<UsageError>(HasSubstr(refused.second)));
  }
}

TEST_F(CommandLine, AHashInAConfigurationValueStaysInIt) {
  for (const auto& [line, value] : std::vector<std::pair<std::string, std::string>>{
           {"db = node#1.db", "node#1.db"},
           {"db = node#1.db # mine", "node#1.db"},
           {"db = \"node #1 ; a.db\" ; mine", "node #1 ; a.db"},
           {"[record] db = a.db", "a.db"},
           {"db = 'it's#1.db'", "it's#1.db"},
           {"db = " + std::string(500, 'a'), std::string(500, 'a')}}) {
    EXPECT_EQ(Configured(line).Text("db"), value);
  }
}

TEST_F(CommandLine, ASwitchThatIsOffInItsSectionOverridesTheGeneralOne) {
  const Command& prune = *std::ranges::find(AllCommands(), "prune", &Command::name);
  const auto is_dry = [&](const std::string& text) {
    folder.Write("prune.conf", text);
    return ParseOptions(prune, {"--config", folder / "prune.conf"}).Has("dry-run");
  };
  EXPECT_TRUE(is_dry("dry-run = true\n"));
  EXPECT_FALSE(is_dry("dry-run = true\n[prune]\ndry-run = false\n"));
}

TEST(TimeOptions, AreLocalWithoutAZone) {
  setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3", 1);
  tzset();
  const int64_t now_ms = kTestEpochMs + 12 * kHourMs;
  for (const auto& [text, expected] : std::vector<std::pair<std::string, std::string>>{
           {"2026-03-01T03:12:00Z", "2026-03-01T03:12:00Z"},
           {"2026-03-01 03:12", "2026-03-01T02:12:00Z"},
           {"2026-07-01T03:12:05.25", "2026-07-01T01:12:05.250Z"},
           {"2026-03-01T03:12-05:30", "2026-03-01T08:42:00Z"},
           {"2026-03-01 03:12:00 UTC", "2026-03-01T03:12:00Z"},
           {"2026-03-01", "2026-02-28T23:00:00Z"},
           {"2026-03", "2026-02-28T23:00:00Z"},
           {"20260301", "2026-02-28T23:00:00Z"},
           {"2026-10-25T03:30", "2026-10-25T02:30:00Z"},
           {"2026-10-25T02:30", "2026-10-25T00:30:00Z"},  // The first of the two.
           {"2026-03-29T02:30", "2026-03-29T01:30:00Z"},  // It is skipped.
           {"03:12", "2026-03-01T02:12:00Z"},
           {"23:30", "2026-02-28T22:30:00Z"},
           {"1772323200", "2026-03-01T00:00:00Z"},
           {"2h", "2026-03-01T10:00:00Z"},
           {"2 hours ago", "2026-03-01T10:00:00Z"},
           {"yesterday", "2026-02-27T23:00:00Z"}}) {
    EXPECT_EQ(FormatUtc(ParseTimeMs(text, now_ms).value_or(0)), expected) << text;
  }
  for (const char* text : {"", "25:00", "01/02/2026", "1772323200000", "2026-03-01T03", "soon",
                           "2026-13", "2026-13-01", "2026-31-12", "2026-02-30"}) {
    EXPECT_EQ(ParseTimeMs(text, now_ms), std::nullopt) << text;
  }
  unsetenv("TZ");
  tzset();
}

}  // namespace
}  // namespace headroom
