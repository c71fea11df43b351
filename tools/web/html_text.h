// Turns a web page into text that a model reads well, marked up much like Markdown.
#pragma once

#include <string>
#include <string_view>

namespace toolgate::tools {

// Links are made absolute from `base_url`. A page whose markup would take the parser more than
// linear time or memory merely has its tags removed. So has one on which the parser fails an
// assertion, which is why it runs in a fork.
std::string html_text(std::string_view utf8_html, std::string_view base_url);

}  // namespace toolgate::tools
