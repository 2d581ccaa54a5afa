#include <gmock/gmock.h>
#include <snappy.h>

#include <bit>
#include <cmath>
#include <future>
#include <protozero/pbf_reader.hpp>

#include "tests/support/history_builder.h"
#include "tests/support/mock_server.h"
#include "tests/support/process.h"
#include "tools/push/pusher.h"

namespace headroom {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Pair;

using SentPoints = std::vector<std::pair<int64_t, double>>;  // By seconds since the test's epoch.
using SentSeries = std::map<Labels, SentPoints>;
constexpr double kStale = -1;

// Also holds the request to the specification's rules on labels.
void DecodeWriteRequest(const std::string& request, SentSeries& into) {
  const std::string body = request.substr(request.find("\r\n\r\n") + 4);
  std::string message;
  ASSERT_TRUE(snappy::Uncompress(body.data(), body.size(), &message));
  for (protozero::pbf_reader all(message); all.next(1);) {
    Labels labels;
    for (protozero::pbf_reader series = all.get_message(); series.next();) {
      const bool is_label = series.tag() == 1;
      protozero::pbf_reader pair = series.get_message();
      pair.next(1);
      if (is_label) {
        const std::string name = pair.get_string();
        EXPECT_TRUE(labels.empty() || labels.rbegin()->first < name) << name;
        pair.next(2);
        EXPECT_NE(labels[name] = pair.get_string(), "") << name;
      } else {
        const double value = pair.get_double();
        pair.next(2);
        const bool stale = std::bit_cast<uint64_t>(value) == 0x7ff0000000000002;
        into[labels].emplace_back((pair.get_int64() - kTestEpochMs) / 1000, stale ? kStale : value);
      }
    }
  }
}

class Push : public testing::Test {
 protected:
  Push() { server.Serve("/write", "", 204); }

  void CatchUp() const { Pusher(options).CatchUp({0, false}, {}); }
  SentSeries Sent(size_t first_request = 0) {
    SentSeries sent;
    const std::vector<std::string> requests = server.Requests();
    for (size_t index = first_request; index < requests.size(); ++index) {
      DecodeWriteRequest(requests[index], sent);
    }
    return sent;
  }
  SentPoints Points(const std::string& family, const std::string& name, size_t first_request = 0) {
    for (const auto& [labels, points] : Sent(first_request)) {
      if (labels.at("__name__") == family && labels.contains("name") && labels.at("name") == name) {
        return points;
      }
    }
    return {};
  }
  SentPoints Cpu(const std::string& name, size_t first_request = 0) {
    return Points("container_cpu_usage_seconds_total", name, first_request);
  }
  // Pushes patiently until the server has had this many requests, and then lets it recover.
  void CatchUpThrough(size_t requests) {
    Pusher pusher(options);
    std::future<void> done = std::async(std::launch::async, [&] { pusher.CatchUp({}, {}); });
    EXPECT_TRUE(Eventually([&] { return server.Requests().size() >= requests; }));
    server.Serve("/write", "", 204);
    done.get();
  }

  TempDir folder;
  MockServer server;
  PushOptions options{folder / "a.db", server.url() + "/write"};
  HistoryBuilder builder{options.database};
};

TEST_F(Push, SendsEachSampleOnceAcrossRestartsAndEndsSeriesWithStaleMarkers) {
  builder.Start("web");
  builder.Start("job");
  builder.TickFor(10 * kSecondMs);
  CatchUp();
  CatchUp();
  builder.Stop("job");
  builder.Tick();
  builder.store().RollUpAll();
  builder["web"].values.erase(Metric::kMemory);
  builder.Tick();
  CatchUp();
  EXPECT_THAT(Cpu("web"),
              ElementsAre(Pair(0, 0), Pair(5, 2.5), Pair(10, 5), Pair(15, 7.5), Pair(20, 10)));
  EXPECT_THAT(Cpu("job"), ElementsAre(Pair(0, 0), Pair(5, 2.5), Pair(10, 5), Pair(15, kStale)));
  EXPECT_THAT(Points("container_memory_working_set_bytes", "web").back(), Pair(20, kStale));
  EXPECT_EQ(server.Requests().size(), 2);
}

TEST_F(Push, ARequestHasTheProtocolsHeadersAndTheUsersOwn) {
  folder.Write("token", "\xef\xbb\xbfs3cret\r\n");
  builder.Tick();
  const Finished pushed =
      RunProcess(Headroom({"push", "--once", "--db", options.database, "--url", options.url,
                           "--token-file", folder / "token", "--header", "X-Scope-OrgID=a",
                           "--label", "job=cadvisor", "--label", "Zone=1"}));
  ASSERT_EQ(pushed.status, 0) << pushed.err;
  for (const char* header :
       {"POST /write ", "Content-Encoding: snappy\r", "User-Agent: headroom/",
        "Content-Type: application/x-protobuf\r", "X-Scope-OrgID: a\r",
        "X-Prometheus-Remote-Write-Version: 0.1.0\r", "Authorization: Bearer s3cret\r"}) {
    EXPECT_THAT(server.Requests().at(0), HasSubstr(header));
  }
  EXPECT_TRUE(Sent().contains({{"Zone", "1"},
                               {"__name__", "machine_cpu_cores"},
                               {"instance", "node1"},
                               {"job", "cadvisor"},
                               {"node", "node1"},
                               {"sender", "headroom"}}));
}

TEST_F(Push, ABacklogGoesOutInOrderFromTheOldestRawSampleWithItsTrueTotal) {
  builder.store().SetPolicy({.raw_ms = kHourMs, .packed_ms = 0});
  builder.Start("web");
  builder.Tick(kMinuteMs);
  CatchUp();
  builder.TickFor(3 * kHourMs, kMinuteMs);
  CatchUp();
  const SentPoints points = Cpu("web", 1);
  EXPECT_EQ(points.size(), SqliteNumber(options.database, "SELECT count(*) FROM samples"));
  EXPECT_TRUE(std::ranges::is_sorted(points));
  for (const auto& [elapsed_s, total] : points)
    EXPECT_EQ(total, static_cast<double>(elapsed_s) / 2);
}

TEST_F(Push, ABacklogThatWasPackedMeanwhileGoesOutWhole) {
  builder.store().SetPolicy({.raw_ms = kHourMs});
  builder.Start("web");
  builder.Tick(kMinuteMs);
  CatchUp();
  builder.TickFor(3 * kHourMs, kMinuteMs);
  ASSERT_LT(SqliteNumber(options.database, "SELECT count(*) FROM samples"), 70);
  CatchUp();
  const SentPoints points = Cpu("web", 1);
  ASSERT_EQ(points.size(), 180);
  for (int64_t index = 0; index < 180; ++index)
    EXPECT_THAT(points[index], Pair(60 * (index + 2), 30 * (index + 2)));
}

TEST_F(Push, ServerErrorsTimeoutsAndTooManyRequestsAreRetriedUnchanged) {
  builder.Start("web");
  for (const int status : {500, 408, 429}) {
    const size_t before = server.Requests().size();
    server.Serve("/write", "later", status);
    builder.Tick();
    CatchUpThrough(before + 2);
    EXPECT_EQ(server.Requests().back(), server.Requests()[before]);
  }
}

TEST_F(Push, ARequestThatIsTooLargeIsHalvedAndNoSampleIsLost) {
  builder.Start("web");
  builder.TickFor(20 * kSecondMs);
  CatchUp();
  const SentSeries whole = Sent();
  options.cursor_file = folder / "second-cursor";
  server.Serve("/write", "too large", 413);
  Pusher pusher(options);
  std::future<void> done = std::async(std::launch::async, [&] { pusher.CatchUp({}, {}); });
  // Only a request of one sample is repeated.
  std::vector<std::string> requests;
  EXPECT_TRUE(Eventually([&] {
    requests = server.Requests();
    return requests.size() > 3 && requests.back() == requests[requests.size() - 2];
  }));
  const std::string smallest = requests.back();
  server.Serve("/write", "", 204);
  done.get();
  requests = server.Requests();
  const size_t first_taken =
      std::ranges::find_end(requests, std::array{smallest}).begin() - requests.begin();
  EXPECT_EQ(Sent(first_taken), whole);
  EXPECT_EQ(pusher.rejected_requests(), 0);
}

TEST_F(Push, RejectedSamplesAreNotSentAgainAndTheNextGoOn) {
  builder.Start("web");
  builder.Tick();
  server.Serve("/write", "out of order sample", 400);
  const Finished pushed =
      RunProcess(Headroom({"push", "--once", "--db", options.database, "--url", options.url}));
  EXPECT_EQ(pushed.status, 1);
  EXPECT_THAT(pushed.err, HasSubstr("400 'out of order sample'"));
  builder.Tick();
  CatchUp();
  EXPECT_THAT(Cpu("web", 1), ElementsAre(Pair(10, 5)));
}

TEST_F(Push, AWrongTokenOrAddressLosesNothingAndIsNotRetriedWithSamples) {
  builder.Start("web");
  builder.Tick();
  server.Serve("/write", "", 404);
  EXPECT_THROW(CatchUp(), PushHalted);
  server.Serve("/write", "", 401);
  CatchUpThrough(4);
  const size_t last = server.Requests().size() - 1;
  EXPECT_EQ(Sent(2), Sent(last));
  EXPECT_THAT(Cpu("web", last), ElementsAre(Pair(0, 0), Pair(5, 2.5)));
}

TEST_F(Push, ABatchThatMayHaveArrivedIsRepeatedWithoutNewSamples) {
  builder.Start("web");
  builder.Tick();
  server.Serve("/write", "", 503);
  EXPECT_THROW(CatchUp(), PushHalted);
  server.Serve("/write", "", 204);
  builder.Tick();
  CatchUp();
  ASSERT_EQ(server.Requests().size(), 3);
  EXPECT_EQ(server.Requests()[1], server.Requests()[0]);
}

TEST_F(Push, AStopWaitsOnlyBrieflyForAnAnswer) {
  builder.Start("web");
  builder.Tick();
  server.Serve("/write", "", MockServer::kHang);
  std::stop_source stop;
  Pusher pusher(options);
  std::future<void> done =
      std::async(std::launch::async, [&] { pusher.CatchUp({}, stop.get_token()); });
  ASSERT_TRUE(Eventually([&] { return !server.Requests().empty(); }));
  stop.request_stop();
  EXPECT_THAT([&] { done.get(); },
              testing::ThrowsMessage<PushHalted>(testing::HasSubstr("aborted")));
}

TEST_F(Push, EverySeriesKeepsItsOrderThroughClockStepsAbsencesAndNewNames) {
  builder.Start("abc123").values[Metric::kOomKills] = 0;
  Pusher pusher(options);
  builder.TickFor(15 * kSecondMs);
  builder.clock.now.unix_ms -= 12 * kSecondMs;
  builder.TickFor(15 * kSecondMs);
  pusher.CatchUp({}, {});
  Batch unread = builder.NextBatch();
  unread.containers[0].sample.reset();
  builder.store().Write(unread);
  builder["abc123"].values[Metric::kOomKills] = 1;
  builder.Tick(10 * kSecondMs);
  pusher.CatchUp({}, {});
  builder["abc123"].identity.name = "web";
  builder.Tick();
  pusher.CatchUp({}, {});
  for (const auto& [labels, points] : Sent()) {
    EXPECT_TRUE(std::ranges::is_sorted(points, {}, &SentPoints::value_type::first))
        << labels.at("__name__");
  }
  EXPECT_THAT(Cpu("abc123"),
              ElementsAre(Pair(0, 0), Pair(5, 2.5), Pair(10, 5), Pair(15, 7.5), Pair(18, 15),
                          Pair(23, kStale), Pair(33, 20), Pair(38, kStale)));
  EXPECT_THAT(Cpu("web"), ElementsAre(Pair(38, 22.5)));
}

TEST_F(Push, ANewCounterIsZeroAtTheStartOfItsIntervalWhateverEndedMeanwhile) {
  builder.Start("job");
  builder.Tick();
  builder.Stop("job");
  builder.Tick(4 * kSecondMs);
  builder.Start("web");
  Batch first = builder.NextBatch(5 * kSecondMs);
  first.time.unix_ms -= 4 * kSecondMs;
  builder.store().Write(first);
  CatchUp();
  EXPECT_THAT(Cpu("web"), ElementsAre(Pair(5, 0), Pair(10, 2.5)));
}

TEST_F(Push, AnotherTenantGetsAllOfItAndAWrongPathOfVictoriaMetricsLosesNothing) {
  builder.Start("web");
  builder.Tick();
  server.Serve("/write", "unsupported path requested", 400);
  EXPECT_THROW(CatchUp(), PushHalted);
  server.Serve("/write", "", 204);
  for (const char* header :
       {"X-Scope-OrgID: a", "X-Scope-OrgID: b", "X-Api-Key: 1", "X-Api-Key: 2"}) {
    options.headers = {header};
    CatchUp();
  }
  EXPECT_EQ(server.Requests().size(), 4);
}

TEST_F(Push, ANewFileUnderTheSameNameIsSentFromItsStart) {
  builder.Start("old");
  builder.TickFor(kMinuteMs);
  Pusher pusher(options);
  pusher.CatchUp({}, {});
  builder.Close();
  for (const char* part : {"a.db", "a.db-wal", "a.db-shm"}) folder.Remove(part);
  HistoryBuilder fresh(options.database);
  fresh.clock = builder.clock;
  fresh.Start("new");
  fresh.Tick();
  pusher.CatchUp({}, {});
  EXPECT_THAT(Cpu("new"), ElementsAre(Pair(60, 0), Pair(65, 2.5)));
}

TEST_F(Push, ACursorIsNeitherSharedNorWrittenOverAnotherFile) {
  builder.Tick();
  Pusher first(options);
  first.TakeCursor();
  EXPECT_THAT([&] { CatchUp(); }, testing::ThrowsMessage<Error>(HasSubstr("is in use")));
  folder.Write("notes.txt", "mine");
  options.cursor_file = folder / "notes.txt";
  EXPECT_THAT([&] { CatchUp(); }, testing::ThrowsMessage<Error>(HasSubstr("not a cursor")));
  EXPECT_EQ(ReadFile(options.cursor_file), "mine");
}

}  // namespace
}  // namespace headroom
