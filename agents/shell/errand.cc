#include "agents/shell/errand.h"

#include <span>

#include "base/text.h"

namespace toolgate::agents {

// Fields end in a NUL, which none of them can hold. An empty one ends the variables.
std::string Errand::bytes() const {
  std::string rest = format("{}{}{}", std::to_underlying(kind), command.cwd, '\0');
  for (const auto& [name, value] : command.environment)
    rest += format("{}={}{}", name, value, '\0');
  for (const std::string& word : command.words) rest.append(1, '\0').append(word);
  return format("{:0{}}{}", rest.size(), header_bytes, rest);
}

Result<Errand> Errand::parse(std::string_view rest) {
  if (rest.empty()) return fail("the request is empty");
  const std::vector<std::string_view> fields = split(rest.substr(1), '\0');
  Errand errand{static_cast<Kind>(rest.front()), {.cwd = std::string(fields.front())}};
  auto field = fields.begin() + 1;
  for (; field != fields.end() && !field->empty(); ++field) {
    const std::size_t sign = field->find('=');
    errand.command.environment.emplace(field->substr(0, sign), field->substr(sign + 1));
  }
  if (fields.end() - field < 3) return fail("the request is cut short");
  errand.command.words.assign(field + 1, fields.end());
  return errand;
}

std::string Report::bytes() const {
  return format("{}{}{}{}", std::to_underlying(kind), warnings, '\0', text);
}

Report Report::parse(std::string_view bytes) {
  const std::size_t end = bytes.find('\0');
  if (end == std::string_view::npos || end == 0)
    return {.text = "the gate beside this agent has ended; try again"};
  return {static_cast<Kind>(bytes.front()), std::string(bytes.substr(end + 1)),
          std::string(bytes.substr(1, end - 1))};
}

}  // namespace toolgate::agents
