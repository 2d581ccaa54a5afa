// Real containers that go wrong in each way, beside some that only look as if they might.

#include <fcntl.h>
#include <fmt/core.h>
#include <gmock/gmock.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cmath>
#include <csignal>
#include <nlohmann/json.hpp>

#include "recorder/os/descriptor.h"
#include "schema/model/quantity.h"
#include "tests/support/load.h"
#include "tests/support/runc_fixture.h"

namespace headroom {
namespace {

constexpr int64_t kTroubleLimitMib = 32;
constexpr int64_t kPieceBytes = 64 * kKiB;

// Goes on with `file`, a piece at a time, up to so many MiB in all.
void ReadPieces(const std::string& file, int64_t file_mib, double mib) {
  static const Descriptor opened(open(file.c_str(), O_RDONLY | O_CLOEXEC));
  static std::array<char, kPieceBytes> piece;
  // Read-ahead would fill and empty the cache in steps of several MiB, which differ by disk.
  posix_fadvise(opened.get(), 0, 0, POSIX_FADV_RANDOM);
  for (static int64_t done_bytes = 0; static_cast<double>(done_bytes) < mib * kMiB;
       done_bytes += kPieceBytes) {
    std::ignore = pread(opened.get(), piece.data(), piece.size(), done_bytes % (file_mib * kMiB));
  }
}

void FillTmpfs(double mib) {
  static const Descriptor file(memfd_create("filled", 0));
  std::ignore = posix_fallocate(file.get(), 0, std::llround(mib * kMiB) + 1);
}

void FillPipes(double mib) {
  static const std::array<char, kPieceBytes> piece{};
  for (static int64_t done_bytes = 0; static_cast<double>(done_bytes) < mib * kMiB;
       done_bytes += kPieceBytes) {
    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_NONBLOCK) != 0) return;
    std::ignore = write(ends[1], piece.data(), piece.size());
    close(ends[1]);
  }
}

void ForkIdler(double /*seconds*/) {
  if (fork() == 0) pause();
}

// The guest has no file system with a page cache, but its scratch disk has one.
std::string GuestDisk() {
  const char* disk = std::getenv("HEADROOM_GUEST_DISK");
  return disk != nullptr ? disk : "";
}

std::string CachedFile(const Descriptor& sparse, int64_t mib) {
  if (!GuestDisk().empty()) return GuestDisk();
  EXPECT_EQ(ftruncate(sparse.get(), mib * kMiB), 0);
  return fmt::format("/proc/{}/fd/{}", getpid(), sparse.get());
}

Descriptor SparseFile() {
  return Descriptor(open(std::filesystem::path(HEADROOM_BINARY).parent_path().c_str(),
                         O_TMPFILE | O_RDWR | O_CLOEXEC, 0600));
}

TEST_F(Runc, TroubleIsAnnouncedAndExplainedAndItsLookalikesAreNot) {
  std::map<std::string, RuncContainer> containers;
  for (const std::string name :
       {"leaky", "tmpfs", "pipes", "forker", "cache", "warm", "sawtooth", "thrasher"}) {
    containers.try_emplace(
        name, lab_, name,
        RuncOptions{
            .memory_limit_bytes = kTroubleLimitMib * kMiB, .pids_limit = 20, .disk = GuestDisk()});
  }
  const Descriptor streamed = SparseFile();
  const Descriptor looped = SparseFile();
  const std::string streamed_file = CachedFile(streamed, 64);
  const std::string looped_file = CachedFile(looped, 64);
  LiveRecording recording = Record("1s");

  // The three that grow reach the limit after some 40 s.
  const Load steady(containers.at("leaky"), "steady", [](double /*seconds*/) { HoldHeap(6); });
  const Load leaker(containers.at("leaky"), "leaker",
                    [](double seconds) { HoldHeap(0.6 * seconds); });
  const Load filler(containers.at("tmpfs"), "filler",
                    [](double seconds) { FillTmpfs(0.75 * seconds); });
  const Load piper(containers.at("pipes"), "piper",
                   [](double seconds) { FillPipes(0.75 * seconds); });
  const Load forker(containers.at("forker"), "forker", ForkIdler);
  const Load warm(containers.at("warm"), "warm",
                  [](double seconds) { HoldHeap(27 * (1 - std::exp(-seconds / 5))); });
  const Load collector(containers.at("sawtooth"), "collector",
                       [](double seconds) { HoldHeap(12 + (2 * std::fmod(seconds, 8))); });
  {
    const Load reader(containers.at("cache"), "reader", [&](double seconds) {
      ReadPieces(streamed_file, 64, std::min(64.0, 1.3 * seconds));
    });
    ASSERT_TRUE(EventuallyTrue(recording.file(),
                               "SELECT count(DISTINCT name) = 3 FROM events WHERE kind = "
                               "'oom_kill' AND name IN ('leaky', 'tmpfs', 'pipes')",
                               120));
    EXPECT_GT(std::stod(recording.Sql(
                  "SELECT max(memory_usage_bytes) FROM samples WHERE name = 'cache'")),
              0.9 * kTroubleLimitMib * kMiB);
  }
  const Load thrasher(containers.at("thrasher"), "thrasher",
                      [&](double seconds) { ReadPieces(looped_file, 64, 100 * seconds); });
  ASSERT_TRUE(EventuallyTrue(
      recording.file(), "SELECT sum(refaults) > 30000 FROM samples WHERE name = 'thrasher'", 60));
  recording.process().Stop(SIGTERM);

  const Json fired = HeadroomJson({"alerts", "--window", "1h", "--db", recording.file()})["alerts"];
  std::map<std::string, std::map<std::string, Json>> alerts;
  for (const Json& alert : fired) {
    if (alert["name"].is_string()) alerts[alert["name"]][alert["kind"]] = alert;
  }
  for (const char* name : {"cache", "warm", "sawtooth"})
    EXPECT_FALSE(alerts.contains(name)) << fired;
  EXPECT_TRUE(alerts["forker"].contains("pids_limit_soon")) << fired;
  for (const char* name : {"leaky", "tmpfs"}) {
    ASSERT_TRUE(alerts[name].contains("memory_limit_soon")) << name << fired;
    const double notice_s = std::stod(
        recording.Sql(fmt::format("SELECT unixepoch('{}') - unixepoch('{}')",
                                  alerts[name]["oom_kill"]["from"].get<std::string>(),
                                  alerts[name]["memory_limit_soon"]["from"].get<std::string>())));
    EXPECT_GE(notice_s, 5) << name;
  }

  const auto why = [&](const char* name) {
    return HeadroomJson({"why", name, "--db", recording.file()});
  };
  for (const auto& [name, verdict] : {std::pair("leaky", "heap_leak"),
                                      {"tmpfs", "full_tmpfs"},
                                      {"pipes", "kernel_leak"},
                                      {"thrasher", "thrashing"},
                                      {"forker", "task_limit"},
                                      {"cache", "none"},
                                      {"warm", "none"}}) {
    EXPECT_EQ(why(name)["verdict"], verdict) << why(name)["findings"];
  }
  EXPECT_EQ(why("leaky")["process_that_grew"]["process"], "leaker");
  EXPECT_EQ(why("leaky")["process_that_grew"]["pid"], leaker.pid());
}

}  // namespace
}  // namespace headroom
