#include "tools/web/fetch_page.h"

#include <iconv.h>

#include <algorithm>

#include <re2/re2.h>

#include "base/json.h"
#include "base/net/address.h"
#include "base/net/http_client.h"
#include "base/net/resolver.h"
#include "base/net/sockets.h"
#include "base/scope_exit.h"
#include "base/text.h"
#include "tools/web/html_text.h"

namespace toolgate::tools {
namespace {

constexpr std::size_t max_download_bytes = std::size_t{5} << 20U;
constexpr std::size_t part_bytes = 50'000;

struct Download {
  std::string bytes;
  std::string shortfall;  // Why it is not the whole body.
};

Task<Download> download(HttpAnswer& answer) {
  Download got;
  while (got.bytes.size() <= max_download_bytes) {
    const Result<std::string> part = co_await answer.read();
    if (!part) got.shortfall = part.error().message;
    if (!part || part->empty()) co_return got;
    got.bytes += *part;
  }
  got.bytes.resize(max_download_bytes);
  got.shortfall = format("the page is cut at the limit of {} MiB", max_download_bytes >> 20U);
  co_return got;
}

// Some sites put their charset there. Browsers pass over that, and libcurl does not.
bool names_unknown_coding(const HttpHead& head) {
  const auto coding = head.find("Content-Encoding");
  return coding && !RE2::PartialMatch(std::string(*coding), "(?i)gzip|deflate|br|zstd|identity");
}

bool is_html(const HttpHead& head) {
  return head.media_type() == "text/html" || head.media_type() == "application/xhtml+xml";
}

std::string charset_of(const HttpHead& head, std::string_view bytes) {
  constexpr std::size_t searched_bytes = 4096;
  if (bytes.starts_with("\uFEFF")) return "utf-8";
  const auto named_in = [](std::string_view text, const std::string& lead) {
    std::string name;
    RE2::PartialMatch(ascii_lower(text),
                      RE2(lead + R"(charset\s*=\s*["']?([\w.:-]+))", RE2::Latin1), &name);
    return name;
  };
  std::string name = named_in(head.find("Content-Type").value_or(""), "");
  if (name.empty() && is_html(head)) {
    name = named_in(bytes.substr(0, searched_bytes), R"(<meta\s[^>]*?)");
    if (name.starts_with("utf-16")) name.clear();  // It was just read as ASCII.
  }
  // Pages that say Latin-1 use Windows' quotes and dashes, and browsers show them.
  if (name == "iso-8859-1" || name == "latin1") return "windows-1252";
  return name.empty() ? "utf-8" : name;
}

Result<std::string> to_utf8(std::string bytes, const std::string& charset) {
  iconv_t converter = iconv_open("UTF-8", charset.c_str());
  if (reinterpret_cast<std::intptr_t>(converter) == -1)
    return fail("its charset {} is not known", visible(cut(charset, 40)));
  const ScopeExit close([&] { iconv_close(converter); });
  std::string text(bytes.size() * 4, '\0');
  char* from = bytes.data();
  char* to = text.data();
  std::size_t unread = bytes.size();
  std::size_t room = text.size();
  constexpr std::string_view mark = "\uFFFD";
  while (iconv(converter, &from, &unread, &to, &room) == static_cast<std::size_t>(-1) &&
         unread > 0 && room >= mark.size()) {
    to = std::ranges::copy(mark, to).out;
    room -= mark.size();
    ++from;
    --unread;
  }
  text.resize(text.size() - room);
  return text;
}

Result<std::string> text_of_page(const HttpHead& head, std::string bytes, const WebUrl& url) {
  const std::string type = head.media_type();
  const std::size_t size = bytes.size();
  const std::string charset = charset_of(head, bytes);
  auto text = to_utf8(std::move(bytes), charset);
  TOOLGATE_CHECK(text);
  if (text->contains('\0') || type == "application/pdf" ||
      ((type.starts_with("image/") || type.starts_with("audio/") || type.starts_with("video/")) &&
       !type.ends_with("+xml"))) {
    return fail("it is binary ({}, {} bytes), not text", visible(cut(type, 100)), size);
  }
  return is_html(head) ? html_text(*text, url.text()) : text;
}

std::string part_of(std::string_view text, std::size_t offset) {
  const auto on_character = [&](std::size_t at) {
    while (at < text.size() && (static_cast<unsigned char>(text[at]) & 0xC0U) == 0x80U) ++at;
    return std::min(at, text.size());
  };
  const std::size_t start = on_character(offset);
  const std::size_t end = on_character(start + part_bytes);
  if (start == end) return format("[no text here; the page has {} bytes of it]", text.size());
  std::string part(text.substr(start, end - start));
  if (end < text.size())
    part += format("\n[{} more bytes; call again with \"offset\": {}]", text.size() - end, end);
  return part;
}

// `localhost` is the session's own if something listens there, and otherwise the host's.
Task<std::optional<UpstreamProxy>> proxy_for_loopback(Endpoint host) {
  if (locality_of(host.host) != Locality::loopback) co_return std::nullopt;
  const std::vector<std::string> addresses = co_await resolve_name(host.host);
  const Result<Fd> own = co_await connect_to_any(addresses, host.port);
  const auto broker = parse_web_url(environment_variable("HTTP_PROXY"));
  if (own || !broker) co_return std::nullopt;
  co_return UpstreamProxy{*broker};
}

std::string page_report(JsonKey key, std::string_view text) {
  return JsonObject().string(key, text).take();
}

}  // namespace

Task<std::string> fetch_page(std::string arguments) {
  const Json call = Json::parse(arguments).value_or(Json());
  const auto url = WebUrl::parse(call["url"].text());
  if (!url) co_return page_report("error", url.error().message);

  std::optional<UpstreamProxy> proxy = co_await proxy_for_loopback(url->host);
  HttpClient client({.max_unread_bytes = max_download_bytes, .proxy = std::move(proxy)});
  HttpHead request{.method = "GET"};
  request.set("Accept", "text/markdown, text/html;q=0.9, */*;q=0.8");
  auto answer = co_await client.send(*url, request);
  if (answer && names_unknown_coding(answer->head)) {
    request.set("Accept-Encoding", "identity");
    auto plain = co_await client.send(*url, request);
    std::swap(answer, plain);
  }
  if (!answer)
    co_return page_report("error", format("{}: {}", url->text(), answer.error().message));
  const HttpHead& head = answer->head;
  if (const auto location = head.find("Location"); location && head.status / 100 == 3)
    co_return page_report("redirect", url->resolve(*location));

  Download got = co_await download(*answer);
  if (got.bytes.empty() && !got.shortfall.empty() && head.status < 300)
    co_return page_report("error", format("{}: {}", url->text(), got.shortfall));
  const auto text = text_of_page(head, std::move(got.bytes), *url);
  const double offset = std::min(call["offset"].number().value_or(0), 1e12);
  std::string shown = text ? part_of(*text, static_cast<std::size_t>(offset))
                           : format("{}: {}", url->text(), text.error().message);
  if (!got.shortfall.empty()) shown += format("\n[{}]", got.shortfall);
  if (head.status < 300) co_return text ? page_report("text", shown) : page_report("error", shown);
  co_return page_report("error", format("{} answered with the status {}.\n{}", url->text(),
                                        head.status, cut(shown, 4000)));
}

}  // namespace toolgate::tools
