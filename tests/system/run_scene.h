#pragma once

#include <gmock/gmock.h>

#include <csignal>
#include <filesystem>
#include <memory>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "tests/support/fake_host.h"
#include "tests/support/process.h"

namespace headroom {

// A scratch database for `run` and `watch`, and commands that end when the test says.
class RunScene : public testing::Test {
 protected:
  using Words = std::vector<std::string>;

  RunScene() { std::filesystem::permissions(folder.path(), std::filesystem::perms::all); }

  [[nodiscard]] Words RunLine(Words options, const Words& command) const {
    options.insert(options.begin(), {"run", "--db", db});
    options.emplace_back("--");
    options.insert(options.end(), command.begin(), command.end());
    return Headroom(options);
  }
  [[nodiscard]] Words WatchLine(pid_t pid) const {
    return Headroom({"watch", "--db", db, "--interval", "100ms", "--pid", std::to_string(pid)});
  }
  // Runs `before`, and then until Release or the test's end.
  [[nodiscard]] Words Held(const std::string& before = ":") const {
    return {"sh", "-c", before + R"(; while [ -d "$0" ] && [ ! -e "$0/go" ]; do sleep 0.05; done)",
            folder.path()};
  }
  void Release() const { folder.Write("go", ""); }

  // A daemon on a host without containers, which is listening on return.
  [[nodiscard]] std::unique_ptr<Process> StartDaemon(Words options = {}) const {
    if (!std::filesystem::exists(host / "sys")) host.AddV2Cgroup("unrelated");
    options.insert(options.begin(),
                   {"record", "--db", db, "--host-root", host.path(), "--interval", "200ms"});
    auto daemon = std::make_unique<Process>(Headroom(options));
    EXPECT_TRUE(Eventually([&] { return daemon->err().find("recording ") != std::string::npos; }));
    return daemon;
  }
  [[nodiscard]] std::string Sql(const std::string& sql) const { return Sqlite(db, sql); }
  [[nodiscard]] bool AwaitSamples(double more) const {
    if (!EventuallyTrue(db, "select count(*) > 0 from samples")) return false;
    const double wanted = SqliteNumber(db, "select count(*) from samples") + more;
    return EventuallyTrue(db, "select count(*) >= " + std::to_string(wanted) + " from samples");
  }
  [[nodiscard]] Json SummaryJson() const { return Json::parse(ReadFile(summary_file)); }

  TempDir folder;
  FakeHost host;
  std::string db = folder / "test.db";
  std::string summary_file = folder / "summary.json";
};

}  // namespace headroom
