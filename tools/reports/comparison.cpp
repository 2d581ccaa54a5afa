#include "tools/reports/comparison.h"

#include <fmt/core.h>

#include <array>
#include <cmath>
#include <nlohmann/json.hpp>

#include "schema/model/known.h"
#include "schema/model/quantity.h"
#include "schema/model/text.h"
#include "tools/render/units.h"

namespace headroom {
namespace {

struct FigureWords {
  const char* key;
  const char* title;
};

FigureWords WordsFor(Figure figure) {
  constexpr auto kWords = std::to_array<FigureWords>({{"memory_bytes_max", "peak memory"},
                                                      {"memory_bytes_mean", "mean memory"},
                                                      {"cpu_cores_mean", "mean CPU"},
                                                      {"cpu_core_seconds", "CPU time"},
                                                      {"wall_s", "wall time"}});
  return kWords[static_cast<size_t>(figure)];
}

const char* ChangeName(Change change) {
  return std::array{"within_spread", "less", "unknown", "more"}[static_cast<size_t>(change)];
}

std::string FormatCompared(double value, Figure figure) {
  if (figure == Figure::kCpuTime || figure == Figure::kWallTime) {
    return value < 60 ? FormatValue(value, Unit::kNumber) + "s"
                      : FormatDuration(std::llround(value) * kSecondMs);
  }
  return FormatValue(value, figure == Figure::kCpuMean ? Unit::kCores : Unit::kBytes);
}

std::optional<double> GainRatio(const Difference& each) {
  return RatioIfKnown(each.after - each.before, each.before);
}

std::string SignedPercent(std::optional<double> ratio) {
  return ratio ? fmt::format("{:+}%", std::llround(*ratio * 100)) : "";
}

std::string VerdictSentence(const Comparison& comparison) {
  const char* spread = comparison.is_job ? "run-to-run spread" : "day-to-day spread";
  const Change verdict = comparison.Verdict();
  std::vector<std::string> parts;
  if (comparison.has_new_kills())
    parts.push_back(Counted(comparison.after.oom_kills, "OOM kill") + " where it had none");
  for (const Difference& each : comparison.differences) {
    if (each.change != verdict || each.figure == Figure::kWallTime) continue;
    parts.emplace_back(
        Trim(fmt::format("{} {}", WordsFor(each.figure).title, SignedPercent(GainRatio(each)))));
  }
  std::string text;
  if (verdict == Change::kWithinSpread) {
    text = fmt::format("No change of its use is larger than 2% or its own {}.", spread);
  } else if (comparison.is_job && comparison.after.abnormal_runs == comparison.after.runs &&
             verdict != Change::kMore) {
    text = "Its use cannot be compared.";
  } else if (parts.empty()) {
    text = "No figure is known on both sides.";
  } else if (verdict == Change::kUnknown) {
    text = fmt::format("It differs: {}. Its {} is unknown, since that takes four {} in all.",
                       Join(parts, ", "), spread, comparison.is_job ? "runs" : "days");
  } else {
    text = fmt::format("It uses {}, beyond its own {}: {}.", ChangeName(verdict), spread,
                       Join(parts, ", "));
  }
  // Such runs are left out of the figures unless there are no others.
  if (comparison.is_job && comparison.after.abnormal_runs > 0) {
    text += fmt::format(" Of the later runs, {} did not complete.", comparison.after.abnormal_runs);
  }
  return text;
}

Json ComparedSideJson(const ComparedSide& side) {
  return {{"title", side.title},
          {"from", TimeJson(side.window.from_ms)},
          {"to", TimeJson(side.window.to_ms)},
          {"runs", side.runs},
          {"abnormal_runs", side.abnormal_runs},
          {"units", side.units},
          {"replicas", NumberJson(side.replicas)},
          {"oom_kills", NumberJson(side.oom_kills)}};
}

Json DifferenceJson(const WorkloadKey& workload, const Difference& each) {
  return {{"workload", workload.name},
          {"scope", ToJson(ToScalar(workload.scope))},
          {"figure", WordsFor(each.figure).key},
          {"before", NumberJson(each.before)},
          {"after", NumberJson(each.after)},
          {"difference", NumberJson(each.after - each.before)},
          {"difference_ratio", NumberJson(GainRatio(each))},
          {"spread", NumberJson(each.spread)},
          {"verdict", ChangeName(each.change)}};
}

std::string ComparisonText(const Comparison& comparison, const Style& style) {
  const auto tone_of = [](Change change) {
    return change == Change::kMore ? Tone::kWarning : Tone::kPlain;
  };
  const ComparedSide& before = comparison.before;
  const ComparedSide& after = comparison.after;
  std::string text =
      "\n" + Paint(Printable(comparison.workload.Title()), Tone::kHeading, style) + "\n";
  for (const auto& [label, side] : {std::pair("Before", &before), std::pair("After", &after)}) {
    text += fmt::format("{:6}  {}, {} to {}\n", label, Printable(side->title),
                        FormatLocal(side->window.from_ms, "%F %R"),
                        FormatLocal(side->window.to_ms, "%F %R"));
  }
  Table table{{{comparison.is_job ? "FOR EACH RUN" : "FOR EACH REPLICA", Column::Kind::kText},
               {"BEFORE"},
               {"AFTER"},
               {"DIFFERENCE"},
               {"CHANGE"},
               {"OWN SPREAD"},
               {"VERDICT", Column::Kind::kText}}};
  for (const Difference& each : comparison.differences) {
    const double gain = each.after - each.before;
    table.rows.push_back({WordsFor(each.figure).title,
                          FormatCompared(each.before, each.figure),
                          FormatCompared(each.after, each.figure),
                          (gain < 0 ? "-" : "+") + FormatCompared(std::abs(gain), each.figure),
                          SignedPercent(GainRatio(each)),
                          each.spread ? FormatCompared(*each.spread, each.figure) : "?",
                          {ReplaceAll(ChangeName(each.change), "_", " "), tone_of(each.change)}});
  }
  const auto add_counts = [&](const char* title, std::optional<double> earlier,
                              std::optional<double> later) {
    table.rows.push_back({title, FormatValue(earlier, Unit::kNumber),
                          FormatValue(later, Unit::kNumber), "", "", "", ""});
  };
  if (before.oom_kills + after.oom_kills > 0)
    add_counts("OOM kills", before.oom_kills, after.oom_kills);
  if (!comparison.is_job) add_counts("replicas", before.replicas, after.replicas);
  add_counts(comparison.is_job ? "runs compared" : "days compared", before.units, after.units);
  return text + RenderTable(table, style) +
         Paint(Join(Wrap(VerdictSentence(comparison), style.width), "\n"),
               tone_of(comparison.Verdict()), style) +
         "\n";
}

}  // namespace

std::string RenderComparisons(const Comparisons& answer, const Output& output) {
  if (output.format == Format::kTable) {
    std::string text = WindowHeading(answer.plan, output.style);
    for (const Comparison& each : answer.workloads) text += ComparisonText(each, output.style);
    return text;
  }
  Json document = WindowJson(answer.plan);
  Json differences = Json::array();
  for (const Comparison& each : answer.workloads) {
    document["workloads"].push_back({{"workload", each.workload.name},
                                     {"scope", ToJson(ToScalar(each.workload.scope))},
                                     {"unit", each.is_job ? "run" : "day"},
                                     {"verdict", ChangeName(each.Verdict())},
                                     {"text", VerdictSentence(each)},
                                     {"before", ComparedSideJson(each.before)},
                                     {"after", ComparedSideJson(each.after)}});
    for (const Difference& difference : each.differences) {
      differences.push_back(DifferenceJson(each.workload, difference));
    }
  }
  document["differences"] = std::move(differences);
  return RenderData(document, "differences", DifferenceJson({}, {}), output.format);
}

}  // namespace headroom
