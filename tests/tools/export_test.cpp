#include "tests/support/history_builder.h"
#include "tests/tools/import_fixture.h"

namespace headroom {
namespace {

class Export : public ImportFixture {
 protected:
  Finished Run(Words words) {
    words.insert(words.begin(), {"export", "--db", dir_ / "a.db"});
    return RunProcess(Headroom(words));
  }
};

TEST_F(Export, ImportingItGivesTheSameStatus) {
  HistoryBuilder history(dir_ / "a.db");
  const Words names{"=cmd()", "'quoted", " a,\"b\";\n\x1b[0m ", "unit\\x2da\\x0a", "caf\xc3\xa9"};
  for (const std::string& name : names) history.Start(name, {{"key", name}});
  history[names[0]].limits = {.memory_bytes = {LimitState::kInherited, kGiB, 2 * kGiB, "/up"},
                              .cpu_cores = Limit::Own(1.5),
                              .pids = 64};
  history[names[1]].limits = {.requests = {kMiB, 0.25, 2, true}, .cores_per_vcore = 0.5};
  for (int tick = 0; tick < 40; ++tick) {
    if (tick == 20) history[names[2]].limits.memory_bytes = Limit::Own(kGiB);
    if (tick == 30) history[names[4]].ending = Ending{137, true};
    for (size_t index = 0; index < 4; ++index) {
      for (const MetricInfo& info : MetricsOf(Subject::kContainer)) {
        if (info.in_samples())
          history[names[index]].values[info.metric] = (tick + 1.0) / static_cast<double>(index + 3);
      }
    }
    Batch batch = history.NextBatch(tick == 39 ? 2000 : 4999 + (tick % 3));
    batch.interval_ms = 5000;
    history.store().Write(batch);
  }
  for (const std::string format : {"csv", "jsonl"}) {
    Import(format, {Saved(Run({"--format", format}).out)});
    ExpectSameAnswer(StatusOf(format), StatusOf("a.db"));
  }
  const std::string csv = Run({}).out;
  EXPECT_THAT(csv, testing::HasSubstr(",'=cmd(),"));
  EXPECT_EQ(csv.find('\x1b'), std::string::npos);
  EXPECT_EQ(std::ranges::count(csv, '\n'), 1 + history.written().size());
}

TEST_F(Export, TakesANameAndAWindowAndSaysWhatHasExpired) {
  HistoryBuilder history(dir_ / "a.db");
  history.store().SetPolicy({.raw_ms = kHourMs, .packed_ms = 0});
  history.Start("web");
  history.Start("db");
  history.TickFor(3 * kHourMs, 10 * kMinuteMs);
  const Finished recent = Run({"web", "--window", "30m", "--format", "jsonl"});
  EXPECT_EQ(std::ranges::count(recent.out, '\n'), 3);
  EXPECT_EQ(Json::parse(recent.out.substr(0, recent.out.find('\n'))).at("name"), "web");
  EXPECT_THAT(recent.err, testing::Not(testing::HasSubstr("expired")));
  EXPECT_THAT(Run({"--window", "2h"}).err, testing::HasSubstr("have expired"));
}

}  // namespace
}  // namespace headroom
