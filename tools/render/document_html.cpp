#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <nlohmann/json.hpp>

#include "schema/model/json.h"
#include "schema/model/text.h"
#include "tools/render/document.h"
#include "tools/render/page.h"

namespace headroom {
namespace {

// Without a "<", nothing in it can end the script element that holds it.
std::string ScriptString(std::string_view any_text) {
  return ReplaceAll(DumpJson(Json(Printable(any_text))), "<", "\\u003c");
}

std::string_view ToneClass(Tone tone) {
  return std::array{"", "quiet", "warning", "alarm", ""}[static_cast<size_t>(tone)];
}

std::string ClassAttribute(std::string_view first, std::string_view second = "") {
  if (first.empty() && second.empty()) return "";
  return fmt::format(" class=\"{}\"", Trim(fmt::format("{} {}", first, second)));
}

// Four digits are finer than a pixel. A page has 100,000 amounts, and integers print far faster.
void AppendAmount(std::string& json, double amount) {
  int places = 0;
  for (; amount > 0 && amount < 1000; ++places) amount *= 10;
  int64_t digits = std::llround(amount);
  for (; places > 0 && digits % 10 == 0; --places) digits /= 10;
  json += std::to_string(digits);
  if (places > 0) json.append("e-").append(std::to_string(places));
}

// Bytes go as MiB, which is shorter.
void AppendValues(std::string& json, const ChartLine& line, Unit unit) {
  const double scale = unit == Unit::kBytes ? 1.0 / (1 << 20) : 1;
  const bool constant =
      std::ranges::adjacent_find(line.values, std::ranges::not_equal_to()) == line.values.end();
  for (const std::optional<double>& value : line.values) {
    if (json.back() != '[') json += ',';
    if (value) {
      AppendAmount(json, *value * scale);
    } else {
      json += "null";
    }
    if (constant) break;
  }
}

// charts.js describes this form.
std::string ChartsJson(const std::vector<Chart>& charts) {
  constexpr std::array kRoles{"use", "peak", "allocation", "ceiling", "machine", "advice"};
  std::string json = "[";
  for (const Chart& chart : charts) {
    json += fmt::format(
        R"({}{{"title":{},"unit":"{}","from_ms":{},"step_ms":{},"steps":{},"lines":[)",
        json.size() > 1 ? "," : "", ScriptString(chart.title),
        chart.unit == Unit::kBytes ? "mib" : "cores", chart.from_ms, chart.step_ms, chart.steps);
    for (const ChartLine& line : chart.lines) {
      json += fmt::format(R"({}{{"label":{},"role":"{}","values":[)", json.back() == '[' ? "" : ",",
                          ScriptString(line.label), kRoles[static_cast<size_t>(line.role)]);
      AppendValues(json, line, chart.unit);
      json += "]}";
    }
    json += "]}";
  }
  return json + "]";
}

std::string DataElement(const std::string& json) {
  return fmt::format("<script type=\"application/json\">{}</script>\n", json);
}

std::string DetailsJson(const std::vector<RowDetail>& details) {
  std::string json = "[";
  for (const RowDetail& detail : details) {
    json += fmt::format(R"({}{{"text":{},"charts":{}}})", json.size() > 1 ? ",\n" : "",
                        ScriptString(detail.text), ChartsJson(detail.charts));
  }
  return json + "]";
}

std::string HtmlListing(const Listing& listing) {
  const auto kind_of = [&](size_t column) {
    return std::array{"number", "text", "name", "name",
                      ""}[static_cast<size_t>(listing.columns[column].kind)];
  };
  std::string html = fmt::format(
      "<div class=\"listing\"><div class=\"scroll\"><table><caption>{}</caption>\n"
      "<thead><tr>",
      HtmlText(listing.caption));
  for (size_t column = 0; column < listing.columns.size(); ++column) {
    html += fmt::format("<th scope=\"col\"{}>{}</th>", ClassAttribute(kind_of(column)),
                        HtmlText(listing.columns[column].heading));
  }
  html += "</tr></thead><tbody>\n";
  for (const std::vector<Entry>& row : listing.rows) {
    html += "<tr>";
    for (size_t column = 0; column < row.size(); ++column) {
      const Entry& entry = row[column];
      const std::string plot =
          entry.plot.empty() ? "" : fmt::format(" data-plot=\"{}\"", HtmlText(entry.plot));
      html +=
          fmt::format("<td{}{}{}>{}</td>", ClassAttribute(kind_of(column), ToneClass(entry.tone)),
                      entry.number ? fmt::format(" data-n=\"{:.9g}\"", *entry.number) : "", plot,
                      HtmlText(entry.text));
    }
    html += "</tr>\n";
  }
  html += "</tbody></table></div>\n";
  if (!listing.details.empty()) html += DataElement(DetailsJson(listing.details));
  return html + "</div>\n";
}

std::string HtmlSection(const Section& section, size_t number) {
  std::string html =
      fmt::format("<section id=\"s{}\"><h2>{}</h2>\n", number, HtmlText(section.title));
  if (section.bulleted) html += "<ul class=\"findings\">\n";
  for (const Sentence& sentence : section.sentences) {
    html += fmt::format("<{0}{1}>{2}</{0}>\n", section.bulleted ? "li" : "p",
                        ClassAttribute(ToneClass(sentence.tone)), HtmlText(sentence.text));
  }
  if (section.bulleted) html += "</ul>\n";
  if (!section.charts.empty()) {
    html += "<div class=\"charts\"><noscript>The charts need JavaScript.</noscript>" +
            DataElement(ChartsJson(section.charts)) + "</div>\n";
  }
  for (const Listing& listing : section.listings) html += HtmlListing(listing);
  return html + "</section>\n";
}

}  // namespace

std::string RenderHtml(const Document& document) {
  std::string links;
  std::string body;
  for (size_t index = 0; index < document.sections.size(); ++index) {
    const Section& section = document.sections[index];
    links += fmt::format("<a href=\"#s{}\">{}</a>\n", index, HtmlText(section.title));
    body += HtmlSection(section, index);
  }
  return RenderPage(
      {document.title,
       fmt::format("<header><h1>{}</h1><p class=\"quiet\">{}</p><nav>\n{}</nav></header>"
                   "<main>\n{}</main>",
                   HtmlText(document.title), HtmlText(document.subtitle), links, body),
       "report.js"});
}

}  // namespace headroom
