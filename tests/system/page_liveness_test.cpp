// Whether the web page is live when it says so, and says why when it is not.

#include <chrono>
#include <csignal>
#include <thread>

#include "tests/support/busy_host.h"
#include "tests/support/mock_server.h"
#include "tests/system/page_scene.h"

namespace headroom {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;

TEST_F(PageInChromium, ARecorderThatHangsFor30SecondsIsNotLiveAndThenRecovers) {
  const BusyHost host;
  const Process recorder(host.RecordCommand(folder / "real.db", {"--listen", "0"}));
  browser->Open(ListeningUrl(recorder));
  AwaitState("Live");
  recorder.Signal(SIGSTOP);
  const auto resumes = std::chrono::steady_clock::now() + std::chrono::seconds(30);
  AwaitState("Not live");
  EXPECT_THAT(
      browser->AwaitText("#trouble", "does not answer"),
      ContainsRegex("The figures are those of .*[0-9:]{8}, and were fetched [0-9ms ]+ ago"));
  EXPECT_THAT(Texts("#containers td a"), testing::UnorderedElementsAre("web", "db"));
  while (std::chrono::steady_clock::now() < resumes) {
    ASSERT_EQ(Texts("#state"), std::vector<std::string>{"Not live"});
    std::this_thread::sleep_for(std::chrono::milliseconds(200));
  }
  const std::string frozen_period = browser->AwaitText("#period");
  recorder.Signal(SIGCONT);
  AwaitState("Live");
  browser->Await("texts('#period')[0] !== " + Json(frozen_period).dump());
  browser->Click("#nodes td a");
  browser->AwaitText("#events", "was not sampled for");
}

TEST_F(PageInChromium, AChartGoesOnUnderThePointerAndAfterATap) {
  Open("workload=web");
  browser->Hover(".u-over", 0.7);
  builder.TickWithOomKill("web", false);
  browser->AwaitText("#charts .legend", "OOM kill");
  browser->Hover(".u-over", 0.999);
  browser->AwaitText(".tip", "web lost a process to the OOM killer");

  browser->Tap(".u-over", 0.7);
  builder["web"].limits.memory_bytes = Limit::Own(300 * kMiB);
  builder.Tick(kMinuteMs);
  browser->Await("uPlot.sync('page').plots[0].data.at(-1).at(-1) === 300 * 2 ** 20");
  // The legends still tell of the time that was tapped, and all of the same one.
  EXPECT_THAT(browser->AwaitText(".chart .legend"), HasSubstr("Limit 200Mi"));
  EXPECT_THAT(Texts(".moment"), testing::Each(Texts(".moment").front()));
  AwaitState("Live");
}

TEST_F(PageInChromium, FocusSelectionAndZoomOutliveRefreshes) {
  builder["db"].limits.memory_bytes = Limit::Own(20 * kGiB);
  Open();
  AwaitTexts("#containers td a", {"web", "db", kMarkupName});
  browser->Run(R"(const [first, second] = all("#containers td a");
                  first.focus();
                  getSelection().selectAllChildren(second);)");
  // This would put db first.
  builder["db"].values[Metric::kMemory] = 19 * kGiB;
  builder.Tick(kMinuteMs);
  browser->AwaitText("#containers tr", "19Gi of 20Gi");
  EXPECT_EQ(browser->Run("return [document.activeElement.textContent, String(getSelection())];"),
            Json::array({"web", "db"}));
  browser->Run("document.activeElement.blur(); getSelection().empty();");
  AwaitTexts("#containers td a", {"db", "web", kMarkupName});

  Open("workload=web");
  browser->Drag(".u-over", 0.5, 0.75);
  AwaitState("Paused");
  const std::string zoomed =
      "return [location.hash, uPlot.sync('page').plots.map("
      "({scales: {x}}) => Math.round((x.max - x.min) / 60))];";
  const Json before = browser->Run(zoomed);
  EXPECT_EQ(before[1], Json::array({15, 15}));
  builder.Tick(kMinuteMs);
  browser->Run(R"(const pings = () => performance.getEntriesByName(`${origin}/page/ping`).length;
                  const wanted = pings() + 3;
                  await until(() => pings() >= wanted);)");
  EXPECT_EQ(browser->Run(zoomed), before);
}

TEST_F(PageInChromium, ANodeThatStopsOrLosesItsFileIsNamedWithSinceWhen) {
  const BusyHost host;
  const std::string file = folder / "second.db";
  Process recorder(host.RecordCommand(file, {"--node-name", "rack7"}));
  ASSERT_TRUE(EventuallyTrue(file, "SELECT count(*) > 2 FROM node_samples"));
  Open();
  browser->AwaitText("#nodes tr", "rack7 2 running");
  ASSERT_EQ(recorder.Stop(SIGTERM).status, 0);
  const std::string last_time = Sqlite(file, "SELECT time(max(time)) FROM node_samples");
  builder.Tick(kMinuteMs);
  EXPECT_THAT(browser->AwaitText("#missing li", "Node rack7 has had no sample since"),
              HasSubstr(last_time));
  // Its containers stay, as they were last seen.
  browser->Await("texts('#containers tr.unknown').length === 2");
  EXPECT_THAT(
      Texts("#containers tr.unknown"),
      testing::Each(ContainsRegex("rack7 not recorded since .*" + last_time + ".* of 1Gi")));
  AwaitState("Live");

  for (const uintmax_t size_bytes : {6000, 0}) {
    std::filesystem::resize_file(file, size_bytes);
    Open();
    EXPECT_THAT(browser->AwaitText("#missing li", "cannot be read"),
                ContainsRegex("^Node rack7, last seen at .*" + last_time +
                              ", is missing: its file second.db cannot be read, and last changed"));
  }
  builder.Close();
  std::filesystem::resize_file(folder / "node1.db", 6000);
  browser->AwaitText("#trouble", "Nothing can be read of node1 (last seen at ");
}

TEST_F(PageInChromium, AProxysFailureAndADeadServerAreSentencesWithTheAgeOfTheFigures) {
  Serve();
  MockServer proxy;
  proxy.Serve("/prefix/", Fetch(url).body, 200, "Content-Type: text/html\r\n");
  for (const std::string route : {"/page/ping", "/page/overview", "/page/peaks", "/api/v1/alerts"})
    proxy.Serve("/prefix" + route, Fetch(url + route).body, 200,
                "Content-Type: application/json\r\n");
  browser->Open(proxy.url() + "/prefix/");
  AwaitState("Live");
  for (const auto& [status, words] : {std::pair(502, "A proxy answered with status 502"),
                                      std::pair(200, "Something other than headroom answered")}) {
    for (const char* route : {"/prefix/page/ping", "/prefix/page/overview"})
      proxy.Serve(route, "<html>Bad Gateway</html>", status, "Content-Type: text/html\r\n");
    EXPECT_THAT(browser->AwaitText("#trouble", words), ContainsRegex("fetched [0-9ms ]+ ago"));
    AwaitState("Not live");
  }

  Open("last=soon");
  browser->AwaitText("#trouble", "takes a duration such as 30s");
  Open();
  AwaitState("Live");
  server->Stop(SIGKILL);
  EXPECT_THAT(browser->AwaitText("#trouble", "The server cannot be reached."),
              HasSubstr(ClockText(builder.clock.now.unix_ms) + ", and were fetched"));
  EXPECT_EQ(Texts("#containers td a").size(), 3);
}

TEST_F(PageInChromium, ThePasswordPromptOpensThePageAndAWrongTokenOrParameterIsASentence) {
  folder.Write("token", "s3cret");
  Serve({"--token-file", folder / "token"});
  EXPECT_EQ(browser->OpenThroughPrompt(url, "wrong"), 2);
  browser->AwaitText("[role=alert]", "this server needs its token");
  EXPECT_EQ(browser->OpenThroughPrompt(url, "s3cret"), 1);
  AwaitState("Live");
  browser->Click("#containers td a");
  browser->AwaitText("#processes", "nginx");

  folder.Write("token", "renewed");
  EXPECT_THAT(browser->AwaitText("#trouble", "no longer accepts the token"), HasSubstr(" ago."));
  EXPECT_EQ(browser->OpenThroughPrompt(url + "/report?window=%3Cimg%20src=x%3E", "renewed"), 1);
  EXPECT_THAT(browser->AwaitText("[role=alert]"),
              ContainsRegex("takes a duration .*, not '<img src=x>'\\.$"));
  browser->Click("a");
  ASSERT_TRUE(Eventually([&] {
    return browser->Call("Page.getFrameTree", Json::object())["frameTree"]["frame"]["url"] ==
           url + "/";
  }));
  AwaitState("Live");
}

TEST_F(PageInChromium, APasswordInTheAddressWorksAndStaysOutOfACopiedLink) {
  folder.Write("token", "s3cret");
  Serve({"--token-file", folder / "token"});
  browser->Open("http://me:s3cret@" + url.substr(url.rfind('/') + 1));
  browser->Click("#containers td a");
  browser->AwaitText("#why", "web");
  browser->Run("navigator.clipboard.writeText = async (text) => { window.copied = text; };");
  browser->Click("#share");
  browser->AwaitText("#share", "Copied");
  EXPECT_EQ(browser->Run("return copied;"), url + "/#workload=web&container=web&node=node1&from=" +
                                                FormatUtc(builder.clock.now.unix_ms - kHourMs) +
                                                "&to=" + FormatUtc(builder.clock.now.unix_ms));
}

}  // namespace
}  // namespace headroom
