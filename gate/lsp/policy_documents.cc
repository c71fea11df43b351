#include "gate/lsp/policy_documents.h"

namespace toolgate {

mcp::Reply PolicyDocuments::open(Json) { return "null"; }
mcp::Reply PolicyDocuments::change(Json) { return "null"; }
mcp::Reply PolicyDocuments::close(Json) { return "null"; }
mcp::Reply PolicyDocuments::check_all() { return "null"; }
mcp::Reply PolicyDocuments::complete(Json) { return "null"; }
mcp::Reply PolicyDocuments::hover(Json) { return "null"; }

}  // namespace toolgate
