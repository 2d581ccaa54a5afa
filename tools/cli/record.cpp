#include <fmt/core.h>

#include "recorder/os/log.h"
#include "recorder/service/recorder.h"
#include "tools/cli/alerting_options.h"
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

  // The old one goes first, since it holds the port or the cursor. It is back if the new one fails.
  void Change(const std::optional<Settings>& settings) {
    if (settings == settings_) return;
    running.reset();
    try {
      if (settings) running = make_(*settings);
      settings_ = settings;
    } catch (const Error& failure) {
      Log(fmt::format("this stays as it was: {}", failure.what()));
      if (settings_) running = make_(*settings_);
    }
    Start();
  }

  std::unique_ptr<Running> running;

 private:
  std::unique_ptr<Running> (*make_)(const Settings&);
  void (*start_)(Running&);
  std::optional<Settings> settings_;
};

struct OutletOptions {
  std::optional<SiteOptions> site;
  std::optional<PushOptions> push;
  std::optional<AlertOptions> alerts;

  OutletOptions(const Arguments& arguments, const std::filesystem::path& database) {
    if (IsAskedFor(arguments, ListenFlags(""))) site = SiteOptionsOf(arguments, {database});
    if (IsAskedFor(arguments, PushFlags("push-")))
      push = PushOptionsOf(arguments, "push-", database);
    const AlertRules checked(arguments.All("alert"));
    if (IsAskedFor(arguments, AlertFlags())) alerts = AlertOptionsOf(arguments, {database});
  }
};

int RunRecord(const Arguments& arguments) {
  const RecorderOptions options = RecorderOptionsOf(arguments);
  OutletOptions outlets(arguments, options.database);
  Outlet<SiteOptions, HttpServer> server(MakeServer, StartServer, outlets.site);
  Outlet<PushOptions, PushThread> push(
      [](const PushOptions& settings) { return std::make_unique<PushThread>(settings); },
      [](PushThread& thread) { thread.Start(); }, outlets.push);
  Outlet<AlertOptions, AlertSender> alerts(
      [](const AlertOptions& settings) { return std::make_unique<AlertSender>(settings); },
      [](AlertSender& sender) { sender.Start(); }, outlets.alerts);

  RecorderHooks hooks;
  hooks.on_start = [&] {
    server.Start();
    push.Start();
    alerts.Start();
  };
  hooks.reload = [&] {
    const Arguments fresh = arguments.reread();
    RecorderOptions changed = RecorderOptionsOf(fresh);
    if (changed.database != options.database) throw Error("--db cannot change without a restart");
    outlets = OutletOptions(fresh, options.database);
    return changed;
  };
  hooks.on_reload = [&] {
    server.Change(outlets.site);
    push.Change(outlets.push);
    alerts.Change(outlets.alerts);
  };
  hooks.on_stop = [&] { server.running.reset(); };
  Record(options, hooks);
  if (alerts.running) alerts.running->Finish();
  if (push.running) push.running->Finish();
  return 0;
}

}  // namespace

Command RecordCommand() {
  return {"record",
          "",
          "Sample this machine and its containers into the database, until stopped",
          {{"", "record this machine, until stopped", kInProgramHelp},
           {"--db lab.db --interval 1s --duration 10m", "a short, close look"}},
          Concatenate({{DatabaseOption(), {"duration", "DURATION", "Stop after this long"}},
                       CollectorFlags(),
                       RetentionFlags(),
                       ListenFlags("Also do as `serve` does there, such as 127.0.0.1:9738"),
                       PushFlags("push-"),
                       AlertFlags(),
                       {AlertRuleOption()}}),
          RunRecord};
}

}  // namespace headroom
