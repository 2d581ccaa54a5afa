#include "recorder/os/child.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <utility>

#include "recorder/os/descriptor.h"
#include "recorder/os/log.h"

namespace headroom {
namespace {

constexpr double kRusageBlockBytes = 512;

// All but the faults, which are this process's own, and job control, which must stop it too.
sigset_t SignalsToAwait() {
  sigset_t signals{};
  sigfillset(&signals);
  for (const int number :
       {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS, SIGTSTP, SIGTTIN, SIGTTOU, SIGCONT}) {
    sigdelset(&signals, number);
  }
  return signals;
}

double TimevalUs(const timeval& time) {
  return (static_cast<double>(time.tv_sec) * 1e6) + static_cast<double>(time.tv_usec);
}

[[noreturn]] void FailToStart(const std::string& program) {
  const int status = errno == ENOENT ? 127 : 126;
  throw CannotStart(fmt::format("cannot run {}: {}", program, LastSystemError()), status);
}

// A file opened later could otherwise take a closed stderr's number, and with it the messages.
void FillStandardDescriptors() {
  int number = 0;
  while (number >= 0 && number <= STDERR_FILENO) number = open("/dev/null", O_RDWR | O_CLOEXEC);
  if (number >= 0) close(number);
}

}  // namespace

bool HasChildren() {
  siginfo_t unused{};
  return waitid(P_ALL, 0, &unused, WEXITED | WNOHANG | WNOWAIT) == 0;
}

Child::Child(std::vector<std::string> words, std::set<int64_t> strangers)
    : strangers_(std::move(strangers)), awaited_(SignalsToAwait()) {
  std::vector<char*> argv;
  argv.reserve(words.size() + 1);
  for (std::string& word : words) argv.push_back(word.data());
  argv.push_back(nullptr);
  FillStandardDescriptors();
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) FailToStart(words.front());
  const Descriptor failure_in(ends[0]);
  Descriptor failure_out(ends[1]);

  sigset_t mask_before{};
  pthread_sigmask(SIG_BLOCK, &awaited_, &mask_before);
  // While SIGCHLD is ignored the kernel discards exit statuses.
  const auto on_child_before = std::signal(SIGCHLD, SIG_DFL);
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  // Not posix_spawn: a child that shares this address space starts with its peak RSS.
  pid_ = fork();
  if (pid_ < 0) FailToStart(words.front());
  int failure = 0;
  if (pid_ == 0) {
    static_cast<void>(std::signal(SIGCHLD, on_child_before));
    pthread_sigmask(SIG_SETMASK, &mask_before, nullptr);
    execvp(words.front().c_str(), argv.data());
    failure = errno;
    [[maybe_unused]] const ssize_t written = write(failure_out.get(), &failure, sizeof failure);
    _exit(127);
  }
  failure_out = Descriptor();
  if (read(failure_in.get(), &failure, sizeof failure) <= 0) return;
  waitpid(pid_, nullptr, 0);
  errno = failure;
  FailToStart(words.front());
}

void Child::Attend(int64_t timeout_us) {
  timeout_us = std::max<int64_t>(0, timeout_us);
  const timespec timeout{timeout_us / 1'000'000, timeout_us % 1'000'000 * 1000};
  siginfo_t signal{};
  const int number = sigtimedwait(&awaited_, &signal, &timeout);
  if (number > 0 && number != SIGCHLD && !exit_code_ && !HasItToo(signal)) kill(pid_, number);
  Reap();
}

bool Child::HasItToo(const siginfo_t& signal) const {
  // A failed write here raises SIGPIPE or SIGXFSZ, and the command may signal its own group.
  if (signal.si_code != SI_KERNEL) return signal.si_pid == getpid() || signal.si_pid == pid_;
  // The terminal signals the whole foreground group, but tells only a session's leader of a hangup.
  const int number = signal.si_signo;
  const bool to_group = number == SIGINT || number == SIGQUIT || number == SIGWINCH ||
                        (number == SIGHUP && getsid(0) != getpid());
  return to_group && getpgid(pid_) == getpgrp();
}

void Child::Reap() {
  int status = 0;
  rusage usage{};
  for (pid_t pid = 0; (pid = wait4(-1, &status, WNOHANG, &usage)) > 0;) {
    if (strangers_.erase(pid) > 0) continue;
    reaped_.user_us += TimevalUs(usage.ru_utime);
    reaped_.system_us += TimevalUs(usage.ru_stime);
    reaped_.read_bytes += static_cast<double>(usage.ru_inblock) * kRusageBlockBytes;
    reaped_.write_bytes += static_cast<double>(usage.ru_oublock) * kRusageBlockBytes;
    reaped_.peak_bytes = std::max(reaped_.peak_bytes, static_cast<double>(usage.ru_maxrss) * 1024);
    if (pid != pid_) continue;
    exit_code_ = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
  }
}

ReapedUse Child::TakeReaped() { return std::exchange(reaped_, {}); }

}  // namespace headroom
