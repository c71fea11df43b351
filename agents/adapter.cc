#include "agents/adapter.h"

#include <array>
#include <utility>

namespace toolgate::agents {

const AgentAdapter& adapter_of(Agent agent) {
#define TOOLGATE_ADAPTER(name) name##_adapter(),
  static const std::array adapters{TOOLGATE_EACH_AGENT(TOOLGATE_ADAPTER)};
  return adapters.at(std::to_underlying(agent));
}

}  // namespace toolgate::agents
