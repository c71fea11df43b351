#include "gate/call/call.h"

namespace toolgate::gate {

std::string Call::folder() const {
  const auto* hook = std::get_if<FromAgentHook>(&origin);
  return hook != nullptr ? hook->folder : "";
}

rpc::Caller* Call::caller() const {
  const auto* request = std::get_if<FromRequest>(&origin);
  return request != nullptr ? request->caller : nullptr;
}

Task<bool> Call::until_attended() const {
  const auto* request = std::get_if<FromRequest>(&origin);
  return request != nullptr && request->until_attended ? request->until_attended() : ready(true);
}

void Call::show_life() const {
  const auto* request = std::get_if<FromRequest>(&origin);
  if (request != nullptr && request->on_waiting) request->on_waiting();
}

bool Call::leaves_to_maker(const std::vector<JudgedEffect>& asks) const {
  const auto* hook = std::get_if<FromAgentHook>(&origin);
  return hook != nullptr && hook->takes_asks(asks);
}

bool Call::inherits_approvals() const {
  return std::holds_alternative<FromSandbox>(origin);
}

std::optional<std::string> Call::holds_up() const {
  if (std::holds_alternative<FromScript>(origin)) return "";
  if (std::holds_alternative<FromSandbox>(origin) || std::holds_alternative<FromProgram>(origin))
    return server;
  return std::nullopt;
}

bool Call::could_be_typed() const {
  return identity.source() != Source::host && !std::holds_alternative<FromAgentHook>(origin);
}

}  // namespace toolgate::gate
