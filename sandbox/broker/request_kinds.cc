#include "sandbox/broker/request_kinds.h"

#include <algorithm>

#include <re2/re2.h>

#include "base/json.h"
#include "base/net/request_path.h"
#include "base/net/web_url.h"
#include "base/text.h"

namespace toolgate::sandbox {
namespace {

constexpr std::string_view audit_paths[] = {"/-/npm/v1/security/advisories/bulk",
                                            "/-/npm/v1/security/audits",
                                            "/-/npm/v1/security/audits/quick"};
constexpr std::string_view overriding_fields[] = {"x-http-method", "x-http-method-override",
                                                  "x-method-override", "x-original-url",
                                                  "x-rewrite-url"};

bool is_plain_post(const HttpHead& request) {
  return request.method == "POST" && !request.target.contains('?') &&
         !plain_names_of(request.target).empty();
}

}  // namespace

bool only_reads(const HttpHead& request) {
  if (request.method == "GET" || request.method == "HEAD") return true;
  const auto ends_with = [&](std::string_view path) { return request.target.ends_with(path); };
  return is_plain_post(request) &&
         ((std::ranges::any_of(audit_paths, ends_with) &&
           request.media_type() == "application/json") ||
          (ends_with("/git-upload-pack") &&
           request.media_type() == "application/x-git-upload-pack-request"));
}

bool may_be_push(const HttpHead& request) {
  // Such a name may go on as that of a repository.
  static const RE2 service("(?i)git-receive-pack([^a-z0-9_-]|$)", RE2::Latin1);
  return request.method != "GET" && request.method != "HEAD" &&
         (request.media_type().contains("git-receive-pack") ||
          RE2::PartialMatch(percent_decode(percent_decode(request.target)), service));
}

std::string transferred_repository(const HttpHead& request) {
  const std::string& target = request.target;
  for (const std::string_view service : {"git-upload-pack", "git-receive-pack"}) {
    const std::string end =
        format("{}{}", request.method == "GET" ? "/info/refs?service=" : "/", service);
    if ((request.method != "GET" && request.method != "POST") || !target.ends_with(end)) continue;
    const std::string path = target.substr(0, target.size() - end.size()) + '/';
    if (!path.contains('?') && !plain_names_of(path + "name").empty()) return path;
  }
  return "";
}

bool is_graphql(const HttpHead& request) {
  return is_plain_post(request) && request.target.ends_with("/graphql") &&
         request.media_type() == "application/json" && !request.find("Content-Encoding");
}

// A keyword cannot be escaped, so a document without the word has none.
bool is_graphql_query(std::string_view body) {
  const auto document = Json::parse(body);
  const auto query = document ? (*document)["query"].string() : std::nullopt;
  return query && !query->contains("mutation") &&
         std::ranges::all_of(document->members(), [](const JsonMember& member) {
           return member.key == "query" || member.key == "variables" ||
                  member.key == "operationName";
         });
}

std::string overriding_field(const HttpHead& request) {
  for (const auto& [name, value] : request.fields) {
    if (std::ranges::count(overriding_fields, replace_all(ascii_lower(name), "_", "-")) > 0)
      return name;
  }
  return "";
}

}  // namespace toolgate::sandbox
