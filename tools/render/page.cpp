#include "tools/render/page.h"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "schema/model/identity.h"
#include "schema/model/text.h"
#include "tools/render/embedded_assets.h"

namespace headroom {
namespace {

// By its path below assets/.
std::string_view Asset(const std::filesystem::path& name) {
  const std::string path = "tools/render/assets" / name.lexically_normal();
  return std::ranges::find(EmbeddedAssets(), path, &AssetFile::path)->text;
}

// Appends a module after those that it imports, each once, and without its import lines. So the
// modules of a page share one scope, and tools/dev/lint_web checks that their names differ.
void AppendModule(const std::filesystem::path& name, std::set<std::string>& seen,
                  std::string& script) {
  if (!seen.insert(name.lexically_normal()).second) return;
  std::string own;
  for (std::string_view lines = Asset(name); !lines.empty();) {
    std::string_view line = TakeUntil(lines, '\n');
    if (line.starts_with("import ")) {
      TakeUntil(line, '"');
      AppendModule(name.parent_path() / TakeUntil(line, '"'), seen, script);
    } else {
      own.append(line).append("\n");
    }
  }
  script += own;
}

std::string ScriptElements(const Page& page, const std::string& nonce) {
  if (page.script.empty()) return "";
  std::string html;
  const auto add_library = [&](const std::string& name, std::initializer_list<const char*> files) {
    html += fmt::format("<script nonce=\"{}\">/* {}: {}*/\n", nonce, name,
                        Asset("vendor/" + name + "/LICENSE"));
    for (const char* file : files) {
      const std::string_view code = Asset("vendor/" + name + "/" + file);
      html.append(code.substr(0, code.find("//# sourceMappingURL"))).append(";\n");
    }
    html += "</script>\n";
  };
  add_library("uplot", {"uPlot.iife.min.js"});
  if (page.asks_server) {
    add_library("preact", {"preact.umd.js", "hooks.umd.js"});
    add_library("htm", {"htm.umd.js"});
  }
  std::set<std::string> seen;
  std::string script;
  AppendModule(page.script, seen, script);
  return html + fmt::format("<script nonce=\"{}\" type=\"module\">{}</script>\n", nonce, script);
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
{4}{5}</style></head>
<body>{6}
{7}</body></html>
)",
      nonce, page.asks_server ? "connect-src 'self'; form-action 'self'" : "form-action 'none'",
      HtmlText(page.title), Asset("vendor/uplot/uPlot.min.css"), Asset("page.css"),
      Asset(page.asks_server ? "live/live.css" : "report.css"), page.body,
      ScriptElements(page, nonce));
}

std::string RenderLivePage() {
  return RenderPage({"headroom",
                     "<noscript>This page needs JavaScript; the <a href=\"report\">report</a> does "
                     "not.</noscript><div id=\"page\"></div>",
                     "live/main.js", true});
}

std::string RenderRefusalPage(std::string_view message) {
  const bool is_finished = message.ends_with('?') || message.ends_with('.');
  return RenderPage(
      {"headroom", fmt::format("<main><section><h1>headroom cannot show this</h1>"
                               "<p role=\"alert\">The reason: {}{}</p>"
                               "<p><a href=\".\">Go to the overview</a></p></section></main>",
                               HtmlText(message), is_finished ? "" : ".")});
}

}  // namespace headroom
