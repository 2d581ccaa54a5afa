#include <fmt/core.h>

#include "schema/model/text.h"
#include "tools/render/document.h"

namespace headroom {
namespace {

// Also breaks up what GitHub would turn into a link or a mention. No line starts with a name, so
// what is special only there is left alone.
std::string MarkdownText(std::string_view any_text) {
  constexpr std::string_view kSpecial = "\\`*_[]<>|&~#$@";
  std::string text;
  for (const char c : Printable(any_text)) {
    if (kSpecial.find(c) != std::string_view::npos) text += '\\';
    text += c;
  }
  return ReplaceAll(ReplaceAll(text, "://", "\\://"), "www.", "www\\.");
}

std::string MarkdownListing(const Listing& listing) {
  std::string text = fmt::format("\n{}\n\n|", MarkdownText(listing.caption));
  std::string rule = "\n|";
  for (const Column& column : listing.columns) {
    text += fmt::format(" {} |", MarkdownText(column.heading));
    rule += column.kind == Column::Kind::kNumber ? "--:|" : "---|";
  }
  text += rule;
  for (const std::vector<Entry>& row : listing.rows) {
    text += "\n|";
    for (const Entry& entry : row) text += fmt::format(" {} |", MarkdownText(entry.text));
  }
  return text + "\n";
}

}  // namespace

std::string RenderMarkdown(const Document& document) {
  std::string text =
      fmt::format("# {}\n\n{}\n", MarkdownText(document.title), MarkdownText(document.subtitle));
  for (const Section& section : document.sections) {
    text += fmt::format("\n## {}\n{}", MarkdownText(section.title), section.bulleted ? "\n" : "");
    for (const Sentence& sentence : section.sentences) {
      text += (section.bulleted ? "- " : "\n") + MarkdownText(sentence.text) + "\n";
    }
    for (const Listing& listing : section.listings) text += MarkdownListing(listing);
  }
  return text;
}

}  // namespace headroom
