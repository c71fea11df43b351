#include "lsp/language_server.h"

#include <algorithm>

#include "base/os/files.h"
#include "lsp/file_uris.h"

namespace toolgate::lsp {
namespace {

// The whole text comes with each change. Positions are in UTF-16, which every editor has.
constexpr std::string_view lsp_capabilities =
    R"({"positionEncoding":"utf-16","textDocumentSync":{"openClose":true,"change":1,"save":true},)"
    R"("completionProvider":{"triggerCharacters":["\"","'",":",".","["]},"hoverProvider":true,)"
    R"("workspace":{"workspaceFolders":{"supported":true,"changeNotifications":true}}})";

// LSP's ServerNotInitialized has the number that MCP gives to this.
constexpr rpc::ErrorCode lsp_not_initialized = rpc::ErrorCode::resource_not_found;

std::optional<std::string> resolved_folder(Json uri) {
  const auto path = path_of_uri(uri);
  return path ? real_path(*path).value_or(*path) : path;
}

rpc::Reply panel_reply(Result<std::string> result) {
  if (!result) return rpc::rpc_error(rpc::ErrorCode::invalid_params, result.error().message);
  return std::move(*result);
}

}  // namespace

LanguageServer::LanguageServer(rpc::Transport& transport, const state::UserFolders& user,
                               std::string project, state::WorkspaceOptions options)
    : transport_(transport),
      project_(std::move(project)),
      peer_(transport, *this, rpc::Peer::Other::client, "the editor"),
      prompts_(peer_, user.state),
      documents_(peer_, folders_),
      panel_(std::move(options), [this] { peer_.notify("toolgate/changed", "{}"); }) {}

LanguageServer::Method LanguageServer::method_named(std::string_view name) {
  using Self = LanguageServer&;
  using rpc::Reply;
  using Entry = std::pair<std::string_view, Method>;
  // clang-format off
  static constexpr Entry methods[] = {
      {"initialize", [](Self self, Json params) { return self.initialize(params); }},
      {"initialized", [](Self self, Json) -> Reply { self.follow_folders(); return "null"; }},
      {"shutdown", [](Self self, Json) -> Reply { self.phase_ = Phase::shut_down; self.prompts_.follow({}); return "null"; }},
      {"workspace/didChangeWorkspaceFolders", [](Self self, Json params) -> Reply { self.change_folders(params["event"]); return "null"; }},
      {"textDocument/didOpen", [](Self self, Json params) { return self.documents_.open(params); }},
      {"textDocument/didChange", [](Self self, Json params) { return self.documents_.change(params); }},
      {"textDocument/didSave", [](Self self, Json) { return self.documents_.check_all(); }},
      {"textDocument/didClose", [](Self self, Json params) { return self.documents_.close(params); }},
      {"textDocument/completion", [](Self self, Json params) { return self.documents_.complete(params); }},
      {"textDocument/hover", [](Self self, Json params) { return self.documents_.hover(params); }},
      {"toolgate/answer", [](Self self, Json params) { return self.prompts_.take_answer(params); }},
      {"toolgate/state", [](Self self, Json params) { return panel_reply(self.panel_.state(params)); }},
      {"toolgate/calls", [](Self self, Json params) { return panel_reply(self.panel_.calls(params)); }},
      {"toolgate/changes", [](Self self, Json params) { return panel_reply(self.panel_.changes(params)); }},
      {"toolgate/undo", [](Self self, Json params) { return panel_reply(self.panel_.undo(params)); }},
      {"toolgate/setVerdict", [](Self self, Json params) { return panel_reply(self.panel_.set_verdict(params)); }},
      {"toolgate/setNetwork", [](Self self, Json params) { return panel_reply(self.panel_.set_network(params)); }},
      {"toolgate/revoke", [](Self self, Json params) { return panel_reply(self.panel_.revoke(params)); }},
  };
  // clang-format on
  const auto* found = std::ranges::find(methods, name, &Entry::first);
  return found == std::end(methods) ? nullptr : found->second;
}

Task<int> LanguageServer::serve() {
  co_await unless(peer_.run(), wait_for(exit_));
  prompts_.follow({});
  co_await within(std::chrono::seconds(1), transport_.backlog_below(1));
  co_return phase_ == Phase::shut_down ? 0 : 1;
}

Task<rpc::Reply> LanguageServer::on_request(const rpc::Request& request) {
  return ready(dispatch(request.method, request.params()));
}

// `$/cancelRequest` needs nothing: each request is answered before the next message is read.
void LanguageServer::on_notification(std::string_view method, Json params) {
  if (method == "exit") exit_.resolve();
  std::ignore = dispatch(method, params);
}

rpc::Reply LanguageServer::dispatch(std::string_view name, Json params) {
  if (phase_ == Phase::unborn && name != "initialize")
    return rpc::rpc_error(lsp_not_initialized, "initialize must come first");
  if (phase_ == Phase::shut_down)
    return rpc::rpc_error(rpc::ErrorCode::invalid_request, "the server was shut down");
  if (const Method method = method_named(name)) return method(*this, params);
  return rpc::rpc_error(rpc::ErrorCode::method_not_found, format("unknown method {}", name));
}

rpc::Reply LanguageServer::initialize(Json params) {
  if (phase_ != Phase::unborn)
    return rpc::rpc_error(rpc::ErrorCode::invalid_request, "initialize came twice");
  if (const Result<> known = prompts_.meet_editor(params); !known)
    return rpc::rpc_error(rpc::ErrorCode::invalid_params, known.error().message);
  phase_ = Phase::running;
  for (const Json folder : params["workspaceFolders"].elements()) add_folder(folder["uri"]);
  if (folders_.empty()) add_folder(params["rootUri"]);
  if (folders_.empty()) folders_.push_back(project_);
  return JsonObject()
      .raw("capabilities", lsp_capabilities)
      .raw("serverInfo", R"({"name":"toolgate","version":")" TOOLGATE_VERSION R"("})")
      .take();
}

void LanguageServer::add_folder(Json uri) {
  const auto folder = resolved_folder(uri);
  if (folder && std::ranges::count(folders_, *folder) == 0) folders_.push_back(*folder);
}

void LanguageServer::change_folders(Json event) {
  for (const Json folder : event["removed"].elements())
    std::erase(folders_, resolved_folder(folder["uri"]).value_or(""));
  for (const Json folder : event["added"].elements()) add_folder(folder["uri"]);
  follow_folders();
}

void LanguageServer::follow_folders() {
  prompts_.follow(folders_);
}

}  // namespace toolgate::lsp
