// What a request is for, as far as its head and the start of its body tell.
#pragma once

#include <string>
#include <string_view>

#include "base/net/http.h"

namespace toolgate::sandbox {

// A GET or a HEAD, or one of the POSTs by which git fetches and npm audits.
bool only_reads(const HttpHead& request);

// However its path is spelled.
bool may_be_push(const HttpHead& request);

// The path of the repository, for exactly the requests by which git fetches and pushes. Else empty.
std::string transferred_repository(const HttpHead& request);

bool is_graphql(const HttpHead& request);
bool is_graphql_query(std::string_view body);  // And surely no mutation.

// The name of a field by which a server would take another method or path than the judged one.
// Empty if it has none.
std::string overriding_field(const HttpHead& request);

}  // namespace toolgate::sandbox
