// The pod as a unit, and endings, in each command's answer.

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "tests/support/history_builder.h"
#include "tests/support/process.h"

namespace headroom {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

class PodAnswers : public testing::Test {
 protected:
  PodAnswers() {
    Add("api", "api-7d9c5-x2k8p", kPauseContainer).values[Metric::kNetRx] = 1000;
    Add("api", "api-7d9c5-x2k8p", "app").limits = {.memory_bytes = Limit::Own(512 * kMiB),
                                                   .requests = {.memory_bytes = 256 * kMiB}};
    Add("api", "api-7d9c5-x2k8p", "proxy");
    Add("db", "db-0", "pg");
    builder.TickFor(4 * kHourMs, 5 * kMinuteMs);
    builder.Tick();
  }

  HistoryBuilder::Run& Add(const std::string& owner, const std::string& pod,
                           const std::string& container) {
    HistoryBuilder::Run& run =
        builder.Start(fmt::format("shop/{}/{}", pod, container),
                      {{"namespace", "shop"}, {"pod", pod}, {"container", container}});
    run.identity.runtime = "kubernetes";
    run.identity.workload = fmt::format("shop/{}/{}", owner, container);
    return run;
  }
  std::string Text(std::vector<std::string> words) {
    words.insert(words.end(), {"--db", file});
    return RunProcess(Headroom(words)).out;
  }
  Json Data(std::vector<std::string> words) {
    words.insert(words.end(), {"--db", file});
    return HeadroomJson(words);
  }
  std::set<std::string> ContainersNamed(const std::string& name) {
    std::set<std::string> names;
    for (const Json& row : Json(Data({"status", name})["containers"]))
      names.insert(row["labels"]["container"]);
    return names;
  }

  TempDir folder;
  std::string file = folder / "pods.db";
  HistoryBuilder builder{file};
};

TEST_F(PodAnswers, ANameMayBeAPodOrItsOwnerWithOrWithoutTheNamespace) {
  for (const char* name : {"api-7d9c5-x2k8p", "shop/api-7d9c5-x2k8p", "api", "shop/api", "api-*"}) {
    EXPECT_THAT(ContainersNamed(name), ElementsAre("POD", "app", "proxy")) << name;
  }
  EXPECT_THAT(ContainersNamed("api/app"), ElementsAre("app"));
  EXPECT_THAT(ContainersNamed("db-0/pg"), ElementsAre("pg"));
  builder.Start("api", {{"container", "of its own"}});
  builder.Tick();
  EXPECT_THAT(ContainersNamed("api"), ElementsAre("of its own"));
}

TEST_F(PodAnswers, APauseContainerIsMarkedInDataAndAbsentFromTablesCountsAndAdvice) {
  for (const std::vector<std::string>& words :
       std::vector<std::vector<std::string>>{{"status"},
                                             {"events", "--window", "1d"},
                                             {"history", "api"},
                                             {"why", "api"},
                                             {"report"},
                                             {"advise"},
                                             {"advise", "--format", "kubernetes"},
                                             {"allocations", "--by", "workload"}}) {
    const std::string text = Text(words);
    EXPECT_THAT(text, HasSubstr("app")) << words.front();
    EXPECT_THAT(text, Not(HasSubstr("POD"))) << words.front();
  }
  EXPECT_EQ(Data({"allocations"})["total"]["allocated_containers"], 3);
  EXPECT_EQ(Data({"status", "*/POD"})["containers"][0]["pause"], true);
  EXPECT_EQ(Sqlite(file, "select name from containers where pause"), "shop/api-7d9c5-x2k8p/POD");
}

TEST_F(PodAnswers, StatusKeepsALongNameWhole) {
  Add("checkout", "checkout-and-payments-676fcb585f-h9n5f", "image-resizer");
  builder.Tick();
  EXPECT_THAT(Text({"status"}),
              HasSubstr("shop/checkout-and-payments-676fcb585f-h9n5f/image-resizer"));
}

TEST_F(PodAnswers, TrafficIsFoundThroughAnyContainerAndCountsOnce) {
  const auto received = [&](const std::vector<std::string>& names) {
    std::vector<std::string> words{"status"};
    words.insert(words.end(), names.begin(), names.end());
    double sum = 0;
    for (const Json& row : Json(Data(words)["containers"])) {
      if (const Json& mean = row["usage"]["net_rx_bytes_per_s"]["mean"]; !mean.is_null())
        sum += mean.get<double>();
    }
    return sum;
  };
  EXPECT_EQ(received({"api/proxy"}), 1000);
  EXPECT_EQ(received({"api/proxy", "api/app"}), 1000);
  EXPECT_EQ(received({"api"}), 1000);
  EXPECT_EQ(received({"db"}), 0);
  EXPECT_EQ(Data({"history", "api/proxy", "--metric",
                  "net_rx_bytes_per_s"})["points"][0]["net_rx_bytes_per_s"],
            1000);
}

TEST_F(PodAnswers, AReservationIsAllocatedAndChargedButIsNoContainer) {
  builder.reservations = {
      {"34-cd", "shop/waiting", "shop/waiting", {{"namespace", "shop"}}, kGiB, 2}};
  builder.TickFor(kHourMs, 5 * kMinuteMs);
  const Json shop = Data({"allocations", "--by", "namespace", "--window", "30m"})["groups"][0];
  EXPECT_EQ(shop["allocated_memory_bytes"], kGiB + (256 * kMiB));
  EXPECT_EQ(shop["allocated_containers"], 3);
  EXPECT_EQ(shop["allocated_core_hours"], 1);
  EXPECT_EQ(Data({"allocations", "--filter", "namespace=other"})["total"]["allocated_vcores"], 0);
}

TEST_F(PodAnswers, AStatedEndingIsToldEverywhereAndSurvivesAnExport) {
  builder["shop/db-0/pg"].ending = {
      .exit_code = 137, .stated_reason = EndReason::kEvicted, .message = "Its volume is full."};
  builder.Tick();
  EXPECT_THAT(Text({"status"}), HasSubstr("evicted"));
  EXPECT_THAT(Text({"events"}), HasSubstr("evicted"));
  EXPECT_THAT(Data({"why", "db"})["findings"][0].get<std::string>(),
              HasSubstr("evicted, exit code 137 (SIGKILL) (Its volume is full.)"));
  folder.Write("export.csv", Text({"export", "db"}));
  for (int round = 0; round < 2; ++round) {
    ASSERT_EQ(
        RunProcess(Headroom({"import", folder / "export.csv", "--db", folder / "copy.db"})).status,
        0);
    EXPECT_EQ(Sqlite(folder / "copy.db", "select end_reason, exit_code from containers"),
              "evicted|137");
  }
}

}  // namespace
}  // namespace headroom
