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

namespace toolgate::lsp {

class LanguageServer final : rpc::Peer::Handler {
 public:
  // `project` stands in for the folders of an editor that names none.
  LanguageServer(rpc::Transport& transport, const state::UserFolders& user, std::string project,
                 state::WorkspaceOptions options);

  // Until the editor says `exit` or goes away. The exit status is 0 only after a `shutdown`.
  Task<int> serve();

 private:
  enum class Phase : std::uint8_t { unborn, running, shut_down };

  // A notification's reply is dropped.
  using Method = rpc::Reply (*)(LanguageServer& self, Json params);
  static Method method_named(std::string_view name);

  Task<rpc::Reply> on_request(const rpc::Request& request) override;
  void on_notification(std::string_view method, Json params) override;
  rpc::Reply dispatch(std::string_view name, Json params);

  rpc::Reply initialize(Json params);
  void add_folder(Json uri);
  void change_folders(Json event);
  void follow_folders();

  rpc::Transport& transport_;
  std::string project_;
  std::vector<std::string> folders_;  // The editor's, resolved.
  Phase phase_ = Phase::unborn;
  Future<> exit_;
  rpc::Peer peer_;
  EditorPrompts prompts_;
  PolicyDocuments documents_;
  Panel panel_;
};

}  // namespace toolgate::lsp
