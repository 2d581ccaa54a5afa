// How an import asks a server, on one that misbehaves at will.

#include <arpa/inet.h>
#include <sys/socket.h>

#include <atomic>
#include <mutex>
#include <set>
#include <thread>

#include "recorder/ingest/prometheus/import.h"
#include "recorder/os/descriptor.h"
#include "schema/model/error.h"
#include "tests/tools/prometheus_fixture.h"

namespace headroom {
namespace {

using testing::HasSubstr;

// Answers each request on loopback with what `answer` makes of it; with nothing, if that is empty.
class FakePrometheus {
 public:
  explicit FakePrometheus(const std::function<std::string(const std::string&)>& answer) {
    sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    auto* generic = reinterpret_cast<sockaddr*>(&address);
    socklen_t size = sizeof address;
    if (bind(listener_.get(), generic, size) != 0 || listen(listener_.get(), 8) != 0 ||
        getsockname(listener_.get(), generic, &size) != 0) {
      throw Error("cannot listen on loopback");
    }
    url = fmt::format("http://127.0.0.1:{}", ntohs(address.sin_port));
    thread_ = std::jthread([this, answer] {
      while (const Descriptor client{accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC)}) {
        std::string request(4096, 0);
        recv(client.get(), request.data(), request.size(), 0);
        const std::string reply = answer(request);
        send(client.get(), reply.data(), reply.size(), MSG_NOSIGNAL);
        if (reply.empty()) recv(client.get(), request.data(), 1, 0);  // Until it gives up.
      }
    });
  }
  ~FakePrometheus() { shutdown(listener_.get(), SHUT_RDWR); }

  static std::string Http(const std::string& body, const std::string& status = "200 OK") {
    return fmt::format("HTTP/1.1 {}\r\nConnection: close\r\nContent-Length: {}\r\n\r\n{}", status,
                       body.size(), body);
  }

  std::string url;

 private:
  Descriptor listener_{socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)};
  std::jthread thread_;
};

constexpr int64_t kFirstHourS = 1'700'002'800;

int64_t NumberAfter(const std::string& request, const std::string& text) {
  const size_t place = request.rfind(text, request.find(" HTTP/"));
  return place == std::string::npos ? 0 : std::stoll(request.substr(place + text.size()));
}

class ImportOverHttp : public ImportFromPrometheus {
 protected:
  // The engine's only series is a CPU counter that gains one core, with a sample each minute.
  static std::string OneCore(const std::string& request) {
    if (request.find("label/__name__") != std::string::npos) {
      return FakePrometheus::Http(fmt::format(R"({{"data":["{}"]}})", kCpu));
    }
    const int64_t to_s = NumberAfter(request, "&time=");
    std::vector<double> seconds;
    const int64_t first_s = to_s == 0 ? 0 : CeilTo(to_s - (RangeMs(request) / kSecondMs), 60);
    for (int64_t at_s = first_s; to_s > 0 && at_s <= to_s; at_s += 60)
      seconds.push_back(static_cast<double>(at_s));
    return FakePrometheus::Http(ReplyJson({SeriesJson(kCpu, InPod("app"), seconds, first_s)}));
  }
  static int64_t RangeMs(const std::string& request) { return NumberAfter(request, "%5B"); }
  static Words OfOneDay(const FakePrometheus& server, Words words = {}) {
    words.insert(words.end(), {server.url, "--since", std::to_string(kFirstHourS), "--until",
                               std::to_string(kFirstHourS + 86400)});
    return words;
  }

  std::string Failure(const std::string& reply) {
    const FakePrometheus server([=](const std::string& /*request*/) { return reply; });
    try {
      headroom::Import(PrometheusFormat(),
                       {dir_ / "a.db",
                        Words{server.url},
                        {},
                        {.window = {kHourMs, 2 * kHourMs},
                         .timeout_ms = reply.empty() ? 100 : kMinuteMs,
                         .largest_reply_bytes = 10 * kKiB},
                        [](std::string_view /*activity*/, double /*share*/) {}});
    } catch (const Error& failure) {
      return failure.what();
    }
    return "";
  }
};

TEST_F(ImportOverHttp, RefusedQueriesAreHalvedAndTheirPagesJoinWithoutASeam) {
  std::atomic<int> refusals = 0;
  std::atomic<bool> is_busy = true;
  const FakePrometheus server([&](const std::string& request) {
    if (RangeMs(request) <= kHourMs) {
      return RangeMs(request) > 0 && is_busy.exchange(false) ? FakePrometheus::Http("", "429 Busy")
                                                             : OneCore(request);
    }
    ++refusals;
    return FakePrometheus::Http("too many samples", "422 Unprocessable");
  });
  const FakePrometheus proxy(
      [](const std::string&) { return FakePrometheus::Http("", "502 Proxy"); });
  Words command = Headroom(OfOneDay(server, {"import", "--db", dir_ / "a.db"}));
  command.insert(command.begin(), {"env", "http_proxy=" + proxy.url, "no_proxy=", "NO_PROXY="});
  const Finished finished = RunProcess(command);
  ASSERT_EQ(finished.status, 0) << finished.err;
  EXPECT_THAT(finished.err, HasSubstr("too many samples"));
  EXPECT_EQ(Sql("a.db", "SELECT count(*), sum(cpu_core_seconds) FROM samples"), "1440|86400.0");
  EXPECT_LT(refusals, 15) << "all 31 larger pages would be, if it did not learn";
}

TEST_F(ImportOverHttp, AStepThinsTheSamplesAndKeepsTheirSum) {
  const FakePrometheus server(OneCore);
  Import("a.db", OfOneDay(server, {"--step", "1h"}));
  EXPECT_EQ(Sql("a.db", "SELECT count(*), sum(cpu_core_seconds) FROM samples"), "24|86400.0");
}

TEST_F(ImportOverHttp, AStepKeepsItsMemoryPeak) {
  const FakePrometheus server([](const std::string& request) {
    const bool is_wanted = request.find(fmt::format("query={}%5B", kMemory)) != std::string::npos;
    return FakePrometheus::Http(
        is_wanted ? ReplyJson({SeriesJson(kMemory, InPod("app"), {3, 9, 3}, kFirstHourS + 60)})
                  : ReplyJson({}));
  });
  Import("a.db", OfOneDay(server, {"--step", "5m"}));
  EXPECT_EQ(Sql("a.db", "SELECT count(*), max(memory_bytes) FROM samples"), "1|9.0");
}

TEST_F(ImportOverHttp, APartialSummaryIsNotStoredAndAnEarlierStartIsExplained) {
  std::atomic<bool> is_partial = true;
  const FakePrometheus server([&](const std::string& request) {
    return is_partial && request.find("max_over_time") != std::string::npos
               ? FakePrometheus::Http(R"({"data":{"result":[]},"warnings":["store b is down"]})")
               : OneCore(request);
  });
  EXPECT_THAT(TryImport("a.db", {server.url, "--summarize", "--since", "5h"}).err,
              HasSubstr("store b is down"));
  EXPECT_FALSE(std::filesystem::exists(dir_ / "a.db"));
  is_partial = false;
  Import("a.db", {server.url, "--summarize", "--since", "5h"});
  EXPECT_THAT(Import("a.db", {server.url, "--summarize"}), HasSubstr("can only be continued"));
}

TEST_F(ImportOverHttp, TheTenantTheTokenAndTheMatchersGoWithEachQuery) {
  const FakePrometheus server([](const std::string& request) {
    const auto has = [&](const char* text) { return request.find(text) != std::string::npos; };
    const bool is_admitted = has("X-Scope-OrgID: team-a") && has("Authorization: Bearer secret");
    const bool is_selected = has("/label/") || has("cluster%3D%22prod%22%2Cpod%21~%22a%2Cb%22");
    return is_admitted && is_selected ? OneCore(request)
                                      : FakePrometheus::Http("no org id", "401 No");
  });
  Import("a.db",
         OfOneDay(server, {"--header", "X-Scope-OrgID=team-a", "--token-file", Saved("secret\n"),
                           "--match", "cluster=prod", "--match", R"({ pod !~ "a,b" })"}));
  EXPECT_THAT(TryImport("b.db", OfOneDay(server)).err,
              testing::AllOf(HasSubstr("no org id"), HasSubstr("--header")));
  for (const char* match : {"up", "a=\"b", "a=\"b\"} or up{", "__name__=up", ""}) {
    EXPECT_EQ(TryImport("b.db", OfOneDay(server, {"--match", match})).status, 2) << match;
  }
}

TEST_F(ImportOverHttp, AnInterruptedSummaryAsksOnlyForWhatItLacks) {
  std::mutex mutex;
  std::multiset<std::string> answered;
  std::atomic<bool> is_down = true;
  const FakePrometheus server([&](const std::string& request) {
    if (is_down && request.find("max_over_time") != std::string::npos)
      return FakePrometheus::Http("", "403 No");
    const std::scoped_lock lock(mutex);
    if (request.find("/label/") == std::string::npos)
      answered.insert(request.substr(0, request.find('\r')));
    return OneCore(request);
  });
  // The window's end is now, which moves on between the two.
  const Words words{server.url, "--summarize", "--since", "5h"};
  EXPECT_THAT(TryImport("a.db", words).err, HasSubstr("the same command goes on from here"));
  EXPECT_FALSE(std::filesystem::exists(dir_ / "a.db"));
  is_down = false;
  EXPECT_THAT(Import("a.db", words), HasSubstr("going on with the interrupted run"));
  EXPECT_FALSE(std::filesystem::exists(dir_ / "a.db.replies"));
  const std::scoped_lock lock(mutex);
  EXPECT_GT(answered.size(), 3);
  for (const std::string& request : answered) EXPECT_EQ(answered.count(request), 1) << request;
}

TEST_F(ImportOverHttp, AServerThatMisbehavesIsGivenUp) {
  EXPECT_THAT(Failure(""), HasSubstr("Timeout"));
  EXPECT_THAT(Failure(FakePrometheus::Http("", "302 Found\r\nLocation: /elsewhere")),
              HasSubstr("redirects are not followed"));
  EXPECT_THAT(Failure(FakePrometheus::Http(std::string(20 * kKiB, ' '))),
              HasSubstr("limit of 10Ki"));
  EXPECT_THAT(Failure(FakePrometheus::Http(R"({"status":"error","error":"too many"})")),
              HasSubstr("too many"));
  EXPECT_THAT(Failure(FakePrometheus::Http(ReplyJson({}).substr(0, 30))),
              HasSubstr("not complete"));
  EXPECT_THAT(Failure(FakePrometheus::Http(ReplyJson({}))), HasSubstr("no series has"));
  EXPECT_TRUE(std::filesystem::is_empty(dir_.path()));
}

}  // namespace
}  // namespace headroom
