// One editor's connection: the protocol's life cycle, its workspace folders and the table of
// methods.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "lsp/editor_prompts.h"
#include "lsp/panel.h"
#include "lsp/policy_documents.h"
#include "rpc/peer.h"
#include "state/workspace/user_folders.h"

namespace toolgate {

class LanguageServer final : mcp::Peer::Handler {
 public:
  // `project` stands in for the folders of an editor that names none.
  LanguageServer(mcp::Transport& transport, const UserFolders& user, std::string project,
                 WorkspaceOptions options);

  // Until the editor says `exit` or goes away. The exit status is 0 only after a `shutdown`.
  Task<int> serve();

 private:
  enum class Phase : std::uint8_t { unborn, running, shut_down };

  // A notification's reply is dropped.
  using Method = mcp::Reply (*)(LanguageServer& self, Json params);
  static Method method_named(std::string_view name);

  Task<mcp::Reply> on_request(const mcp::Request& request) override;
  void on_notification(std::string_view method, Json params) override;
  mcp::Reply dispatch(std::string_view name, Json params);

  mcp::Reply initialize(Json params);
  void add_folder(Json uri);
  void change_folders(Json event);
  void follow_folders();

  mcp::Transport& transport_;
  std::string project_;
  std::vector<std::string> folders_;  // The editor's, resolved.
  Phase phase_ = Phase::unborn;
  Future<> exit_;
  mcp::Peer peer_;
  EditorPrompts prompts_;
  PolicyDocuments documents_;
  Panel panel_;
};

}  // namespace toolgate
