// OpenSSL's older interface hashes without first loading a provider, which takes milliseconds.
#define OPENSSL_API_COMPAT 10101
#include "base/digest.h"

#include <sys/random.h>

#include <array>
#include <cerrno>
#include <span>
#include <system_error>
#include <utility>
#include <vector>

#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <openssl/sha.h>

#include "base/text.h"

namespace toolgate::inline base {
namespace {

std::string hex(std::span<const unsigned char> bytes) {
  constexpr const char* digits = "0123456789abcdef";
  std::string text(bytes.size() * 2, '0');
  char* out = text.data();
  for (const unsigned byte : bytes) {
    *out++ = digits[byte >> 4U];
    *out++ = digits[byte & 0xFU];
  }
  return text;
}

std::array<unsigned char, SHA256_DIGEST_LENGTH> digest_of(
    std::initializer_list<std::string_view> pieces) {
  SHA256_CTX context;
  SHA256_Init(&context);
  for (const std::string_view piece : pieces) SHA256_Update(&context, piece.data(), piece.size());
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  SHA256_Final(digest.data(), &context);
  return digest;
}

}  // namespace

std::string sha256(std::initializer_list<std::string_view> pieces) {
  return hex(digest_of(pieces));
}

std::string raw_sha1(std::string_view bytes) {
  SHA_CTX context;
  SHA1_Init(&context);
  SHA1_Update(&context, bytes.data(), bytes.size());
  std::array<unsigned char, SHA_DIGEST_LENGTH> digest{};
  SHA1_Final(digest.data(), &context);
  return {digest.begin(), digest.end()};
}

std::string raw_sha256(std::string_view bytes) {
  const auto digest = digest_of({bytes});
  return {digest.begin(), digest.end()};
}

std::string hex_of(std::string_view bytes) {
  return hex({reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size()});
}

std::string random_hex(std::size_t bytes) {
  std::vector<unsigned char> random(bytes);
  if (getentropy(random.data(), bytes) != 0) {
    throw std::system_error(errno, std::generic_category(), "getentropy");
  }
  return hex(random);
}

bool are_same_secret(std::string_view a, std::string_view b) {
  return a.size() == b.size() && CRYPTO_memcmp(a.data(), b.data(), a.size()) == 0;
}

std::string base64(std::string_view bytes) {
  std::string text(((bytes.size() + 2) / 3 * 4) + 1, '\0');
  EVP_EncodeBlock(reinterpret_cast<unsigned char*>(text.data()),
                  reinterpret_cast<const unsigned char*>(bytes.data()),
                  static_cast<int>(bytes.size()));
  text.pop_back();
  return text;
}

std::optional<std::string> from_base64(std::string_view text) {
  std::string bytes(text.size(), '\0');
  const int size = EVP_DecodeBlock(reinterpret_cast<unsigned char*>(bytes.data()),
                                   reinterpret_cast<const unsigned char*>(text.data()),
                                   static_cast<int>(text.size()));
  const std::size_t padding = text.size() - (text.find_last_not_of('=') + 1);
  if (size < 0 || std::cmp_less(size, padding)) return std::nullopt;
  bytes.resize(static_cast<std::size_t>(size) - padding);
  return base64(bytes) == text ? std::optional(bytes) : std::nullopt;
}

std::string base64url(std::string_view bytes) {
  const std::string padded = base64(bytes);
  return replace_all(replace_all(padded.substr(0, padded.find('=')), "+", "-"), "/", "_");
}

std::optional<std::string> from_base64url(std::string_view text) {
  if (text.find_first_of("+/=") != std::string_view::npos) return std::nullopt;
  return from_base64(
      replace_all(replace_all(text, "-", "+"), "_", "/").append((4 - (text.size() % 4)) % 4, '='));
}

}  // namespace toolgate::inline base
