#include "cli/page.h"

#include <fmt/format.h>

#include <boost/algorithm/string/replace.hpp>

#include "cli/embedded_files.h"

namespace weft::cli {
namespace {

std::string element_of_file(std::string_view name) {
  return fmt::format("<{0}>\n{1}</{0}>\n", name.ends_with(".css") ? "style" : "script",
                     embedded_file(name).value());
}

std::string html_text(std::string_view text) {
  return boost::replace_all_copy(boost::replace_all_copy(std::string{text}, "&", "&amp;"), "<",
                                 "&lt;");
}

/// Without a `<`, nothing can end the element that holds it.
std::string script_text(const Json& document) {
  return boost::replace_all_copy(document.dump(-1, ' ', false, Json::error_handler_t::replace), "<",
                                 "\\u003c");
}

}  // namespace

std::string page_text(std::string_view title, std::initializer_list<std::string_view> files,
                      const Json& document) {
  std::string elements =
      element_of_file("page.css") + element_of_file("chart.min.js") + element_of_file("page.js");
  for (const std::string_view name : files) elements += element_of_file(name);
  return fmt::format(fmt::runtime(embedded_file("page.html").value()),
                     fmt::arg("title", html_text(title)), fmt::arg("data", script_text(document)),
                     fmt::arg("licence", html_text(embedded_file("copyright").value_or(""))),
                     fmt::arg("elements", elements));
}

}  // namespace weft::cli
