#pragma once

#include <string>
#include <string_view>

namespace headroom {

// Anyone's text, made safe for an element or a quoted attribute.
std::string HtmlText(std::string_view any_text);

struct Page {
  std::string title;
  std::string body;         // HTML.
  std::string_view script;  // A path below assets/, or empty for none.
  bool asks_server = false;
};
// One file with its styles and scripts, and a policy that lets nothing else run or load.
std::string RenderPage(const Page& page);

// The page of `serve`, which has no data until it asks for it.
std::string RenderLivePage();
// What a browser shows in place of a page that was refused.
std::string RenderRefusalPage(std::string_view message);

}  // namespace headroom
