#include "recorder/ingest/docker_stats/source.h"
#include "recorder/ingest/loader.h"
#include "recorder/ingest/prometheus/reply.h"
#include "recorder/ingest/prometheus/source.h"
#include "recorder/ingest/sacct/source.h"
#include "recorder/ingest/table/gwa.h"
#include "recorder/ingest/table/source.h"
#include "schema/db/open.h"
#include "schema/db/rollup_row.h"
#include "tests/fuzz/require.h"
#include "tests/fuzz/shared_file.h"
#include "tests/fuzz/targets.h"

namespace headroom {
namespace {

// One database serves all inputs, since each import is rolled back.
struct ImportBench {
  TempDir folder;
  SharedFile input{folder, {"input"}};
  Connection db = OpenForWriting(folder / "imported.db");
};

void IgnoreProgress(std::string_view /*activity*/, double /*share*/) {}

void RequireFiniteDays(Connection& db) {
  DenominatorCache denominator_cache(db);
  for (Cursor days = db.Query("SELECT unix_ms FROM _bucket WHERE span_ms = ?", kDayMs);
       days.Next();) {
    ReadRollups(db, Subject::kContainer, Tier::kDay, BucketOf(Tier::kDay, days.Int(0)), AllSeries(),
                denominator_cache, [](int64_t /*container*/, const Summary& summary) {
                  for (const Aggregate& part : summary.parts) {
                    Require(std::isfinite(part.sum) && std::isfinite(part.max) && part.min >= 0,
                            "a rollup's figures are finite and not negative");
                  }
                });
  }
}

void LoadAndCheck(Connection& db, Staging& staging) {
  const Transaction never_committed(db);
  const int64_t rows = LoadStaged(db, staging, IgnoreProgress).rows_added;
  for (const char* count :
       {"SELECT count(*) FROM _container_sample", "SELECT sum(samples) FROM samples_5m",
        "SELECT sum(samples) FROM _container_rollup_1d",
        "SELECT sum(samples) FROM _container_total"}) {
    Require(db.Int(count).value_or(0) == rows, "every tier has every row");
  }
  RequireFiniteDays(db);
  Require(!db.Int("SELECT 1 FROM _container_spell WHERE NOT cpu_limit_cores BETWEEN 0 AND 1e19"),
          "a CPU limit is an amount");
  Require(!db.Int("SELECT 1 FROM _container_spell WHERE to_ms < from_ms"), "a spell runs forwards");
  Require(!db.Int("SELECT 1 FROM _container WHERE ended_ms < started_ms"), "a run runs forwards");
  Require(LoadStaged(db, staging, IgnoreProgress).rows_added == 0, "a repeat adds nothing");
}

// Reading may refuse an input, but what was read must load.
template <typename Stage>
bool ImportWith(std::string_view input, const Stage& stage) {
  static ImportBench bench;
  bench.input.Write(input);
  Staging staging(bench.folder.path());
  try {
    stage(OpenInput(bench.folder / "input", bench.folder.path()), staging);
  } catch (const Error&) {
    return false;
  }
  LoadAndCheck(bench.db, staging);
  return staging.rows().size() > 0;
}

bool ImportTable(std::string_view input, const ForeignLayout* layout) {
  return ImportWith(input, [&](const InputFile& file, Staging& staging) {
    StageTable(file, layout, {}, IgnoreProgress, staging);
  });
}

}  // namespace

bool FuzzCsvImport(std::string_view input) { return ImportTable(input, nullptr); }

bool FuzzGwaImport(std::string_view input) { return ImportTable(input, &GwaLayout()); }

bool FuzzDockerStatsImport(std::string_view input) {
  // Only with an interval is a log without times read.
  const auto import_with = [&](const ImportOptions& options) {
    return ImportWith(input, [&](const InputFile& file, Staging& staging) {
      DockerStatsSource source(options, staging);
      source.Read(file, IgnoreProgress);
      source.Finish({});
    });
  };
  return import_with({}) || import_with({.interval_ms = kSecondMs});
}

bool FuzzSacctImport(std::string_view input) {
  return ImportWith(input, [](const InputFile& file, Staging& staging) {
    const ImportOptions options;
    SacctSource source(options, staging);
    source.Read(file, IgnoreProgress);
    source.Finish();
    // One wrong digit in a year makes a job of many rows, which only slows the fuzzer.
    if (staging.rows().size() > 10'000) throw Error("too long to load");
  });
}

bool FuzzPrometheusImport(std::string_view input) {
  return ImportWith(input, [](const InputFile& file, Staging& staging) {
    PrometheusSource source(staging);
    ReadPrometheusReplies(file, std::bind_front(&PrometheusSource::Add, &source), IgnoreProgress);
    source.Stage({"imported"}, IgnoreProgress);
  });
}

}  // namespace headroom
