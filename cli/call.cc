// toolgate call: one call through the whole pipeline, asking on the terminal.
#include "base/text.h"
#include "cli/common.h"
#include "cli/direct_request.h"
#include "cli/output.h"
#include "gate/front/direct_calls.h"

namespace toolgate::cli {
namespace {

std::string text_of(Json result) {
  std::vector<std::string> parts;
  for (const Json item : result["content"].elements()) {
    parts.push_back(item["text"].string().value_or(
        format("[{} content; --json shows it]", item["type"].string().value_or("other"))));
  }
  return parts.empty() ? std::string(result["structuredContent"].raw()) : join(parts, "\n");
}

}  // namespace

Result<int> call_command(const CommonOptions& common, const CallOptions& options) {
  const auto arguments = parse_arguments(options.arguments);
  TOOLGATE_CHECK(arguments);
  const rpc::Request request{.method = std::string(gate::call_method),
                             .params_text = JsonObject()
                                                .string("identity", options.identity)
                                                .raw("arguments", arguments->raw())
                                                .take()};
  return run_direct_request(common, request, [&](Json result, bool /*has_trouble*/) {
    print_untrusted(common.json ? std::string(result.raw()) : text_of(result));
    return result["isError"].boolean() == true ? 1 : 0;
  });
}

}  // namespace toolgate::cli
