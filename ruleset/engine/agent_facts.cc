#include "ruleset/engine/agent_facts.h"

#include <array>

namespace toolgate::inline ruleset {
namespace {

AgentFacts acp_facts() {
  using enum Holds;
  return {.name = acp_origin,
          .tools = {{"read", "path", read_path, may_lack},
                    {"read", "paths", read_path, may_lack},
                    {"write", "path", written_path},
                    {"edit", "path", edited_path, may_lack},
                    {"edit", "paths", edited_path, may_lack},
                    {"delete", "path", deleted_path, may_lack},
                    {"delete", "paths", deleted_path, may_lack},
                    {"move", "paths", deleted_path},
                    {"move", "paths", written_path},
                    {"execute", "command", line, needed, "cwd"},
                    {"fetch", "url", url, may_lack},
                    {"fetch", "title", prose_with_urls, may_lack}},
          .changing_tools = {{"write"}, {"edit", ChangeForm::swap, "oldText", "newText"}}};
}

}  // namespace

std::span<const AgentFacts> all_agent_facts() {
#define TOOLGATE_FACTS(name) name##_facts(),
  static const std::array all{TOOLGATE_EACH_AGENT(TOOLGATE_FACTS)};
  return all;
}

const AgentFacts& facts_of(std::string_view agent) {
  static const AgentFacts none;
  static const AgentFacts acp = acp_facts();
  if (agent == acp_origin) return acp;
  const auto known = agent_names.find(agent);
  return known ? all_agent_facts()[std::to_underlying(*known)] : none;
}

}  // namespace toolgate::inline ruleset
