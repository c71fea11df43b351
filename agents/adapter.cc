#include "agents/adapter.h"

#include <array>
#include <utility>

#include "base/os/files.h"

namespace toolgate::agents {

const AgentAdapter& adapter_of(Agent agent) {
#define TOOLGATE_ADAPTER(name) name##_adapter(),
  static const std::array adapters{TOOLGATE_EACH_AGENT(TOOLGATE_ADAPTER)};
  return adapters.at(std::to_underlying(agent));
}

std::optional<Agent> agent_among(const std::vector<std::string>& words) {
  for (const std::string& word : words) {
    if (word.starts_with("--") && word != "--") break;
    const std::string_view name = base_name(word);
    if (const auto agent = agent_names.find(name.substr(0, name.find_first_of("-.@"))))
      return agent;
  }
  return std::nullopt;
}

}  // namespace toolgate::agents
