#pragma once

#include <gmock/gmock.h>

#include <memory>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "recorder/os/clock.h"
#include "schema/model/quantity.h"
#include "tests/support/browser.h"
#include "tests/support/history_builder.h"
#include "tests/support/web.h"

namespace headroom {

// `serve` on a folder with one node, whose history ends now. It is sampled each minute, so it
// counts as live for three minutes without another tick, however slow the machine is.
class PageScene : public testing::Test {
 protected:
  static constexpr const char* kMarkupName = "</script><img src=x onerror=alert(1)>&run=#";

  PageScene() {
    builder.clock.now.unix_ms = begin_ms;
    StartWeb();
    builder.Start("db", {{"team", "data science"}}).values = {{Metric::kCpu, 2},
                                                              {Metric::kMemory, 2 * kGiB}};
    builder.Start(kMarkupName, {{"team", kMarkupName}});
    builder.TickFor(20 * kMinuteMs, kMinuteMs);
  }

  HistoryBuilder::Run& StartWeb() {
    HistoryBuilder::Run& web = builder.Start("web", {{"team", "shop"}});
    web.identity.image = "nginx:1.27";
    web.limits.memory_bytes = Limit::Own(200 * kMiB);
    web.processes = {{"nginx", 7, 2, 90 * kMiB, 0.5}};
    return web;
  }

  // The first 20 minutes are there already, and a test has 20 more for its own story.
  void Serve(std::vector<std::string> options = {}) {
    builder.TickFor(begin_ms + (40 * kMinuteMs) - builder.clock.now.unix_ms, kMinuteMs);
    options.insert(options.begin(), {"serve", "--db", folder.path(), "--listen", "0"});
    server = std::make_unique<Process>(Headroom(options));
    url = ListeningUrl(*server);
  }

  // As the page shows a time, without the date.
  static std::string ClockText(int64_t unix_ms) { return FormatUtc(unix_ms).substr(11, 8); }

  // On a step of the charts.
  const int64_t begin_ms = FloorTo(SystemClock().Now().unix_ms, 10 * kSecondMs) - (40 * kMinuteMs);
  TempDir folder;
  HistoryBuilder builder{folder / "node1.db"};
  std::unique_ptr<Process> server;
  std::string url;
};

class PageInChromium : public PageScene {
 protected:
  void SetUp() override {
    if (!HasProgram("chromium")) GTEST_SKIP() << "chromium is not on PATH";
    browser = std::make_unique<Browser>();
  }
  void TearDown() override {
    if (!browser) return;
    EXPECT_EQ(browser->Run("return [...faults, ...document.images];"), Json::array());
  }

  void Open(const std::string& view = "") {
    if (!server) Serve();
    browser->Open(url + "/#" + view);
  }
  void AwaitState(const std::string& word) const {
    browser->Await("texts('#state')[0] === " + Json(word).dump());
  }
  [[nodiscard]] std::vector<std::string> Texts(const std::string& selector) const {
    return browser->Run("return texts(" + Json(selector).dump() + ");");
  }
  // Waits until the elements have just these texts.
  void AwaitTexts(const std::string& selector, const std::vector<std::string>& wanted) const {
    browser->Await("JSON.stringify(texts(" + Json(selector).dump() + ")) === JSON.stringify(" +
                   Json(wanted).dump() + ")");
  }

  std::unique_ptr<Browser> browser;
};

}  // namespace headroom
