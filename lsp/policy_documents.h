// The policy files that are open in an editor. Any other document is ignored.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "lsp/draft_context.h"
#include "rpc/peer.h"

namespace toolgate::lsp {

struct PolicyDraft {
  std::string path;
  std::string text;
  std::shared_ptr<const PolicyFile> last_good;  // Null if no text so far was valid.
};

// Each method takes the params of the textDocument/ method that it serves.
class PolicyDocuments {
 public:
  PolicyDocuments(rpc::Peer& editor, const std::vector<std::string>& folders)
      : editor_(editor), folders_(folders) {}

  rpc::Reply open(Json params);
  rpc::Reply change(Json params);
  rpc::Reply close(Json params);
  // One layer's findings depend on what the others have on disk.
  rpc::Reply check_all();
  rpc::Reply complete(Json params);
  rpc::Reply hover(Json params);

 private:
  using Service = std::string (*)(std::string_view text, std::size_t cursor, const DraftContext&);

  rpc::Reply serve_at_cursor(Json params, Service service);
  Result<DraftContext> context_of(const PolicyDraft& draft) const;
  void check(const std::string& uri, PolicyDraft& draft);
  void publish(const std::string& uri, const std::vector<std::string>& diagnostics);

  rpc::Peer& editor_;
  const std::vector<std::string>& folders_;
  std::map<std::string, PolicyDraft> drafts_;  // By URI.
};

}  // namespace toolgate::lsp
