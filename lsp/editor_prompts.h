// Carries the prompts of an editor's folders to that editor, and its answers back.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "gate/confine/session_folder.h"
#include "rpc/peer.h"
#include "state/prompts/approver.h"

namespace toolgate::lsp {

// What `initializationOptions.prompts` picks.
enum class PromptDelivery : std::uint8_t {
  plain,     // window/showMessageRequest
  rich,      // The request toolgate/prompt.
  notified,  // toolgate/posted and toolgate/withdrawn, for a client that cannot put off a reply.
};

class EditorPrompts {
 public:
  EditorPrompts(rpc::Peer& editor, std::string state_folder)
      : editor_(editor), state_folder_(std::move(state_folder)) {}

  // Takes the params of `initialize`.
  Result<> meet_editor(Json params);
  // With no folder, the editor is no approver.
  void follow(const std::vector<std::string>& folders);
  // The request toolgate/answer.
  rpc::Reply take_answer(Json params);

 private:
  struct Shown {
    std::string project;
    TaskSet::Id asking = 0;
    bool is_dismissed = false;
  };

  void show(const state::PostedPrompt& prompt);
  void update(const state::PostedPrompt& prompt);
  void withdraw(const std::string& id);
  Task<> ask(state::PostedPrompt prompt);
  Task<> ask_plainly(state::PostedPrompt prompt);
  Task<> ask_richly(state::PostedPrompt prompt);
  Task<bool> show_document(std::string path, std::string text);
  std::string document_path(const std::string& id);
  Result<> answer(const std::string& id, std::string_view decision, std::string_view note);
  void warn_on_failure(const Result<>& outcome, std::string_view what);
  void warn(std::string_view text);
  std::string plain_heading(const state::PostedPrompt& prompt) const;

  rpc::Peer& editor_;
  std::string state_folder_;
  PromptDelivery delivery_ = PromptDelivery::plain;
  bool shows_documents_ = false;
  std::vector<std::string> folders_;
  std::map<std::string, Shown> shown_;  // By id. A dismissed one stays, until a retry.
  std::unique_ptr<gate::SessionFolder> documents_;
  std::unique_ptr<state::Approver> approver_;
  TaskSet asking_;
};

}  // namespace toolgate::lsp
