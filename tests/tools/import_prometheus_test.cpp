#include <arpa/inet.h>
#include <fmt/core.h>
#include <sys/socket.h>

#include <thread>

#include "recorder/ingest/import.h"
#include "schema/model/text.h"
#include "tests/tools/import_fixture.h"

namespace headroom {
namespace {

constexpr int64_t kFirstPointS = 1700000040;

std::string SeriesJson(const std::string& metric, Json labels, const std::vector<double>& values,
                       int64_t first_s = kFirstPointS) {
  labels["__name__"] = metric;
  Json points = Json::array();
  for (const double value : values) {
    points.push_back({std::exchange(first_s, first_s + 60), fmt::format("{}", value)});
  }
  return Json{{"metric", labels}, {"values", points}}.dump();
}

std::string ReplyJson(const std::vector<std::string>& series) {
  return R"({"status":"success","data":{"resultType":"matrix","result":[)" + Join(series, ",") +
         "]}}";
}

Json InPod(const std::string& container, const Json& more = Json::object()) {
  Json labels{{"namespace", "shop"},
              {"pod", "web-7fb679674b-hpcn5"},
              {"container", container},
              {"id", "/pod/" + container},
              {"node", "n1"}};
  labels.update(more);
  return labels;
}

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

class ImportFromPrometheus : public ImportFixture {
 protected:
  static constexpr const char* kCpu = "container_cpu_usage_seconds_total";
  static constexpr const char* kMemory = "container_memory_working_set_bytes";

  std::string Failure(const std::string& reply) {
    const FakePrometheus server([=](const std::string& /*request*/) { return reply; });
    try {
      headroom::Import(*std::ranges::find(ImportFormats(), "prometheus", &ImportFormat::name),
                       {dir_ / "a.db",
                        Words{server.url},
                        {},
                        {{0, kHourMs}, kMinuteMs, reply.empty() ? 200 : kMinuteMs, 10 * kKiB},
                        [](std::string_view /*activity*/, double /*share*/) {}});
    } catch (const Error& failure) {
      return failure.what();
    }
    return "";
  }
};

TEST_F(ImportFromPrometheus, APodItsPauseContainerAndASecondScraperAddNothing) {
  const std::string traffic = "container_network_receive_bytes_total";
  const std::string use = ReplyJson(
      {SeriesJson(kCpu, InPod("app"), {0, 30}),
       SeriesJson(kCpu, InPod("app", {{"job", "b"}}), {0, 30}),
       SeriesJson(kCpu, InPod("proxy"), {0, 15}), SeriesJson(kCpu, InPod(""), {0, 45}),
       SeriesJson(kCpu, InPod("POD"), {0, 1}), SeriesJson(kCpu, {{"id", "/"}}, {0, 99}),
       SeriesJson(traffic, InPod(""), {0, 600}), SeriesJson(traffic, InPod("POD"), {0, 600}),
       SeriesJson("container_spec_cpu_quota", InPod("app"), {200000}),
       SeriesJson("container_spec_cpu_period", InPod("app"), {100000})});
  const std::string requests = ReplyJson({SeriesJson("kube_pod_container_resource_requests",
                                                     InPod("app", {{"resource", "cpu"}}), {0.1})});
  Import("a.db", {Saved(requests + "\n" + use), "--from", "prometheus"});
  EXPECT_EQ(Sql("a.db",
                "SELECT workload, node, cpu_cores, net_rx_bytes_per_s, cpu_limit_cores,"
                " cpu_request_cores FROM samples WHERE cpu_cores IS NOT NULL ORDER BY 1"),
            "shop/web/app|n1|0.5|10.0|2.0|0.1\nshop/web/proxy|n1|0.25|||");
}

TEST_F(ImportFromPrometheus, OurOwnScrapedRunEndsWithItsGaugesAndKeepsItsRuntime) {
  const auto own = [](const std::string& name) {
    return Json{{"container_id", StableHash(name)},
                {"name", name},
                {"workload", name},
                {"id", "/" + name},
                {"node", "n1"},
                {"runtime", "docker"}};
  };
  Import("a.db", {Saved(ReplyJson({SeriesJson(kCpu, own("job"), {0, 60, 60, 60, 60}),
                                   SeriesJson(kMemory, own("job"), {1, 1}),
                                   SeriesJson(kMemory, own("web"), {1, 1, 1, 1, 1})})),
                  "--from", "prometheus"});
  EXPECT_EQ(Sql("a.db", "SELECT name, runtime, state, samples FROM containers ORDER BY 1"),
            "job|docker|exited|2\nweb|docker|running|5");
}

TEST_F(ImportFromPrometheus, AQuotaOverNextToNoPeriodIsAnUnknownLimit) {
  Import("a.db",
         {Saved(ReplyJson({SeriesJson(kMemory, InPod("app"), {1}),
                           SeriesJson("container_spec_cpu_quota", InPod("app"), {200000}),
                           SeriesJson("container_spec_cpu_period", InPod("app"), {1e-305})})),
          "--from", "prometheus"});
  EXPECT_EQ(Sql("a.db", "SELECT cpu_limit_cores, cpu_limit_state FROM limits"), "|unknown");
}

TEST_F(ImportFromPrometheus, NoFallOfACounterMakesASpike) {
  Import("a.db", {Saved(ReplyJson(
                      {SeriesJson(kCpu, InPod("app"), {9000, 9060, 0, 9180, 9170, 9300, 30, 90})})),
                  "--from", "prometheus"});
  EXPECT_EQ(Sql("a.db", "SELECT group_concat(coalesce(cpu_cores, '?'), ' ') FROM samples"),
            "? 1.0 ? 1.0 ? 1.0 0.5 1.0");
}

TEST_F(ImportFromPrometheus, ARestartEndsTheRunThatPrometheusStillRepeats) {
  Import("a.db", {Saved(ReplyJson({SeriesJson(kMemory, InPod("app"), {1, 1, 1, 1}),
                                   SeriesJson(kMemory, InPod("app", {{"id", "/again"}}), {2, 2},
                                              kFirstPointS + 120)})),
                  "--from", "prometheus"});
  EXPECT_EQ(Sql("a.db", "SELECT count(*), count(DISTINCT container_id) FROM samples"), "4|2");
}

TEST_F(ImportFromPrometheus, PagesOfAServerJoinWithoutASeam) {
  const FakePrometheus server([](const std::string& request) {
    if (request.find(kCpu) == std::string::npos) return FakePrometheus::Http(ReplyJson({}));
    const int64_t start_s = std::stoll(request.substr(request.find("start=") + 6));
    const int64_t end_s = std::stoll(request.substr(request.find("end=") + 4));
    std::vector<double> seconds;
    for (int64_t at_s = start_s; at_s <= end_s; at_s += 60) {
      seconds.push_back(static_cast<double>(at_s - kFirstPointS));
    }
    return FakePrometheus::Http(ReplyJson({SeriesJson(kCpu, InPod("app"), seconds, start_s)}));
  });
  const FakePrometheus proxy(
      [](const std::string&) { return FakePrometheus::Http("", "502 Proxy"); });
  Words command =
      Headroom({"import", server.url, "--from", "prometheus", "--db", dir_ / "a.db", "--since",
                std::to_string(kFirstPointS), "--until", std::to_string(kFirstPointS + 86400)});
  command.insert(command.begin(), {"env", "http_proxy=" + proxy.url, "no_proxy=", "NO_PROXY="});
  const Finished finished = RunProcess(command);
  ASSERT_EQ(finished.status, 0) << finished.err;
  EXPECT_EQ(Sql("a.db", "SELECT count(*), sum(cpu_core_seconds) FROM samples"), "1440|86400.0");
}

TEST_F(ImportFromPrometheus, AServerThatMisbehavesIsGivenUp) {
  using testing::HasSubstr;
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
