#include "tools/cli/engine_answer.h"

#include <fmt/core.h>
#include <malloc.h>

#include <algorithm>

#include "recorder/ingest/prometheus/import.h"
#include "recorder/ingest/scratch_file.h"
#include "recorder/os/clock.h"
#include "recorder/os/descriptor.h"
#include "recorder/os/http_session.h"
#include "recorder/os/log.h"
#include "tools/cli/fetch_options.h"
#include "tools/cli/progress_line.h"
#include "tools/cli/shared_options.h"

namespace headroom {
namespace {

// Holds the temporary database. The replies of an interrupted run stay in it for the next.
class SummaryFolder {
 public:
  explicit SummaryFolder(const std::string& command_id)
      : path_(UserFolder("XDG_CACHE_HOME", ".cache") / command_id) {
    std::error_code reported_below;
    std::filesystem::create_directories(path_.parent_path(), reported_below);
    lock_ = LockScratchFolder(path_, "another headroom is asking that engine the same: wait for it",
                              "set XDG_CACHE_HOME to a folder that you can write");
    RemoveDatabase();
  }
  SummaryFolder(const SummaryFolder&) = delete;
  SummaryFolder& operator=(const SummaryFolder&) = delete;
  ~SummaryFolder() {
    RemoveDatabase();
    rmdir(path_.c_str());
  }

  [[nodiscard]] std::filesystem::path database() const { return path_ / "summary.db"; }

 private:
  void RemoveDatabase() const {
    for (const char* ending : {"", "-wal", "-shm", ".lock"})
      unlink((database().string() + ending).c_str());
  }

  std::filesystem::path path_;
  Descriptor lock_;
};

// Takes it off the operands.
std::optional<std::string> TakeEngineUrl(Arguments& arguments) {
  std::vector<std::string> urls = arguments.All("prometheus");
  if (!std::ranges::all_of(urls, IsServerUrl))
    arguments.Reject("prometheus", "an http or https URL");
  std::ranges::copy_if(arguments.operands, std::back_inserter(urls), IsServerUrl);
  std::erase_if(arguments.operands, IsServerUrl);
  if (urls.size() > 1) {
    throw UsageError("give one URL; for several, `import --summarize` each into one file");
  }
  return urls.empty() ? std::nullopt : std::optional(urls.front());
}

}  // namespace

Options EngineOptions() {
  return Concatenate(
      {{{"prometheus", "URL",
         "Answer from this Prometheus, Mimir, Thanos or VictoriaMetrics, in place of --db"},
        MatchOption()},
       EngineAccessOptions()});
}

void WithEngineOrFiles(const Arguments& arguments, int64_t default_window_ms,
                       const std::function<void(const Arguments&)>& answer) {
  Arguments on_files = arguments;
  const std::optional<std::string> url = TakeEngineUrl(on_files);
  if (!url) {
    if (arguments.Has("match"))
      throw UsageError("--match selects an engine's series: for files, use --filter");
    answer(on_files);
    return;
  }
  if (arguments.Has("db")) Log("--db is not read, since a URL is given");
  const int64_t now_ms = SystemClock().Now().unix_ms;
  const WindowRequest wanted = WindowRequestOf(arguments, default_window_ms, now_ms);
  const int64_t to_ms = wanted.until_ms.value_or(now_ms);
  // The answer's window starts at a whole hour.
  const int64_t from_ms = FloorTo(wanted.since_ms.value_or(to_ms - wanted.length_ms), kHourMs);
  ImportRequest request{.inputs = {*url}, .fetch = FetchRequestOf(arguments, {from_ms, to_ms})};
  FetchRequest& fetch = request.fetch;
  fetch.summarize = true;
  const SummaryFolder folder(
      StableHash(fmt::format("{}\n{}\n{}{}{}", *url, default_window_ms, fetch.matchers,
                             fetch.window_as_given, TenantOf(fetch.headers))));
  request.database = folder.database();
  ImportResult result;
  {
    ProgressLine line;
    request.progress = std::bind_front(&ProgressLine::Show, &line);
    result = Import(PrometheusFormat(), request);
  }
  for (const std::string& note : result.notes) Log(note);
  if (!result.times)
    throw Error("the engine has no samples in that window: check the times and any --match");
  std::ignore = malloc_trim(0);
  on_files.values["db"] = {request.database};
  answer(on_files);
}

}  // namespace headroom
