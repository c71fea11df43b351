#include "ruleset/engine/agent_facts.h"

#include <array>

namespace toolgate::inline ruleset {

std::span<const AgentFacts> all_agent_facts() {
#define TOOLGATE_FACTS(name) name##_facts(),
  static const std::array all{TOOLGATE_EACH_AGENT(TOOLGATE_FACTS)};
  return all;
}

const AgentFacts& facts_of(std::string_view agent) {
  static const AgentFacts none;
  const auto known = agent_names.find(agent);
  return known ? all_agent_facts()[std::to_underlying(*known)] : none;
}

}  // namespace toolgate::inline ruleset
