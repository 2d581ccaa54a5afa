// The HTML report on a phone, in the dark, and on paper.

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "schema/model/quantity.h"
#include "tests/support/browser.h"
#include "tests/support/history_builder.h"

namespace headroom {
namespace {

class ReportInChromium : public testing::Test {
 protected:
  // 600 workloads in 40 teams. The last 60 are near their limits.
  void SetUp() override {
    if (!HasProgram("chromium")) GTEST_SKIP() << "chromium is not on PATH";
    HistoryBuilder builder(folder / "a.db");
    for (int index = 0; index < 600; ++index) {
      HistoryBuilder::Run& run = builder.Start(fmt::format("service-{}-replica", index),
                                               {{"team", fmt::format("team{}", index % 40)}});
      run.identity.workload = fmt::format("service-{}", index);
      run.limits.memory_bytes = Limit::Own(index < 540 ? kGiB : 104 * kMiB);
    }
    builder.TickFor(3 * kHourMs, 15 * kMinuteMs);
    const Finished made = RunProcess(
        Headroom({"report", "--db", folder / "a.db", "--by", "team", "-o", folder / "page.html"}));
    ASSERT_EQ(made.status, 0) << made.err;
    browser = std::make_unique<Browser>();
  }

  void Open(const std::string& hash = "") const {
    browser->Open("file://" + folder / "page.html" + hash);
    browser->Await("all('canvas').length === 4");
    browser->Run(R"(window.listing = (caption) =>
      all(".listing").find((each) => each.querySelector("caption").textContent.startsWith(caption));)");
  }

  TempDir folder;
  std::unique_ptr<Browser> browser;
};

TEST_F(ReportInChromium, FindIsAboveItsTableNamesLeadToPlotsAndPaperHasEveryRow) {
  Open();
  browser->Run(R"(listing("Memory of one").querySelector(".controls button").click();)");
  const Json gaps_px = browser->Run(R"(return all('.listing:has(input)').map((each) => {
    const top = (part) => each.querySelector(part).getBoundingClientRect().top;
    return top('table') - top('input');
  });)");
  EXPECT_THAT(
      gaps_px.get<std::vector<double>>(),
      testing::AllOf(testing::SizeIs(testing::Ge(4)), testing::Each(testing::DoubleNear(50, 40))));
  // A risk names a container, and the plot is that of its workload.
  const std::string name = browser->Run(R"(
    const link = listing("What to act on").querySelector("tbody a");
    link.id = "risk";
    return link.textContent;)");
  browser->Click("#risk");
  const std::string workload = name.substr(0, name.rfind('-'));
  browser->AwaitText(".detail > h3", workload);
  const std::string is_in_view =
      "(({top, bottom}) => top >= -1 && bottom <= innerHeight + 1)(all('.detail')[0]"
      ".getBoundingClientRect())";
  browser->Await(is_in_view);
  Open("#plot=" + workload);
  EXPECT_EQ(browser->AwaitText(".detail > h3"), workload);
  browser->Await(is_in_view);

  browser->Run(R"(
    window.rows = () => ["What to act on", "By team", "Peaks by team"].map((caption) =>
      listing(caption).querySelectorAll("tbody tr").length);
    addEventListener("beforeprint", () => { window.printed = rows(); });)");
  EXPECT_THAT(browser->Call("Page.printToPDF", {{"pageRanges", "1"}})["data"].get<std::string>(),
              testing::StartsWith("JVBER"));  // "%PDF" in base 64.
  EXPECT_EQ(browser->Run("return [printed, rows(), faults];"),
            Json::parse("[[60, 41, 40], [25, 25, 25], []]"));
}

TEST_F(ReportInChromium, ItFitsAPhoneAndItsAxesReadInEveryTheme) {
  browser->Resize(390, 844);
  Open();
  EXPECT_EQ(browser->Run("return offScreen();"), Json::array());
  EXPECT_EQ(browser->Run(R"(return [...listing("Memory of one").querySelector("tbody tr").cells]
                              .map((cell) => getComputedStyle(cell, "::before").content)
                              .filter((label) => /Peak|limit/i.test(label));)"),
            Json::array({"\"Peak\"", "\"Limit today\"", "\"Advised limit\""}));

  // The axes' labels are on the canvas, which a browser that darkens a page leaves as it is.
  const std::string look = R"(
    const luminance = (parts) => parts.slice(0, 3).map((part) => ((part / 255 + 0.055) / 1.055) ** 2.4)
      .reduce((sum, part, index) => sum + part * [0.2126, 0.7152, 0.0722][index], 0.05);
    const ground = luminance(getComputedStyle(all("section")[1]).backgroundColor.match(/\d+/g));
    const {data} = all("canvas")[0].getContext("2d").getImageData(0, 0, 55, 150);
    let densest = 0;
    for (let at = 0; at < data.length; at += 4) if (data[at + 3] > data[densest + 3]) densest = at;
    const ink = luminance([...data.slice(densest, densest + 3)]);
    return [ground < 0.2 ? "dark" : "light",
            data[densest + 3] > 128 && Math.max(ink / ground, ground / ink) > 3.5];)";
  EXPECT_EQ(browser->Run(look), Json::array({"light", true}));
  browser->Click(".theme");
  EXPECT_EQ(browser->Run(look), Json::array({"dark", true}));
  browser->Click(".theme");
  browser->Call("Emulation.setAutoDarkModeOverride", {{"enabled", true}});
  Open();
  EXPECT_EQ(browser->Run(look), Json::array({"dark", true}));
}

}  // namespace
}  // namespace headroom
