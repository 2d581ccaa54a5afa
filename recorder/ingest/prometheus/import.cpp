#include "recorder/ingest/prometheus/import.h"

#include <fmt/core.h>

#include <algorithm>

#include "recorder/ingest/destination.h"
#include "recorder/ingest/loader.h"
#include "recorder/ingest/prometheus/earlier_imports.h"
#include "recorder/ingest/prometheus/summary.h"
#include "recorder/os/log.h"
#include "schema/model/error.h"

namespace headroom {
namespace {

// The last sample in each step. A container's gauge has the step's highest value, since advice that
// missed a peak would kill.
PrometheusVisitor Thinned(const PrometheusMetric& metric, std::optional<int64_t> step_ms,
                          PrometheusVisitor visit) {
  if (!step_ms || metric.exporter == Exporter::kPodState) return visit;
  const bool keeps_peak =
      metric.exporter == Exporter::kCadvisor && metric.role == PrometheusMetric::Role::kGauge;
  return [step = *step_ms, keeps_peak, visit = std::move(visit)](const Labels& labels,
                                                                 PrometheusPoints points) {
    std::vector<PrometheusPoint> kept;
    for (const auto& [unix_ms, value] : points) {
      if (kept.empty() || CeilTo(kept.back().unix_ms, step) != CeilTo(unix_ms, step))
        kept.emplace_back();
      kept.back() = {unix_ms, keeps_peak ? std::max(kept.back().value, value) : value};
    }
    visit(labels, kept);
  };
}

void FetchSamples(const std::string& url, const FetchRequest& fetch, PrometheusSource& source,
                  Staging& staging, const ImportProgress& progress) {
  const EngineApi api(url, fetch, staging.scratch_folder());
  Pager pager(api, nullptr);
  const EngineSurvey survey(pager, fetch, fetch.window);
  const Window fetched{fetch.window.from_ms - kLeadInMs, fetch.window.to_ms};
  const PrometheusVisitor add = std::bind_front(&PrometheusSource::Add, &source);
  std::vector<PagedQuery> queries;
  for (const PrometheusMetric& metric : PrometheusMetrics()) {
    if (survey.Has(metric))
      queries.push_back(survey.SamplesOf(metric, fetched, Thinned(metric, fetch.step_ms, add)));
  }
  pager.Fetch(queries, progress);
  std::ranges::move(pager.Notes(), std::back_inserter(staging.notes));
}

// A range query stamps each point with its step's time, and not with the sample's.
bool IsOnSteps(const Labels& labels, PrometheusPoints points) {
  constexpr size_t kPointsThatTell = 10;
  const int64_t step_ms = SpacingMs(points);
  return FirstLabel(labels, {"__name__"}) == Info(Metric::kCpu).series.name &&
         points.size() >= kPointsThatTell && step_ms > 0 && step_ms < kLookbackMs &&
         std::ranges::all_of(
             points,
             [&](const PrometheusPoint& point) {
               return (point.unix_ms - points.front().unix_ms) % step_ms == 0;
             });
}

ImportResult ImportSamples(const ImportRequest& request, std::span<const std::string> inputs) {
  Staging staging(ScratchFolderOf(request.database));
  {
    PrometheusSource source(staging);
    std::set<std::string> warnings;
    bool has_steps = false;
    const auto add_saved = [&](const Labels& labels, PrometheusPoints points) {
      has_steps = has_steps || IsOnSteps(labels, points);
      source.Add(labels, points);
    };
    for (size_t index = 0; index < inputs.size(); ++index) {
      const ImportProgress part = PartOfProgress(request.progress, index, inputs.size());
      if (IsServerUrl(inputs[index])) {
        FetchSamples(inputs[index], request.fetch, source, staging, part);
      } else {
        warnings.merge(ReadPrometheusReplies(OpenInput(inputs[index], staging.scratch_folder()),
                                             add_saved, part));
      }
    }
    if (!warnings.empty()) staging.notes.push_back(DescribePartialReplies(warnings));
    if (has_steps) {
      staging.notes.emplace_back(
          "the saved points are evenly spaced, as a range query's are, which makes CPU look less "
          "steady than it was: the engine's URL gives the samples' real times");
    }
    StageRules rules{request.options.node};
    if (std::ranges::all_of(inputs, IsServerUrl)) rules.after_ms = request.fetch.window.from_ms;
    AddEarlierImports(request.database, rules);
    source.Stage(rules, request.progress);
  }
  return WriteStaged(request.database, staging, request.progress);
}

ImportResult ImportSummary(const ImportRequest& request, const std::string& url) {
  const FetchRequest& fetch = request.fetch;
  Staging staging(ScratchFolderOf(request.database));
  staging.is_summary = true;
  const EngineApi api(url, fetch, staging.scratch_folder());
  const std::optional<Window> held = SummarizedWindow(request.database, api.SourceId());
  Window wanted = fetch.window;
  if (held && wanted.from_ms < held->from_ms) {
    staging.notes.push_back(
        fmt::format("the file's summary starts at {}, and can only be continued: for the time "
                    "before, use a new file",
                    FormatUtc(held->from_ms)));
  }
  if (held && wanted.to_ms <= held->to_ms) return {.notes = staging.notes};
  // The last minutes are asked again, for samples that came late.
  if (held) wanted.from_ms = std::max({wanted.from_ms, held->from_ms, held->to_ms - kLookbackMs});
  KeptReplies kept(request.database.string() + ".replies",
                   StableHash(api.SourceId() + fetch.window_as_given), wanted);
  const Window window = kept.window();
  if (kept.is_resumed()) {
    Log(fmt::format("going on with the interrupted run, up to {}", FormatUtc(window.to_ms)));
  }
  Pager pager(api, &kept);
  {
    SummaryFetch summary(window, staging.scratch_folder());
    PrometheusSource source(staging);
    try {
      summary.Run(pager, EngineSurvey(pager, fetch, window), source, request.progress);
      // Stored hours are never fetched again, so a hole in them would stay.
      if (pager.is_partial()) throw Error(pager.Notes().back());
    } catch (const Error& failure) {
      if (!kept.has_replies()) throw;
      throw Error(fmt::format("{}; the same command goes on from here", failure.what()));
    }
    std::ranges::move(pager.Notes(), std::back_inserter(staging.notes));
    // Asking again may cure a lack of series, and kept replies would prevent that.
    if (!source.has_use()) kept.Discard();
    StageRules rules{request.options.node, window.from_ms, &summary.edge_hours()};
    AddEarlierImports(request.database, rules);
    source.Stage(rules, request.progress);
  }
  ImportResult result;
  WriteImport(request.database, [&](Connection& db) {
    result = LoadStaged(db, staging, request.progress);
    NoteSummarized(db, api.SourceId(), window);
  });
  kept.Discard();
  return result;
}

ImportResult ImportPrometheus(const ImportRequest& request, std::span<const std::string> inputs) {
  if (!request.fetch.summarize) return ImportSamples(request, inputs);
  if (inputs.size() != 1) throw UsageError("--summarize takes one URL at a time");
  return ImportSummary(request, inputs.front());
}

}  // namespace

ImportFormat PrometheusFormat() {
  return {"prometheus",
          {".json"},
          {"node-name", "since", "until", "step", "summarize", "match"},
          ImportPrometheus};
}

}  // namespace headroom
