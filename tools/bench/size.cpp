#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "recorder/os/clock.h"
#include "recorder/os/directory.h"
#include "recorder/os/http_session.h"
#include "recorder/sources/parse.h"
#include "tools/bench/benchmarks.h"
#include "tools/bench/comparison.h"
#include "tools/bench/measure.h"
#include "tools/bench/trace.h"

namespace headroom {
namespace {

// One of Prometheus's blocks.
constexpr int64_t kSizedSpanMs = 2 * kHourMs;
constexpr int64_t kSizedIntervalMs = 5 * kSecondMs;
constexpr int64_t kSizedSamples = kSimulatedContainers * kSizedSpanMs / kSizedIntervalMs;

int64_t WrittenBytes(int64_t pid) {
  return PickCount(Directory("/proc").Read(fmt::format("{}/io", pid)), "wchar:").value_or(0);
}

// All pages that packed samples need: their chunks, the node's, and the ticks with their indexes.
int64_t PackedBytes(const std::string& file) {
  return OpenForReading(file)
      .Int(
          "SELECT sum(pgsize) FROM dbstat('main', 1) WHERE name GLOB '*_chunk'"
          " OR name GLOB '?pack*' OR name GLOB '?tick*'")
      .value_or(0);
}

void PrintSize(std::string_view store, int64_t kept_bytes, int64_t written_bytes,
               std::string_view verdict = "") {
  fmt::print("{:18} {:6.1f} on disk, {:6.1f} written{}\n", store,
             static_cast<double>(kept_bytes) / kSizedSamples,
             static_cast<double>(written_bytes) / kSizedSamples, verdict);
}

}  // namespace

void BenchSize(const std::filesystem::path& folder) {
  const Trace trace = LoadTrace(folder);
  const TempDir scratch;
  const std::string file = scratch / "a.db";
  const int64_t start_ms = FloorTo(SystemClock().Now().unix_ms, kSizedSpanMs) - kSizedSpanMs;
  fmt::print("bytes for a sample of a container, over two hours of 100 at 5 s\n");
  int64_t written_bytes = -WrittenBytes(getpid());
  Simulation(file, start_ms, trace.Replay(start_ms))
      .RunUntil(start_ms + kSizedSpanMs, kSizedIntervalMs, 1);
  written_bytes += WrittenBytes(getpid());
  PrintSize("headroom, as rows", SizesOf(file).file_bytes, written_bytes,
            fmt::format(": target 250 written, {}",
                        written_bytes <= 250 * kSizedSamples ? "met" : "MISSED"));
  // The stores are sent the packed samples, so they have the same series.
  written_bytes -= WrittenBytes(getpid());
  {
    Store store(file);
    store.SetPolicy({.raw_ms = 1});
    store.Prune();
  }
  written_bytes += WrittenBytes(getpid());
  const int64_t packed_bytes = PackedBytes(file);
  PrintSize("headroom, packed", packed_bytes, written_bytes,
            fmt::format("; the whole file has {:.1f}",
                        static_cast<double>(SizesOf(file).file_bytes) / kSizedSamples));

  const PrivateNetwork network;
  const auto push = [&](const Engine& engine) {
    const TempDir cursor;
    MeasureCommand({HEADROOM_BINARY, "push", "--once", "--db", file, "--url", engine.write_url,
                    "--cursor", cursor / "cursor"});
  };
  {
    const TempDir data;
    const Engine engine(network, "prometheus", data.path(), {"--web.enable-admin-api"});
    push(engine);
    HttpSession().Make(
        {engine.url + "/api/v1/admin/tsdb/snapshot", {}, "", kMinuteMs, "", [](std::string_view) {
         }});
    PrintSize("Prometheus", FolderBytes(data / "data/snapshots"), WrittenBytes(engine.pid()));
  }
  const TempDir data;
  const Engine engine = StartVictoriaMetrics(network, data.path());
  push(engine);
  MergeFully(engine);
  const int64_t their_bytes = FolderBytes(data / "data/data") + FolderBytes(data / "data/indexdb");
  const double ratio = static_cast<double>(packed_bytes) / static_cast<double>(their_bytes);
  PrintSize("VictoriaMetrics", their_bytes, WrittenBytes(engine.pid()),
            fmt::format(": packed is {:.2f} of it, target 0.8, {}", ratio,
                        ratio <= 0.8 ? "met" : "MISSED"));
}

}  // namespace headroom
