#pragma once

#include <sys/types.h>

#include <functional>
#include <string>
#include <vector>

#include "schema/model/json.h"
#include "tests/support/temp_dir.h"

namespace headroom {

struct Finished {
  int status = -1;  // 128 + N after signal N.
  std::string out;
  std::string err;
};

// A child process with no input. It is killed if it still runs at the end.
class Process {
 public:
  explicit Process(const std::vector<std::string>& words);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  [[nodiscard]] pid_t pid() const { return pid_; }
  void Signal(int number) const;
  // What it has written there so far.
  [[nodiscard]] std::string err() const { return ReadFile(output_ / "err"); }
  Finished Wait();
  Finished Stop(int signal) {
    Signal(signal);
    return Wait();
  }

 private:
  TempDir output_;
  pid_t pid_ = -1;
};

Finished RunProcess(const std::vector<std::string>& words);
// The command line of the program under test.
std::vector<std::string> Headroom(std::vector<std::string> arguments);
// Adds --format json. Throws if the command fails.
Json HeadroomJson(std::vector<std::string> arguments);
// The same command line for a user without privileges: nobody, when the tests run as root.
std::vector<std::string> Unprivileged(std::vector<std::string> words);
bool HasProgram(const std::string& name);

// What a stock `sqlite3 -readonly` prints, without the last newline. Throws if it fails.
std::string Sqlite(const std::string& file, const std::string& sql,
                   const std::string& shell = "sqlite3");
// The folders of old SQLite releases in $HEADROOM_TEST_OLD_SQLITE, each with bin, include and lib.
std::vector<std::string> OldSqliteFolders();
// The one number that it prints; NaN for NULL.
double SqliteNumber(const std::string& file, const std::string& sql);

// Polls until the condition holds; false after `timeout_s`.
bool Eventually(const std::function<bool()>& condition, int timeout_s = 30);
// The same for a query that gives 1, in a file that need not exist yet.
bool EventuallyTrue(const std::string& file, const std::string& sql, int timeout_s = 30);

}  // namespace headroom
