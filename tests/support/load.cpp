#include "tests/support/load.h"

#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <fstream>
#include <thread>
#include <vector>

#include "schema/model/error.h"
#include "schema/model/quantity.h"

namespace headroom {

Load::Load(const RuncContainer& container, const std::string& name,
           const std::function<void(double)>& step)
    : pid_(fork()) {
  if (pid_ < 0) throw Error("cannot fork");
  setpgid(pid_, pid_);
  if (pid_ > 0) return;
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  prctl(PR_SET_NAME, name.c_str());
  close_range(3, ~0U, 0);
  for (const std::string& file : container.MemberFiles()) std::ofstream(file) << 0;
  const auto start = std::chrono::steady_clock::now();
  for (auto due = start;; due += std::chrono::milliseconds(100)) {
    std::this_thread::sleep_until(due);
    step(std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  }
}

Load::~Load() {
  kill(-pid_, SIGKILL);
  waitpid(pid_, nullptr, 0);
}

void HoldHeap(double mib) {
  constexpr size_t kBlockBytes = 64 * kKiB;
  static std::vector<void*> blocks;
  const auto wanted = static_cast<size_t>(mib * kMiB / kBlockBytes);
  while (blocks.size() < wanted) {
    blocks.push_back(mmap(nullptr, kBlockBytes, PROT_READ | PROT_WRITE,
                          MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0));
  }
  for (; blocks.size() > wanted; blocks.pop_back()) munmap(blocks.back(), kBlockBytes);
}

}  // namespace headroom
