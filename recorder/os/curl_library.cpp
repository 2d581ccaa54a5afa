#include "recorder/os/curl_library.h"

#include <dlfcn.h>
#include <fmt/core.h>

#include "schema/model/error.h"

namespace headroom {
namespace {

// Becomes whichever kind of function it is assigned to.
struct CurlSymbol {
  void* address = nullptr;

  template <typename Function>
  operator Function*() const {
    return reinterpret_cast<Function*>(address);
  }
};

void* Loaded(void* address) {
  if (address != nullptr) return address;
  throw Error(fmt::format("a URL needs libcurl 7.68 or later: install it ({})", dlerror()));
}

CurlLibrary LoadCurl() {
  void* library = Loaded(dlopen("libcurl.so.4", RTLD_NOW));
  const auto find = [&](const char* name) { return CurlSymbol{Loaded(dlsym(library, name))}; };
  const decltype(&curl_global_init) global_init = find("curl_global_init");
  if (global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK) throw Error("libcurl could not start");
  return {.easy_init = find("curl_easy_init"),
          .easy_cleanup = find("curl_easy_cleanup"),
          .easy_reset = find("curl_easy_reset"),
          .easy_setopt = find("curl_easy_setopt"),
          .easy_getinfo = find("curl_easy_getinfo"),
          .easy_strerror = find("curl_easy_strerror"),
          .multi_init = find("curl_multi_init"),
          .multi_cleanup = find("curl_multi_cleanup"),
          .multi_add_handle = find("curl_multi_add_handle"),
          .multi_remove_handle = find("curl_multi_remove_handle"),
          .multi_perform = find("curl_multi_perform"),
          .multi_poll = find("curl_multi_poll"),
          .multi_wakeup = find("curl_multi_wakeup"),
          .multi_info_read = find("curl_multi_info_read"),
          .slist_append = find("curl_slist_append"),
          .slist_free_all = find("curl_slist_free_all"),
          .url = find("curl_url"),
          .url_cleanup = find("curl_url_cleanup"),
          .url_set = find("curl_url_set"),
          .url_get = find("curl_url_get"),
          .free = find("curl_free")};
}

}  // namespace

const CurlLibrary& Curl() {
  static const CurlLibrary library = LoadCurl();
  return library;
}

}  // namespace headroom
