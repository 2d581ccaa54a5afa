#include "tools/bench/collect_process.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <csignal>
#include <ctime>
#include <utility>

#include "recorder/os/directory.h"
#include "recorder/os/log.h"
#include "recorder/os/signals.h"
#include "recorder/sources/parse.h"
#include "schema/model/error.h"
#include "schema/model/quantity.h"

namespace headroom {

void PauseMs(int64_t duration_ms) {
  static const Signals signals{SIGINT, SIGTERM, SIGHUP, SIGPIPE};
  if (signals.Wait(duration_ms * 1000)) throw Error("interrupted");
}

Contender::Contender(const std::function<void()>& body) : pid_(fork()) {
  if (pid_ < 0) throw Error("cannot fork: " + LastSystemError());
  if (pid_ > 0) return;
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  const sigset_t none{};
  sigprocmask(SIG_SETMASK, &none, nullptr);
  // An exception must not unwind into the parent's clean-up.
  try {
    body();
  } catch (const std::exception& failure) {
    Log(failure.what());
  }
  _exit(1);
}

Contender::~Contender() {
  if (pid_ == 0) return;
  kill(pid_, SIGKILL);
  waitpid(pid_, nullptr, 0);
}

double Contender::CpuUs() const {
  siginfo_t ended{};
  waitid(P_PID, pid_, &ended, WEXITED | WNOHANG | WNOWAIT);
  clockid_t clock = 0;
  timespec used{};
  if (ended.si_pid != 0 || clock_getcpuclockid(pid_, &clock) != 0 ||
      clock_gettime(clock, &used) != 0) {
    throw Error("a measured process ended early");
  }
  return static_cast<double>(used.tv_sec * 1'000'000'000 + used.tv_nsec) / 1000;
}

int64_t Contender::RssBytes() const {
  return PickCount(Directory("/proc").Read(fmt::format("{}/status", pid_)), "VmRSS:").value_or(0) *
         kKiB;
}

std::vector<std::string> Contender::OpenFiles() const {
  const Directory descriptors(fmt::format("/proc/{}/fd", pid_));
  std::vector<std::string> files = descriptors.List("");
  for (std::string& file : files) file = descriptors.ReadLink(file).value_or("");
  return files;
}

Cost Contender::Stop() {
  kill(pid_, SIGTERM);
  return AwaitCost(std::exchange(pid_, 0), "the recorder");
}

void BecomeCommand(std::vector<std::string> words) {
  std::vector<char*> argv;
  argv.reserve(words.size() + 1);
  for (std::string& word : words) argv.push_back(word.data());
  argv.push_back(nullptr);
  const Descriptor nowhere(open("/dev/null", O_WRONLY | O_CLOEXEC));
  if (nowhere) dup2(nowhere.get(), STDOUT_FILENO);
  execvp(argv[0], argv.data());
  throw Error(fmt::format("cannot run {}: {}", words.front(), LastSystemError()));
}

}  // namespace headroom
