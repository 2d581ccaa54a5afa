#include "tools/reports/events.h"

#include <fmt/core.h>

#include <cmath>
#include <cstring>
#include <map>
#include <nlohmann/json.hpp>
#include <set>

#include "schema/model/quantity.h"
#include "schema/model/text.h"
#include "tools/render/units.h"

namespace headroom {
namespace {

Json DetailOf(const RecordedEvent& event) {
  const Json detail = Json::parse(event.detail_json, nullptr, false);
  return detail.is_object() ? detail : Json::object();
}

double NumberIn(const Json& detail, const std::string& key) {
  return detail.contains(key) && detail.at(key).is_number() ? detail.at(key).get<double>() : 0;
}

// A key's ending tells its unit.
std::string WordFor(const Json& detail, const std::string& key) {
  const Json value = detail.value(key, Json());
  if (value.is_null()) return "none";
  if (value.is_string()) return value;
  if (!value.is_number()) return value.dump();
  if (key.ends_with("_s")) return FormatDuration(std::llround(value.get<double>() * 1000));
  return FormatValue(value.get<double>(), key.ends_with("_bytes") ? Unit::kBytes : Unit::kCores);
}

std::string DescribeChanges(const Json& detail) {
  std::vector<std::string> changes;
  std::vector<std::string> consequences;
  for (const auto& [key, value] : detail.items()) {
    if (key.starts_with("previous_")) continue;
    const bool follows = key.starts_with("allocated_") || key.starts_with("allocation_") ||
                         key.ends_with("_state") || key.ends_with("_cgroup") || key == "total_gb";
    (follows ? consequences : changes)
        .push_back(fmt::format("{} {} → {}", key, WordFor(detail, "previous_" + key),
                               WordFor(detail, key)));
  }
  return Join(changes.empty() ? consequences : changes, ", ");
}

std::string DescribeOomKill(const Json& detail, bool of_container) {
  const std::string kills = Counted(NumberIn(detail, "kills"), "kill");
  if (!of_container) return kills + " outside the recorded containers";
  const std::string limit = WordFor(detail, "limit");
  const std::string size = WordFor(detail, "memory_limit_bytes");
  std::string text = kills;
  if (limit == "own")
    text += size == "none" ? " at a limit within it" : " at its own limit of " + size;
  if (limit == "parent") text += " at a parent's limit";
  if (limit == "host") text += " as the host ran out of memory";
  if (detail.value("inferred", false)) {
    text += fmt::format(", inferred from the {}'s counter",
                        WordFor(detail, "evidence") == "host_counter" ? "host" : "parent");
    if (NumberIn(detail, "suspects") > 1) {
      text += fmt::format(" ({} containers vanished then)", WordFor(detail, "suspects"));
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

std::string DescribeExit(const Json& detail) {
  std::vector<std::string> parts;
  if (detail.value("oom_killed", false)) parts.emplace_back("OOM-killed");
  if (detail.value("exit_code", Json()).is_number()) {
    parts.push_back(DescribeExitCode(detail.at("exit_code").get<int64_t>()));
  }
  return Join(parts, ", ");
}

Tone ToneOf(const std::string& kind) {
  if (kind == "oom_kill" || kind == "corrupt_file") return Tone::kAlarm;
  return kind == "start" || kind == "exit" || kind == "resize" ? Tone::kPlain : Tone::kWarning;
}

}  // namespace

std::string DescribeExitCode(int64_t code) {
  static const std::map<int64_t, std::string> of_yarn{
      {-100, "aborted"},
      {-101, "disks failed"},
      {-102, "preempted"},
      {-103, "killed over its virtual memory limit"},
      {-104, "killed over its physical memory limit"},
      {-105, "killed by the application master"},
      {-106, "killed by the ResourceManager"},
      {-107, "killed after its application ended"},
      {-108, "killed by the container scheduler"},
      {-109, "killed for excess logs"}};
  if (of_yarn.contains(code)) return fmt::format("exit code {} (YARN: {})", code, of_yarn.at(code));
  const char* signal =
      code > 128 && code < 160 ? sigabbrev_np(static_cast<int>(code - 128)) : nullptr;
  return fmt::format("exit code {}{}", code,
                     signal == nullptr ? "" : fmt::format(" (SIG{})", signal));
}

std::string DescribeEvent(const RecordedEvent& event) {
  const Json detail = DetailOf(event);
  if (event.kind == "start") {
    const std::string image = event.container ? event.container->identity.image : "";
    return detail.value("already_running", false) ? std::string(Trim("already running " + image))
                                                  : image;
  }
  if (event.kind == "exit") return DescribeExit(detail);
  if (event.kind == "resize" || event.kind == "node_resize") return DescribeChanges(detail);
  if (event.kind == "oom_kill") return DescribeOomKill(detail, event.container != nullptr);
  if (event.kind == "gap") return DescribeGap(detail);
  if (event.kind == "clock_step") return "the clock moved by " + WordFor(detail, "step_s");
  std::vector<std::string> parts;
  for (const auto& [key, value] : detail.items()) {
    parts.push_back(fmt::format("{} {}", key, WordFor(detail, key)));
  }
  return Join(parts, ", ");
}

Json EventJson(const RecordedEvent& event) {
  Json row{{"time", TimeJson(event.unix_ms)}, {"unix_ms", event.unix_ms}, {"kind", event.kind}};
  row.update(IdentityJson(event.container ? *event.container : Container{.node = event.node}));
  row["detail"] = DetailOf(event);
  return row;
}

std::string RenderEvents(const Window& window, const std::vector<RecordedEvent>& events,
                         const Output& output) {
  const Plan plan{.window = window};
  if (output.format != Format::kTable) {
    Json document = WindowJson(plan);
    Json& rows = document["events"] = Json::array();
    for (const RecordedEvent& event : events) rows.push_back(EventJson(event));
    return RenderData(document, "events", EventJson({}), output.format);
  }
  using enum Column::Kind;
  std::set<std::string> nodes;
  for (const RecordedEvent& event : events) nodes.insert(event.node);
  Table table{
      {{"TIME", kText}, {"NODE", kName}, {"KIND", kText}, {"NAME", kName}, {"DETAIL", kProse}}};
  for (const RecordedEvent& event : events) {
    const std::string name = event.container ? Printable(event.container->identity.name) : "";
    table.rows.push_back({FormatLocal(event.unix_ms), nodes.size() > 1 ? event.node : "",
                          Cell(event.kind, ToneOf(event.kind)),
                          Shorten(name, output.style.width / 3), DescribeEvent(event)});
  }
  return WindowHeading(plan, output.style) + RenderTable(table, output.style);
}

}  // namespace headroom
