#include "gate/session/session.h"

#include "base/digest.h"
#include "base/os/files.h"

namespace toolgate::gate {

namespace {

std::string id_under(const SessionTerms& terms) {
  if (terms.shared_id.empty()) return random_hex(8);
  return terms.has_own_trail ? format("{}-{}", terms.shared_id, random_hex(3)) : terms.shared_id;
}

}  // namespace

Session::Session(Gate& shared, SessionTerms terms)
    : gate(shared),
      info{.id = id_under(terms),
           .agent = gate.workspace().options.agent,
           .project = gate.workspace().project.root,
           .logs = new_log_folder(),
           .terms = std::move(terms),
           .person = gate.person()},
      approvals(gate, info, known_tools, std::bind_front(&Session::standpoint_of, this)),
      audit(gate.stores().open_trail({info.id, info.id == info.terms.shared_id,
                                      [&shared] { return shared.policy()->settings().audit_bytes; },
                                      info.person.name}),
            info, gate.secrets(),
            launch_json(*gate.policy(), info.logs, gate.workspace().options.wrapped)) {}

// A server that the gate runs is held as its own settings say.
Standpoint Session::standpoint_of(const Call& call) const {
  if (const auto* hook = std::get_if<FromAgentHook>(&call.origin))
    return {hook->folder, info.logs, hook->hold};
  return {"", info.logs, call.server.empty() ? hold() : Hold()};
}

void Session::announce(const std::vector<JudgedEffect>& effects) {
  const auto now = gate.clock().now();
  std::erase_if(announced, [&](const Announced& earlier) { return earlier.until < now; });
  announced.push_back({effects, now + std::chrono::minutes(10)});
}

std::string new_log_folder() {
  return join_path(real_path("/tmp").value_or("/tmp"), "toolgate-logs-" + random_hex(6));
}

}  // namespace toolgate::gate
