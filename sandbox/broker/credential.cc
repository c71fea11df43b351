#include "sandbox/broker/credential.h"

#include <algorithm>

#include "base/text.h"

namespace toolgate::sandbox {
namespace {

// The length stays, so that Content-Length does.
std::string starred(std::string text, const std::vector<std::string>& secrets) {
  for (const std::string& secret : secrets)
    text = replace_all(text, secret, std::string(secret.size(), '*'));
  return text;
}

// How many bytes at the end could be the start of a secret.
std::size_t undecided_bytes(std::string_view text, const std::vector<std::string>& secrets) {
  std::size_t most = 0;
  for (const std::string_view secret : secrets) {
    std::size_t size = std::min(text.size(), secret.size());
    while (!text.ends_with(secret.substr(0, size))) --size;
    most = std::max(most, size);
  }
  return most;
}

void lead_links_inside(HttpHead& head, const ResolvedCredential& credential) {
  if (credential.base_url.empty()) return;
  const Endpoint& host = credential.host;
  const std::string origin = format("https://{}/", host.port == 443 ? host.host : host.text());
  for (auto& [name, value] : head.fields) {
    if (equal_ignoring_case(name, "Location") || equal_ignoring_case(name, "Link"))
      value = replace_all(value, origin, credential.base_url + '/');
  }
}

}  // namespace

Task<bool> relay_masked(HttpReader& answer, HttpHead head, Connection& client,
                        const ResolvedCredential& credential, bool may_be_chunked) {
  if (head.remove("Content-Encoding").value_or("identity") != "identity") {
    co_await refuse_http(
        client, 502,
        "the host compressed its answer unasked, so it cannot be searched for the token");
    co_return false;
  }
  head.remove("Transfer-Encoding");
  const bool has_length = answer.is_done() || head.find("Content-Length");
  const bool is_chunked = !has_length && may_be_chunked;
  if (is_chunked) head.set("Transfer-Encoding", "chunked");
  lead_links_inside(head, credential);
  std::string due = starred(head.text(), credential.secrets);
  for (std::string held;;) {
    if (is_chunked && answer.is_done()) due += "0\r\n\r\n";
    const bool written = co_await client.write(due);
    if (!written || answer.is_done()) co_return written && (has_length || is_chunked);
    const std::optional<HttpReader::Piece> piece = co_await answer.read_body();
    if (!piece) {
      client.reset_on_close();
      co_return false;
    }
    held += piece->decoded;
    held = starred(held, credential.secrets);
    const std::size_t decided =
        held.size() - (answer.is_done() ? 0 : undecided_bytes(held, credential.secrets));
    due = held.substr(0, decided);
    held.erase(0, decided);
    if (is_chunked && decided > 0) due = format("{:x}\r\n{}\r\n", decided, due);
  }
}

}  // namespace toolgate::sandbox
