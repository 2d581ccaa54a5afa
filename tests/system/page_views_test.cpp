// What the web page's views show, and how one gets from one to the next.

#include <fmt/core.h>

#include "tests/system/page_scene.h"

namespace headroom {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

TEST_F(PageInChromium, TheChosenContainerGoesOnInItsNextRunWithTheKillBeforeIt) {
  Open();
  EXPECT_THAT(browser->AwaitText("#containers tr.running", "web"),
              HasSubstr("100Mi of 200Mi 50% 0.5, no limit"));
  browser->Click("#containers td a");
  browser->AwaitText("#summary", "Runs 1");
  builder.TickWithOomKill("web", true);
  StartWeb().values[Metric::kMemory] = 30 * kMiB;
  builder.Tick(kMinuteMs);

  EXPECT_THAT(browser->AwaitText("#summary", "Runs 2 1 died"), HasSubstr("end running"));
  browser->AwaitText(".chart .legend", "Mean 30Mi");
  browser->AwaitText("#charts .legend", "OOM kill");
  const Json why = FetchJson(url + "/api/v1/why?name=web");
  ASSERT_TRUE(why["abnormal"]);
  AwaitTexts("#why .banner, #why li", why["findings"]);
  browser->Click(".brand");
  EXPECT_THAT(browser->AwaitText("#containers tr.running", "web"),
              ContainsRegex("1 earlier run: OOM-killed at .* 30Mi of 200Mi"));
  browser->AwaitText("#alerts li", "web on node1 was hit by the OOM killer");
}

TEST_F(PageInChromium, ADeadContainerShowsItsEndingAndNoPresentUse) {
  const std::string time = ClockText(builder.clock.now.unix_ms);
  builder["db"].ending = {3};
  Open();
  EXPECT_THAT(browser->AwaitText("#containers tr.exited"),
              ContainsRegex("^db exited 3 at .*" + time));
  EXPECT_THAT(Texts("#containers tr.exited .bar"), testing::IsEmpty());
  browser->AwaitText("#deaths li", "db ended: exit code 3.");
  browser->Click("#deaths a");
  EXPECT_THAT(browser->AwaitText("#summary", "exited 3"), Not(HasSubstr("running")));
  browser->AwaitText("#why .banner", "exit code 3");
  // A minute before its end, it was running.
  Open("to=" + FormatUtc(begin_ms + (19 * kMinuteMs)));
  browser->AwaitText("#containers tr.running", "db 2Gi");
  browser->AwaitText("#deaths", "Nothing was killed");
}

TEST_F(PageInChromium, AShortRunIsAPointAndItsLimitOnTheAxisOfThePeriod) {
  builder.Start("blip").limits.memory_bytes = Limit::Own(150 * kMiB);
  builder.Tick(2 * kSecondMs);
  builder["blip"].ending = {0};
  builder.Tick(58 * kSecondMs);
  Serve();
  builder.Start("newborn").limits.memory_bytes = Limit::Own(150 * kMiB);
  builder.Tick(kMinuteMs);
  for (const auto& [view, hours] :
       {std::pair("workload=blip", 1), std::pair("workload=newborn&last=1d", 24)}) {
    Open(view);
    browser->AwaitText(".chart .legend", "Mean 100Mi Peak 100Mi Limit 150Mi");
    browser->Await("['#62a8d8', '#e5484d'].every((each) => pixels(all('canvas')[0], each) > 8)");
    EXPECT_EQ(browser->Run("const {x} = uPlot.sync('page').plots[0].scales;"
                           "return (x.max - x.min) / 3600;"),
              hours);
  }
  browser->Click("#fit");
  browser->Await("uPlot.sync('page').plots.every(({scales: {x}}) => x.max - x.min < 300)");
}

TEST_F(PageInChromium, OneKillAndNineResizesAreAllToldInSentences) {
  builder.TickWithOomKill("web", false);
  std::vector<std::string> sentences{
      "web lost a process to the OOM killer at its own limit of 200Mi; the victim was worker (pid "
      "42, 100Mi).",
      "web started with nginx:1.27."};
  const int64_t kill_ms = builder.clock.now.unix_ms;
  for (int mebibytes = 210; mebibytes < 300; mebibytes += 10) {
    builder["web"].limits.memory_bytes = Limit::Own(static_cast<double>(mebibytes * kMiB));
    builder.Tick(kMinuteMs);
    sentences.insert(sentences.begin(), fmt::format("web was resized: memory limit {}Mi → {}Mi.",
                                                    mebibytes - 10, mebibytes));
  }
  Open("workload=web");
  AwaitTexts("#events li span", sentences);
  // The post-mortem is of the time of the kill, and so has the limit of that time.
  EXPECT_THAT(browser->AwaitText("#why", "the victim was worker"), Not(HasSubstr("210Mi")));
  browser->Click("#events li:has(.alarm) a");
  EXPECT_THAT(browser->AwaitText("#period", ClockText(kill_ms + (2 * kMinuteMs))),
              HasSubstr(ClockText(kill_ms - (10 * kMinuteMs))));
}

TEST_F(PageInChromium, TheAddressGivesTheSameViewOnReloadOnBackAndWhenPasted) {
  Open("to=" + FormatUtc(begin_ms + (30 * kMinuteMs)));
  browser->Click("#find");
  browser->Type("team=*");
  browser->AwaitText("#containers h2", "3 found");
  browser->Run(R"(const [group] = all("#group");
                  group.value = "team";
                  group.dispatchEvent(new Event("change"));)");
  browser->AwaitText("tr.group", "data science 1 of 1 running, with 2Gi and 2 cores");
  browser->Click("#containers th:nth-child(3) button");
  AwaitTexts("#containers td a", {"db", "web", kMarkupName});
  const auto view = [&] {
    browser->AwaitText("#containers td.number", "2Gi");
    return browser->Run(
        "return [location.href, all('#find')[0].value, ...texts('#period, #nodes, #containers')];");
  };
  const Json chosen = view();

  browser->Click("#containers tbody:last-child td a");
  browser->AwaitText("h1", kMarkupName);
  browser->AwaitText("#why", kMarkupName);
  EXPECT_EQ(browser->AwaitText("#period"), chosen[2].get<std::string>());
  browser->Run("history.back();");
  EXPECT_EQ(view(), chosen);
  browser->Run("window.is_old = true;");
  browser->Call("Page.reload", Json::object());
  ASSERT_TRUE(Eventually([&] {
    return browser->Call("Runtime.evaluate", {{"expression", "window.is_old"}})["result"]["type"] ==
           "undefined";
  }));
  EXPECT_EQ(view(), chosen);
  browser->Open(chosen[0]);
  EXPECT_EQ(view(), chosen);
}

TEST_F(PageInChromium, TheKeyboardAloneGoesFromASearchToAZoomedChartAndBackToLive) {
  Open();
  AwaitState("Live");
  const auto tab_to = [&](const std::string& selector) {
    browser->AwaitText(selector);
    const std::string is_there =
        "return document.activeElement.matches(" + Json(selector).dump() + ");";
    for (int presses = 0; browser->Run(is_there) == false; ++presses) {
      ASSERT_LT(presses, 100) << selector;
      browser->Press("Tab");
    }
  };
  browser->Press("/");
  browser->Type("NGINX:1.2* shop");
  AwaitTexts("#containers td a", {"web"});
  tab_to("#containers td a");
  browser->Press("Enter");
  tab_to(".plot");
  browser->AwaitText(".moment");
  for (int press = 0; press < 5; ++press) browser->Press("ArrowLeft");
  EXPECT_THAT(Texts(".moment"),
              testing::Each(HasSubstr(ClockText(builder.clock.now.unix_ms - (3 * kMinuteMs)))));
  browser->Press("Enter");
  AwaitState("Paused");
  tab_to("#pause");
  browser->Press("Enter");
  AwaitState("Live");

  tab_to("#period");
  browser->Press("Enter");
  browser->Run(R"(all("[name=from]")[0].value = "2026-03-01T03:00";
                  all("[name=to]")[0].value = "2026-03-01T03:12";)");
  tab_to("details button");
  browser->Press("Enter");
  browser->AwaitText("#period", "2026-03-01 03:00:00 – 03:12:00 UTC");
  browser->AwaitText("main", "It did not run in this period.");
}

TEST_F(PageInChromium, EveryViewFitsAPhoneWithItsMemoryAndAdvice) {
  const std::string long_name = "production/" + std::string(60, 'x') + "/application";
  builder.Start(long_name, {{"pod", long_name}}).identity.image = long_name + ":1";
  builder["web"].identity.runtime = "docker";
  builder.TickWithOomKill("web", false);
  browser->Resize(390, 844);
  for (const auto& [view, selector, words] :
       std::initializer_list<std::tuple<std::string, std::string, std::string>>{
           {"group=pod", "#containers .bar", "100Mi of 200Mi"},
           {"workload=web", "#advice pre", "docker update"},
           {"workload=" + long_name, "#runs", long_name + ":1"},
           {"node=node1", ".chart .legend", "db 2Gi"}}) {
    Open(view);
    browser->AwaitText(selector, words);
    browser->Click("#period");
    EXPECT_EQ(browser->Run("return offScreen();"), Json::array()) << view;
  }
  Open("workload=web");
  browser->Run("navigator.clipboard.writeText = async (text) => { window.copied = text; };");
  browser->Click("#copy-change");
  browser->AwaitText("#copy-change", "Copied");
  EXPECT_EQ(browser->Run("return copied;"),
            RunProcess(Headroom({"advise", "web", "--db", folder.path(), "--format=docker"})).out);
}

}  // namespace
}  // namespace headroom
