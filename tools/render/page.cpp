#include "tools/render/page.h"

#include <fmt/core.h>

#include <algorithm>

#include "schema/model/identity.h"
#include "schema/model/text.h"
#include "tools/render/embedded_assets.h"

namespace headroom {
namespace {

std::string_view Asset(std::string_view name) {
  return std::ranges::find_if(EmbeddedAssets(),
                              [&](const AssetFile& file) { return file.path.ends_with(name); })
      ->text;
}

}  // namespace

std::string HtmlText(std::string_view any_text) {
  constexpr std::string_view kSpecial = "&<>\"'";
  std::string text;
  for (const char c : Printable(any_text)) {
    if (kSpecial.find(c) == std::string_view::npos) {
      text += c;
    } else {
      text += fmt::format("&#{};", int{c});
    }
  }
  return text;
}

std::string RenderPage(const Page& page) {
  // Only elements with this nonce may run or style. It depends on all the text, so no name in that
  // text can hold it, and the same data still gives the same file.
  const std::string hash = StableHash(page.body);
  const std::string nonce = hash + StableHash(hash + page.title);
  return fmt::format(
      R"(<!doctype html>
<html lang="en"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; script-src 'nonce-{0}'; style-src 'nonce-{0}'; base-uri 'none'; {1}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{2}</title>
<style nonce="{0}">{3}
{4}</style></head>
<body>{5}
<script nonce="{0}">/* uPlot: {6}*/
{7}</script>
<script nonce="{0}" type="module">{8}
{9}</script>
</body></html>
)",
      nonce, page.asks_server ? "connect-src 'self'; form-action 'self'" : "form-action 'none'",
      HtmlText(page.title), Asset("/uPlot.min.css"), Asset("/page.css"), page.body,
      Asset("/uplot/LICENSE"), Asset("/uPlot.iife.min.js"), Asset("/charts.js"),
      Asset(page.script));
}

std::string RenderLivePage() {
  return RenderPage({"headroom", std::string(Asset("/live.html")), "/live.js", true});
}

}  // namespace headroom
