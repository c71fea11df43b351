#include "mcp/eras.h"

#include <algorithm>
#include <span>

#include "base/text.h"
#include "mcp/tool_result.h"

namespace toolgate::mcp {
namespace {

constexpr std::string_view stateless_fields[] = {"resultType", "ttlMs", "cacheScope",
                                                 "inputResponses", "requestState"};
constexpr std::string_view stateless_meta[] = {meta::version,   meta::capabilities,
                                               meta::client,    meta::server,
                                               meta::log_level, meta::subscription};

std::string without_keys(Json object, std::span<const std::string_view> keys) {
  JsonObject kept;
  for (const auto& [key, value] : object.members()) {
    if (std::ranges::count(keys, key) == 0) kept.raw(key, value.raw());
  }
  return kept.take();
}

std::string without_key(Json object, std::string_view key) {
  return without_keys(object, {&key, 1});
}

Json object_or_empty(Json value) {
  return value.is_object() ? value : Json::trusted("{}");
}

std::string supported_versions() {
  std::vector<std::string> versions{std::string(stateless_version)};
  versions.insert(versions.end(), protocol_versions.rbegin(), protocol_versions.rend());
  return json_string_array(versions);
}

bool is_cacheable(std::string_view method) {
  return method == rpc::discover_method || method == "resources/read" ||
         std::ranges::count(lists, method, &ListSpec::method) > 0;
}

}  // namespace

bool is_stateless(std::string_view method, Json params) {
  return method == rpc::discover_method || !params["_meta"][meta::version].is_missing();
}

bool is_task_method(std::string_view method) {
  return method == "tasks/get" || method == "tasks/update" || method == "tasks/cancel";
}

std::expected<Hello, rpc::RpcError> read_stateless_hello(Json params) {
  const Json fields = params["_meta"];
  const auto version = fields[meta::version].string();
  const Json capabilities = fields[meta::capabilities];
  if (version && version != stateless_version) {
    const std::string data =
        JsonObject().raw("supported", supported_versions()).string("requested", *version).take();
    return rpc_error(rpc::ErrorCode::unsupported_version, "unsupported protocol version", data);
  }
  if (!version || !capabilities.is_object()) {
    return rpc_error(rpc::ErrorCode::invalid_params,
                     format("_meta must hold {} and {}", meta::version, meta::capabilities));
  }
  return Hello{.version = *version, .capabilities = relayed_capabilities(capabilities)};
}

std::string write_discovery(const Hello& server) {
  JsonObject result;
  result.raw("supportedVersions", supported_versions()).raw("capabilities", server.capabilities);
  result.string("instructions", server.instructions);
  return result.raw("_meta", JsonObject().raw(meta::server, own_info).take()).take();
}

std::string without_stateless_fields(Json object) {
  JsonObject kept;
  for (const auto& [key, value] : object.members()) {
    if (key == "_meta") {
      const std::string rest = without_keys(value, stateless_meta);
      if (rest != "{}") kept.raw(key, rest);
    } else if (std::ranges::count(stateless_fields, key) == 0) {
      kept.raw(key, value.raw());
    }
  }
  return kept.take();
}

std::string with_meta(Json object, std::string_view key, std::string_view raw_value) {
  return object_or_empty(object).with("_meta",
                                      object_or_empty(object["_meta"]).with(key, raw_value));
}

std::string without_meta(Json object, std::string_view key) {
  const Json fields = object["_meta"];
  if (fields[key].is_missing()) return std::string(object.raw());
  const std::string rest = without_key(fields, key);
  return rest == "{}" ? without_key(object, "_meta") : object.replacing(fields, rest);
}

std::string stateless_params(Json params, std::string_view capabilities,
                             std::string_view log_level) {
  JsonObject fields;
  for (const auto& [key, value] : params["_meta"].members()) {
    if (std::ranges::count(stateless_meta, key) == 0) fields.raw(key, value.raw());
  }
  fields.string(meta::version, stateless_version).raw(meta::capabilities, capabilities);
  fields.raw(meta::client, own_info);
  if (!log_level.empty()) fields.string(meta::log_level, log_level);
  return object_or_empty(params).with("_meta", fields.take());
}

rpc::Reply stateless_reply(std::string_view method, rpc::Reply reply) {
  if (!reply) {
    const rpc::RpcError& error = reply.error();
    if (error.is(rpc::ErrorCode::resource_not_found))
      return error.as(rpc::ErrorCode::invalid_params);
    if (error.is(rpc::ErrorCode::url_elicitation_required))
      return error.as(rpc::ErrorCode::internal_error);
    return reply;
  }
  std::string result = object_or_empty(Json::trusted(*reply)).with("resultType", R"("complete")");
  if (!is_cacheable(method)) return result;
  // The policy may change at any moment.
  result = Json::trusted(result).with("ttlMs", "0");
  return Json::trusted(result).with("cacheScope", R"("private")");
}

std::string with_object_schemas(const std::string& tool_list) {
  std::vector<std::string> tools;
  for (const Json tool : Json::trusted(tool_list)["tools"].elements()) {
    const Json schema = tool["outputSchema"];
    const bool fits = schema.is_missing() || schema["type"].string() == "object";
    tools.push_back(fits ? std::string(tool.raw()) : without_key(tool, "outputSchema"));
  }
  return Json::trusted(tool_list).with("tools", json_array(tools));
}

std::string with_object_output(std::string result) {
  const Json object = Json::trusted(result);
  const Json output = object["structuredContent"];
  if (output.is_missing() || output.is_object()) return result;
  const std::string rest = without_key(object, "structuredContent");
  return object["content"].elements().empty() ? with_text(rest, output.raw()) : rest;
}

}  // namespace toolgate::mcp
