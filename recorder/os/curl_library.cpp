#include "recorder/os/curl_library.h"

#include <dlfcn.h>
#include <fmt/core.h>

#include "schema/model/error.h"

namespace headroom {
namespace {

void* Loaded(void* address) {
  if (address != nullptr) return address;
  throw Error(fmt::format("a URL needs libcurl 7.68 or later: install it ({})", dlerror()));
}

CurlLibrary LoadCurl() {
  void* library = Loaded(dlopen("libcurl.so.4", RTLD_NOW));
  const auto find = [&]<typename Function>(Function*& function, const char* name) {
    function = reinterpret_cast<Function*>(Loaded(dlsym(library, name)));
  };
  decltype(&curl_global_init) global_init = nullptr;
  find(global_init, "curl_global_init");
  if (global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK) throw Error("libcurl could not start");
  CurlLibrary curl{};
  find(curl.easy_init, "curl_easy_init");
  find(curl.easy_cleanup, "curl_easy_cleanup");
  find(curl.easy_reset, "curl_easy_reset");
  find(curl.easy_setopt, "curl_easy_setopt");
  find(curl.easy_getinfo, "curl_easy_getinfo");
  find(curl.easy_strerror, "curl_easy_strerror");
  find(curl.easy_escape, "curl_easy_escape");
  find(curl.multi_init, "curl_multi_init");
  find(curl.multi_cleanup, "curl_multi_cleanup");
  find(curl.multi_add_handle, "curl_multi_add_handle");
  find(curl.multi_remove_handle, "curl_multi_remove_handle");
  find(curl.multi_perform, "curl_multi_perform");
  find(curl.multi_poll, "curl_multi_poll");
  find(curl.multi_wakeup, "curl_multi_wakeup");
  find(curl.multi_info_read, "curl_multi_info_read");
  find(curl.slist_append, "curl_slist_append");
  find(curl.slist_free_all, "curl_slist_free_all");
  find(curl.url, "curl_url");
  find(curl.url_cleanup, "curl_url_cleanup");
  find(curl.url_set, "curl_url_set");
  find(curl.url_get, "curl_url_get");
  find(curl.free, "curl_free");
  return curl;
}

}  // namespace

const CurlLibrary& Curl() {
  static const CurlLibrary library = LoadCurl();
  return library;
}

}  // namespace headroom
