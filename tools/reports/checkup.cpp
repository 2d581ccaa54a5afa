#include "tools/reports/checkup.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "schema/db/layout.h"
#include "schema/model/text.h"
#include "tools/render/units.h"

namespace headroom {
namespace {

using Result = Checkup::Result;
constexpr std::array<std::string_view, 3> kResultNames{"ok", "warning", "failed"};

Result WarnIf(bool condition) { return condition ? Result::kWarning : Result::kOk; }
std::string Size(int64_t bytes) { return FormatBytes(static_cast<double>(bytes)); }

Json CheckJson(const Checkup::Check& check) {
  return {{"subject", check.subject},
          {"check", check.name},
          {"result", kResultNames[static_cast<size_t>(check.result)]},
          {"detail", check.detail}};
}

Json FileJson(const FileHealth& health) {
  Json row{{"file", health.file.string()},
           {"faults", health.faults},
           {"file_bytes", health.sizes.file_bytes},
           {"wal_bytes", health.sizes.wal_bytes},
           {"recorder", nullptr}};
  if (const std::optional<RecorderHealth>& recorder = health.recorder) {
    row["recorder"] = {
        {"newest_tick", TimeJson(recorder->newest_ms)},
        {"ticks", recorder->ticks},
        {"tick_duration_s_mean", recorder->mean_tick_us / 1e6},
        {"tick_duration_s_max", static_cast<double>(recorder->longest_tick_us) / 1e6},
        {"skipped_ticks", recorder->skipped_ticks},
        {"dropped_ticks", recorder->dropped_ticks},
        {"queue_depth_max", recorder->deepest_queue},
        {"errors", recorder->errors}};
  }
  return row;
}

std::string CheckupText(const Checkup& checkup, const Style& style) {
  using enum Column::Kind;
  std::vector<std::string> sections;
  const auto add_section = [&](const std::string& title, const Table& table) {
    if (table.rows.empty()) return;
    sections.push_back(Paint(Printable(title), Tone::kHeading, style) + "\n" +
                       RenderTable(table, style));
  };
  const auto add_checks = [&](const std::string& subject) {
    Table table{{{"CHECK", kText}, {"RESULT", kText}, {"DETAIL", kProse}}};
    for (const Checkup::Check& check : checkup.checks) {
      const auto index = static_cast<size_t>(check.result);
      const Tone tone = std::array{Tone::kPlain, Tone::kWarning, Tone::kAlarm}[index];
      if (check.subject == subject)
        table.rows.push_back({check.name, Cell(kResultNames[index], tone), check.detail});
    }
    add_section(subject == "host" ? "This host" : subject, table);
  };
  add_checks("host");
  Table discovered{{{"NAME", kName}, {"RUNTIME", kText}, {"CGROUP", kName}}};
  for (const Identity& each : checkup.discovered)
    discovered.rows.push_back({each.name, each.runtime, each.cgroup});
  add_section("Discovered", discovered);
  Table unmatched{{{"CGROUP", kProse}}};
  for (const std::string& cgroup : checkup.unmatched_cgroups) unmatched.rows.push_back({cgroup});
  add_section("Populated cgroups that nothing matched (`record --cgroup GLOB` adds them)",
              unmatched);
  std::string previous = "host";
  for (const Checkup::Check& check : checkup.checks) {
    if (std::exchange(previous, check.subject) != check.subject) add_checks(check.subject);
  }
  return Join(sections, "\n");
}

}  // namespace

void Checkup::AddFile(const FileHealth& health, int64_t now_ms) {
  files.push_back(health);
  const auto add = [&](std::string_view name, Result result, const std::string& detail) {
    checks.push_back({health.file.string(), std::string(name), result, detail});
  };
  if (!health.faults.empty()) {
    add("integrity", Result::kFailed, Join(health.faults, "; "));
    return;
  }
  add("integrity", Result::kOk,
      fmt::format("format {}, {}", health.format,
                  Counted(static_cast<double>(health.containers), "container")));
  const FileSizes& sizes = health.sizes;
  const bool wal_is_held = sizes.wal_bytes > health.policy.WalAllowanceBytes();
  add("size",
      WarnIf(wal_is_held || sizes.file_bytes + sizes.wal_bytes > health.policy.max_size_bytes),
      fmt::format("{} and a WAL of {}, of at most {}{}", Size(sizes.file_bytes),
                  Size(sizes.wal_bytes), Size(health.policy.max_size_bytes),
                  wal_is_held ? "; is a reader holding a transaction?" : ""));
  const auto add_tier = [&](std::string_view name, const TierContents& tier, int64_t age_ms) {
    add(fmt::format("{} tier", name), Result::kOk,
        fmt::format("{}{}, kept {}", Counted(static_cast<double>(tier.rows), "row"),
                    tier.oldest_ms
                        ? " since " + FormatLocal(*tier.oldest_ms - SpanMs(tier.tier), "%F %R %Z")
                        : "",
                    age_ms >= kForever ? "forever" : FormatDuration(age_ms)));
  };
  for (const TierContents& tier : health.tiers) {
    const RetentionPolicy& policy = health.policy;
    const bool is_raw = tier.tier == Tier::kRaw;
    add_tier(TierName(tier.tier), tier, is_raw ? policy.raw_ms : policy.AgeMs(tier.tier));
    if (is_raw && (policy.packs() || health.packed.rows > 0))
      add_tier("packed", health.packed, policy.AgeMs(Tier::kRaw));
  }
  if (!health.recorder) return;
  const RecorderHealth& recorder = *health.recorder;
  const int64_t age_ms = now_ms - recorder.newest_ms;
  add("newest tick", WarnIf(age_ms > kMinuteMs + 2 * recorder.interval_ms),
      fmt::format("{} ago, at an interval of {}", FormatDuration(age_ms),
                  FormatDuration(recorder.interval_ms)));
  add("ticks", WarnIf(recorder.skipped_ticks > 0),
      fmt::format(
          "{} in its last day, {} skipped; tick duration {:.1f} ms on average, {:.1f} ms at most",
          recorder.ticks, recorder.skipped_ticks, recorder.mean_tick_us / 1000,
          static_cast<double>(recorder.longest_tick_us) / 1000));
  add("writes", WarnIf(recorder.dropped_ticks > 0 || recorder.errors > 0),
      fmt::format("queue depth at most {}, {} dropped, {} since it started", recorder.deepest_queue,
                  Counted(static_cast<double>(recorder.dropped_ticks), "tick"),
                  Counted(static_cast<double>(recorder.errors), "error")));
}

bool Checkup::failed() const {
  return std::ranges::find(checks, Result::kFailed, &Check::result) != checks.end();
}

std::string RenderCheckup(const Checkup& checkup, const Output& output) {
  if (output.format == Format::kTable) return CheckupText(checkup, output.style);
  Json document{{"ok", !checkup.failed()},
                {"checks", Json::array()},
                {"containers", Json::array()},
                {"unmatched_cgroups", checkup.unmatched_cgroups},
                {"files", Json::array()}};
  for (const Checkup::Check& check : checkup.checks) document["checks"].push_back(CheckJson(check));
  for (const Identity& each : checkup.discovered) {
    document["containers"].push_back({{"name", each.name},
                                      {"runtime", each.runtime},
                                      {"cgroup", ToJson(ToScalar(each.cgroup))}});
  }
  for (const FileHealth& health : checkup.files) document["files"].push_back(FileJson(health));
  return RenderData(document, "checks", CheckJson({}), output.format);
}

}  // namespace headroom
