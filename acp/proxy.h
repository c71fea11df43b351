// Stands between an editor and its agent, which speak the Agent Client Protocol. It wraps the
// servers of each session and judges the agent's requests. All else passes untouched.
#pragma once

#include "acp/agent_requests.h"

namespace toolgate::acp {

class Proxy {
 public:
  // Each session has these options, in its own folder.
  Proxy(rpc::Transport& editor, rpc::Transport& agent, state::WorkspaceOptions options,
        AgentTraits traits);
  ~Proxy();

  Task<> follow_editor() { return editor_.run(agent_); }
  Task<> follow_agent() { return agent_.run(editor_); }

 private:
  struct Place {
    Station* station = nullptr;
    std::set<std::string> gated_servers;
  };
  // A request of the editor's whose answer the gate reads.
  struct Awaited {
    std::string method;
    std::string session;
    Place place;  // For a session that has no id yet.
  };

  void from_editor(std::string_view text, const rpc::Message& message);
  void from_agent(std::string_view text, const rpc::Message& message);
  Result<std::string> open_session(std::string_view text, const rpc::Message& message);
  void settle_in(const std::string& session, Place place);
  void on_answer(const Awaited& request, Json result);
  void on_update(const std::string& session, Json update);
  Task<> judge(std::string id, std::string method, std::string params, std::string session);

  Side editor_;
  Side agent_;
  state::WorkspaceOptions options_;
  AgentTraits traits_;
  std::int64_t version_ = 1;
  std::map<std::string, std::unique_ptr<Station>> stations_;  // By folder.
  std::map<std::string, Station*> sessions_;                  // By id.
  std::map<std::string, Awaited> awaited_;                    // By the request's id.
  std::uint64_t heard_ = 0;
  TaskSet judging_;
};

}  // namespace toolgate::acp
