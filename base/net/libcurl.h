// libcurl, loaded when a request first needs it. With the libraries that it brings along, that
// takes longer than all the rest of the gate's start.
#pragma once

#include <curl/curl.h>
#include <dlfcn.h>

#include <openssl/opensslv.h>

#include "base/result.h"

namespace toolgate::inline base {

struct Libcurl {
  void* library;

// NOLINTBEGIN(bugprone-macro-parentheses): it declares a member.
#define TOOLGATE_FROM_LIBCURL(name) \
  decltype(&curl_##name) name = reinterpret_cast<decltype(name)>(dlsym(library, "curl_" #name))
  // NOLINTEND(bugprone-macro-parentheses)
  TOOLGATE_FROM_LIBCURL(easy_cleanup);
  TOOLGATE_FROM_LIBCURL(easy_getinfo);
  TOOLGATE_FROM_LIBCURL(easy_init);
  TOOLGATE_FROM_LIBCURL(easy_setopt);
  TOOLGATE_FROM_LIBCURL(easy_strerror);
  TOOLGATE_FROM_LIBCURL(global_init);
  TOOLGATE_FROM_LIBCURL(multi_add_handle);
  TOOLGATE_FROM_LIBCURL(multi_cleanup);
  TOOLGATE_FROM_LIBCURL(multi_info_read);
  TOOLGATE_FROM_LIBCURL(multi_init);
  TOOLGATE_FROM_LIBCURL(multi_setopt);
  TOOLGATE_FROM_LIBCURL(multi_socket_action);
  TOOLGATE_FROM_LIBCURL(multi_timeout);
  TOOLGATE_FROM_LIBCURL(slist_append);
  TOOLGATE_FROM_LIBCURL(slist_free_all);
  TOOLGATE_FROM_LIBCURL(version);
};

inline const Result<Libcurl>& libcurl() {
  static const Result<Libcurl> loaded = []() -> Result<Libcurl> {
    void* library = dlopen("libcurl.so.4", RTLD_NOW);
    if (library == nullptr) return fail("this needs libcurl (Debian's libcurl4): {}", dlerror());
    const Libcurl curl{library};
    // The gate hands it the authorities as an object of OpenSSL's.
    if (!std::string_view(curl.version()).contains(format(" OpenSSL/{}.", OPENSSL_VERSION_MAJOR)))
      return fail("this needs a libcurl built with OpenSSL {}", OPENSSL_VERSION_MAJOR);
    if (curl.global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK) return fail("libcurl cannot start");
    return curl;
  }();
  return loaded;
}

}  // namespace toolgate::inline base
