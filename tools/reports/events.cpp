#include "tools/reports/events.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <nlohmann/json.hpp>
#include <set>

#include "schema/model/quantity.h"
#include "schema/model/text.h"
#include "tools/render/units.h"
#include "tools/reports/endings.h"

namespace headroom {
namespace {

Json DetailOf(const RecordedEvent& event) {
  const Json detail = Json::parse(event.detail_json, nullptr, false);
  return detail.is_object() ? detail : Json::object();
}

double NumberIn(const Json& detail, const std::string& key) {
  return detail.contains(key) && detail.at(key).is_number() ? detail.at(key).get<double>() : 0;
}

Unit UnitOfKey(const std::string& key) {
  return key.ends_with("_bytes") ? Unit::kBytes : Unit::kCores;
}

// A key's ending tells its unit.
std::string WordFor(const Json& detail, const std::string& key) {
  const Json value = detail.value(key, Json());
  if (value.is_null()) return "none";
  if (value.is_string()) return value;
  if (!value.is_number()) return value.dump();
  if (key.ends_with("_s")) return FormatDuration(std::llround(value.get<double>() * 1000));
  return FormatValue(value.get<double>(), UnitOfKey(key));
}

// "CPU limit" for cpu_limit_cores.
std::string PlainWordsFor(std::string key) {
  for (const std::string_view unit : {"_limit_cores", "_request_cores", "_bytes"}) {
    if (key.ends_with(unit)) key.resize(key.rfind('_'));
  }
  return ReplaceAll(ReplaceAll(std::move(key), "_", " "), "cpu", "CPU");
}

std::string WordsForChange(const Json& detail, const std::string& key) {
  const std::string previous = "previous_" + key;
  if (detail.value(previous, Json()).is_number() && detail.at(key).is_number())
    return FormatChange(NumberIn(detail, previous), NumberIn(detail, key), UnitOfKey(key));
  return WordFor(detail, previous) + " → " + WordFor(detail, key);
}

std::string DescribeChanges(const Json& detail, bool in_plain_words = false) {
  std::vector<std::string> changes;
  std::vector<std::string> consequences;
  for (const auto& [key, value] : detail.items()) {
    if (key.starts_with("previous_")) continue;
    const bool follows = key.starts_with("allocated_") || key.starts_with("allocation_") ||
                         key.ends_with("_state") || key.ends_with("_cgroup") || key == "total_gb";
    (follows ? consequences : changes)
        .push_back(fmt::format("{} {}", in_plain_words ? PlainWordsFor(key) : key,
                               WordsForChange(detail, key)));
  }
  return Join(changes.empty() ? consequences : changes, ", ");
}

std::string DescribeOomLimit(const Json& detail) {
  const std::string limit = WordFor(detail, "limit");
  const std::string size = WordFor(detail, "memory_limit_bytes");
  if (limit == "own") {
    return size == "none" ? " at a limit within it" : " at its own limit of " + size;
  }
  // The counters do not say which parent.
  const bool is_logged = WordFor(detail, "evidence") == "kernel_log" && size != "none";
  if (limit == "parent") return " at a parent's limit" + (is_logged ? " of " + size : "");
  return limit == "host" ? " as the host ran out of memory" : "";
}

// What follows the number of kills.
std::string DescribeOomKill(const Json& detail, bool of_container) {
  std::string text = of_container ? DescribeOomLimit(detail) : " outside the recorded containers";
  if (!of_container && WordFor(detail, "cgroup") != "none") {
    text += ", in " + WordFor(detail, "cgroup");
  }
  if (const Json victim = detail.value("victim", Json()); victim.is_object()) {
    text += "; the victim was " + DescribeOomProcess(victim);
  }
  if (detail.value("inferred", false)) {
    text += fmt::format(", a guess from the {}'s counter",
                        WordFor(detail, "evidence") == "host_counter" ? "host" : "parent");
    if (NumberIn(detail, "suspects") > 1) {
      text +=
          fmt::format(" (one of {} containers that vanished then)", WordFor(detail, "suspects"));
    }
  }
  return text;
}

std::string DescribeGap(const Json& detail) {
  static const std::map<std::string, std::string> causes{
      {"stopped", "the recorder was not running"},
      {"reboot", "the machine restarted"},
      {"suspend", "the machine was suspended"},
      {"late", "ticks came too late, and the next sample spans them"},
      {"storage", "the file could not be written"}};
  const auto cause = causes.find(WordFor(detail, "reason"));
  return fmt::format("{}: {}", WordFor(detail, "duration_s"),
                     cause == causes.end() ? WordFor(detail, "reason") : cause->second);
}

std::string OomKillPredicate(const RecordedEvent& event, const Json& detail) {
  const double kills = NumberIn(detail, "kills");
  const std::string rest = DescribeOomKill(detail, event.container != nullptr);
  if (!event.container) return "had " + Counted(kills, "OOM kill") + rest;
  if (IsFatalKill(event)) return "was OOM-killed" + rest;
  return fmt::format("lost {} to the OOM killer{}",
                     kills > 1 ? fmt::format("{:.0f} processes", kills) : "a process", rest);
}

std::string EventPredicate(const RecordedEvent& event) {
  const Json detail = DetailOf(event);
  const std::string& kind = event.kind;
  const std::string words = DescribeEvent(event);
  if (kind == "start") {
    const std::string image = event.container ? event.container->identity.image : "";
    return (detail.value("already_running", false) ? "was found running" : "started") +
           (image.empty() ? "" : " with " + image);
  }
  if (kind == "exit") return words.empty() ? "ended" : "ended: " + words;
  if (kind == "resize" || kind == "node_resize")
    return "was resized: " + DescribeChanges(detail, true);
  if (kind == "oom_kill") return OomKillPredicate(event, detail);
  if (kind == "release") {
    return fmt::format("began a release: {} replaces {}", WordFor(detail, "image"),
                       WordFor(detail, "previous_image"));
  }
  if (kind == "gap") return "was not sampled for " + words;
  if (kind == "clock_step") return "had its clock moved by " + WordFor(detail, "step_s");
  if (kind == "over_limit") {
    return fmt::format("went over its {} limit of {}, with {}",
                       PlainWordsFor(WordFor(detail, "resource")), WordFor(detail, "limit_bytes"),
                       WordFor(detail, "used_bytes"));
  }
  if (kind == "within_limit")
    return fmt::format("is within its {} limit again", PlainWordsFor(WordFor(detail, "resource")));
  if (kind == "storage_error") return "could not write its file: " + WordFor(detail, "error");
  if (kind == "corrupt_file") {
    return fmt::format("began a new file, and kept the damaged one as {}: {}",
                       WordFor(detail, "kept_as"), WordFor(detail, "error"));
  }
  return fmt::format("had an event {}: {}", kind, words);
}

bool IsOfPause(const RecordedEvent& event) {
  return event.container && event.container->identity.is_pause();
}

Tone ToneOf(const std::string& kind) {
  if (kind == "oom_kill" || kind == "corrupt_file") return Tone::kAlarm;
  return kind == "start" || kind == "exit" || kind == "resize" ? Tone::kPlain : Tone::kWarning;
}

}  // namespace

std::string DescribeOomProcess(const Json& process) {
  const bool has_size = process.value("rss_bytes", Json()).is_number();
  return fmt::format("{} (pid {:.0f}{})", WordFor(process, "name"), NumberIn(process, "pid"),
                     has_size ? ", " + WordFor(process, "rss_bytes") : "");
}

std::string DescribeEvent(const RecordedEvent& event) {
  const Json detail = DetailOf(event);
  if (event.kind == "start") {
    const std::string image = event.container ? event.container->identity.image : "";
    return detail.value("already_running", false) ? std::string(Trim("already running " + image))
                                                  : image;
  }
  if (event.kind == "exit") return event.container ? DescribeEnding(event.container->ending) : "";
  if (event.kind == "resize" || event.kind == "node_resize") return DescribeChanges(detail);
  if (event.kind == "oom_kill") {
    return Counted(NumberIn(detail, "kills"), "kill") +
           DescribeOomKill(detail, event.container != nullptr);
  }
  if (event.kind == "gap") return DescribeGap(detail);
  if (event.kind == "clock_step") return "the clock moved by " + WordFor(detail, "step_s");
  if (event.kind == "over_limit") {
    return fmt::format("{} at {}, of a limit of {}", WordFor(detail, "resource"),
                       WordFor(detail, "used_bytes"), WordFor(detail, "limit_bytes"));
  }
  if (event.kind == "within_limit") {
    return fmt::format("{} was over for {}, and reached {}", WordFor(detail, "resource"),
                       WordFor(detail, "duration_s"), WordFor(detail, "peak_bytes"));
  }
  std::vector<std::string> parts;
  for (const auto& [key, value] : detail.items()) {
    parts.push_back(fmt::format("{} {}", key, WordFor(detail, key)));
  }
  return Join(parts, ", ");
}

std::string EventSentence(const RecordedEvent& event) {
  return fmt::format("{} {}.",
                     event.container ? event.container->identity.name : "Node " + event.node,
                     EventPredicate(event));
}

int64_t EventDurationMs(const RecordedEvent& event) {
  return event.kind == "gap" ? std::llround(NumberIn(DetailOf(event), "duration_s") * 1000) : 0;
}

Json EventJson(const RecordedEvent& event) {
  Json row{{"time", TimeJson(event.unix_ms)}, {"unix_ms", event.unix_ms}, {"kind", event.kind}};
  row.update(IdentityJson(event.container ? *event.container : Container{.node = event.node}));
  row["detail"] = DetailOf(event);
  row["pause"] = IsOfPause(event);
  return row;
}

void WriteEvents(const Plan& plan, const std::vector<RecordedEvent>& events, const Output& output,
                 const Sink& sink) {
  if (output.format != Format::kTable) {
    DataWriter writer(WindowJson(plan), "events", EventJson({}), output.format, sink);
    for (const RecordedEvent& event : events) writer.Add(EventJson(event));
    writer.Finish();
    return;
  }
  using enum Column::Kind;
  std::set<std::string> nodes;
  for (const RecordedEvent& event : events) nodes.insert(event.node);
  Table table{
      {{"TIME", kText}, {"NODE", kName}, {"KIND", kText}, {"NAME", kName}, {"DETAIL", kProse}}};
  const bool only_pauses = std::ranges::all_of(events, IsOfPause);
  for (const RecordedEvent& event : events) {
    if (IsOfPause(event) && !only_pauses && event.kind != "oom_kill") continue;
    const std::string name = event.container ? Printable(event.container->identity.name) : "";
    table.rows.push_back({FormatLocal(event.unix_ms), nodes.size() > 1 ? event.node : "",
                          Cell(event.kind, ToneOf(event.kind)),
                          Shorten(name, output.style.width / 3), DescribeEvent(event)});
  }
  sink(WindowHeading(plan, output.style) + RenderTable(table, output.style));
}

}  // namespace headroom
