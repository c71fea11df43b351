#include "gate/session/session.h"

#include "base/digest.h"
#include "base/os/files.h"

namespace toolgate::gate {

Session::Session(Gate& shared, SessionTerms terms)
    : gate(shared),
      info{.id = terms.shared_id.empty() ? random_hex(8) : terms.shared_id,
           .agent = gate.workspace().options.agent,
           .project = gate.workspace().project.root,
           .logs = new_log_folder(),
           .terms = std::move(terms)},
      approvals(gate, info, known_tools),
      audit(
          gate.stores().open_trail({info.id, !info.terms.shared_id.empty(),
                                    [&shared] { return shared.policy()->settings().audit_bytes; }}),
          info, gate.secrets(),
          launch_json(*gate.policy(), info.logs, gate.workspace().options.wrapped)) {}

std::string new_log_folder() {
  return join_path(real_path("/tmp").value_or("/tmp"), "toolgate-logs-" + random_hex(6));
}

}  // namespace toolgate::gate
