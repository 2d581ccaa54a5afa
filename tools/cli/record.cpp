#include "recorder/service/recorder.h"
#include "tools/cli/pushing_options.h"
#include "tools/cli/recording_options.h"
#include "tools/cli/serving_options.h"
#include "tools/cli/shared_options.h"
#include "tools/push/push_thread.h"

namespace headroom {
namespace {

RecorderOptions RecorderOptionsOf(const Arguments& arguments) {
  RecorderOptions options{.duration_ms = arguments.DurationMs("duration"),
                          .collector = CollectorOptionsOf(arguments),
                          .retention = RetentionOf(arguments, {})};
  options.database = DatabaseToRecord(arguments);
  return options;
}

// Something that runs beside the recorder while its options are given.
template <typename Settings, typename Running>
class Outlet {
 public:
  Outlet(std::unique_ptr<Running> (*make)(const Settings&), void (*start)(Running&),
         std::optional<Settings> settings)
      : make_(make), start_(start), settings_(std::move(settings)) {
    if (settings_) running = make_(*settings_);
  }

  void Start() {
    if (running) start_(*running);
  }

  // The old one goes first, since it holds the port or the cursor. It is back if this throws.
  void Change(const std::optional<Settings>& settings) {
    if (settings == settings_) return;
    running.reset();
    try {
      if (settings) running = make_(*settings);
      settings_ = settings;
    } catch (const Error&) {
      if (settings_) running = make_(*settings_);
      Start();
      throw;
    }
    Start();
  }

  std::unique_ptr<Running> running;

 private:
  std::unique_ptr<Running> (*make_)(const Settings&);
  void (*start_)(Running&);
  std::optional<Settings> settings_;
};

int RunRecord(const Arguments& arguments) {
  const RecorderOptions options = RecorderOptionsOf(arguments);
  const auto site_of = [&](const Arguments& given) {
    return given.Has("listen") ? std::optional(SiteOptionsOf(given, {options.database}))
                               : std::nullopt;
  };
  const auto push_of = [&](const Arguments& given) {
    return given.Has("push-url") ? std::optional(PushOptionsOf(given, "push-", options.database))
                                 : std::nullopt;
  };
  Outlet<SiteOptions, HttpServer> server(MakeServer, StartServer, site_of(arguments));
  Outlet<PushOptions, PushThread> push(
      [](const PushOptions& settings) { return std::make_unique<PushThread>(settings); },
      [](PushThread& thread) { thread.Start(); }, push_of(arguments));
  const auto start = [&] {
    server.Start();
    push.Start();
  };
  const auto reload = [&] {
    const Arguments fresh = arguments.reread();
    RecorderOptions changed = RecorderOptionsOf(fresh);
    if (changed.database != options.database) throw Error("--db cannot change without a restart");
    const std::optional<PushOptions> pushing = push_of(fresh);
    server.Change(site_of(fresh));
    push.Change(pushing);
    return changed;
  };
  Record(options, {start, reload, [&] { server.running.reset(); }});
  if (push.running) push.running->Finish();
  return 0;
}

}  // namespace

Command RecordCommand() {
  return {"record", "", "Sample this machine and its containers into the database, until stopped",
          Concatenate({{DatabaseOption(), {"duration", "DURATION", "Stop after this long"}},
                       CollectorFlags(),
                       RetentionFlags(),
                       ListenFlags("Also do as `serve` does there, such as 127.0.0.1:9738"),
                       PushFlags("push-")}),
          RunRecord};
}

}  // namespace headroom
