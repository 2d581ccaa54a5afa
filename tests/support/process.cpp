#include "tests/support/process.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <cmath>
#include <csignal>
#include <nlohmann/json.hpp>
#include <stdexcept>
#include <thread>

namespace headroom {

Process::Process(const std::vector<std::string>& words) {
  std::vector<std::string> owned = words;
  std::vector<char*> argv;
  argv.reserve(owned.size() + 1);
  for (std::string& word : owned) argv.push_back(word.data());
  argv.push_back(nullptr);
  posix_spawn_file_actions_t files{};
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_addopen(&files, 0, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&files, 1, (output_ / "out").c_str(), O_WRONLY | O_CREAT, 0644);
  posix_spawn_file_actions_addopen(&files, 2, (output_ / "err").c_str(), O_WRONLY | O_CREAT, 0644);
  // A shell starts background jobs with SIGINT ignored, which children would inherit.
  posix_spawnattr_t attributes{};
  posix_spawnattr_init(&attributes);
  sigset_t all{};
  sigfillset(&all);
  posix_spawnattr_setsigdefault(&attributes, &all);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF);
  const int failure = posix_spawnp(&pid_, argv[0], &files, &attributes, argv.data(), environ);
  posix_spawn_file_actions_destroy(&files);
  posix_spawnattr_destroy(&attributes);
  if (failure != 0) throw std::runtime_error("cannot start " + words.front());
}

Process::~Process() {
  if (pid_ <= 0) return;
  kill(pid_, SIGKILL);
  waitpid(pid_, nullptr, 0);
}

void Process::Signal(int number) const {
  if (pid_ > 0) kill(pid_, number);
}

Finished Process::Wait() {
  int status = 0;
  if (pid_ <= 0 || waitpid(std::exchange(pid_, -1), &status, 0) < 0) return {};
  return {WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status),
          ReadFile(output_ / "out"), err()};
}

Finished RunProcess(const std::vector<std::string>& words) { return Process(words).Wait(); }

std::vector<std::string> Headroom(std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), HEADROOM_BINARY);
  return arguments;
}

Json HeadroomJson(std::vector<std::string> arguments) {
  arguments.insert(arguments.end(), {"--format", "json"});
  const Finished finished = RunProcess(Headroom(arguments));
  if (finished.status != 0) throw std::runtime_error(finished.err);
  return Json::parse(finished.out);
}

std::vector<std::string> Unprivileged(std::vector<std::string> words) {
  if (geteuid() != 0) return words;
  if (words.front() == HEADROOM_BINARY) {
    // The build folder may be closed to others.
    static const TempDir open_folder;
    words.front() = open_folder / "headroom";
    std::filesystem::copy_file(HEADROOM_BINARY, words.front(),
                               std::filesystem::copy_options::skip_existing);
  }
  words.insert(words.begin(), {"setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"});
  return words;
}

bool HasProgram(const std::string& name) {
  return RunProcess({"sh", "-c", "command -v \"$0\"", name}).status == 0;
}

std::string Sqlite(const std::string& file, const std::string& sql, const std::string& shell) {
  Finished finished =
      RunProcess({shell, "-init", "/dev/null", "-readonly", "-cmd", ".timeout 5000", file, sql});
  if (finished.status != 0) throw std::runtime_error(finished.err);
  if (finished.out.ends_with('\n')) finished.out.pop_back();
  return finished.out;
}

std::vector<std::string> OldSqliteFolders() {
  const char* parent = std::getenv("HEADROOM_TEST_OLD_SQLITE");
  if (parent == nullptr) return {};
  std::vector<std::string> folders;
  for (const auto& entry : std::filesystem::directory_iterator(parent))
    folders.push_back(entry.path());
  return folders;
}

double SqliteNumber(const std::string& file, const std::string& sql) {
  const std::string text = Sqlite(file, sql);
  return text.empty() ? NAN : std::stod(text);
}

bool Eventually(const std::function<bool()>& condition, int timeout_s) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(timeout_s);
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(40));
  }
  return true;
}

bool EventuallyTrue(const std::string& file, const std::string& sql, int timeout_s) {
  return Eventually([&] { return RunProcess({"sqlite3", "-readonly", file, sql}).out == "1\n"; },
                    timeout_s);
}

}  // namespace headroom
