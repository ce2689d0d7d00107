#include "support/http/transfer.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <exception>
#include <optional>

#include "model/error.hpp"
#include "model/text.hpp"
#include "support/certificate.hpp"
#include "support/http/headers.hpp"
#include "support/http/relay.hpp"
#include "support/http/url.hpp"
#include "support/log.hpp"
#include "support/strings.hpp"
#include "support/system.hpp"

namespace repool::http {
namespace {

// Whether trying again, with nothing changed on our side, could end otherwise.
bool may_pass(CURLcode code, std::string_view detail, long proxy_status) {
  if (proxy_status / 100 == 4 && proxy_status != 429) return false;
  switch (code) {
    case CURLE_COULDNT_RESOLVE_HOST:
    case CURLE_COULDNT_RESOLVE_PROXY:
    case CURLE_COULDNT_CONNECT:
    case CURLE_OPERATION_TIMEDOUT:
    case CURLE_GOT_NOTHING:
    case CURLE_PARTIAL_FILE:
    case CURLE_SEND_FAIL_REWIND:
    case CURLE_PROXY:
      return true;
    case CURLE_SSL_CONNECT_ERROR:
    case CURLE_SEND_ERROR:
    case CURLE_RECV_ERROR:
      // These codes cover both a cut connection and a peer that turns our handshake down.
      return !mentions(detail, {"certificate", "unknown ca", "handshake failure", "version"});
    default:
      return false;
  }
}

// One request and its answer.
class Transfer {
 public:
  Transfer(CURLM* multi, CURL* easy, const Request& request)
      : multi_(multi), easy_(easy), request_(request), url_(request.url) {}
  Transfer(const Transfer&) = delete;
  Transfer& operator=(const Transfer&) = delete;
  ~Transfer() {
    if (handed_over_) return;
    curl_multi_remove_handle(multi_, easy_);
    curl_easy_reset(easy_);
  }

  Response run(const Options& options) {
    set_request();
    set_route(options);
    set_trust(options);
    check(curl_multi_add_handle(multi_, easy_));
    const auto code = wait_for_end();
    if (thrown_) std::rethrow_exception(thrown_);
    // An answer that states no length ends with the stream, so it is whole only if that ended well.
    const auto& headers = response_.headers;
    const bool measured = headers.contains("content-length") || headers.contains("transfer-encoding");
    if (relay_ && (code != CURLE_OK || !measured)) relay_->rethrow_failure();
    if (code != CURLE_OK && !ended_by_caller_) fail(code);
    if (request_.reads_certificate) response_.certificate_expires = earliest_expiry(presented_chain());
    return std::move(response_);
  }

  void connect(const Options& options) {
    set(CURLOPT_CONNECT_ONLY, 1L);
    set(CURLOPT_HTTPPROXYTUNNEL, 1L);
    run(options);
    // These point into this object, which the handle now outlives.
    for (const auto option : {CURLOPT_ERRORBUFFER, CURLOPT_HTTPHEADER, CURLOPT_CONNECT_TO}) {
      set(option, static_cast<void*>(nullptr));
    }
    handed_over_ = true;
  }

 private:
  using Steady = std::chrono::steady_clock;

  std::string failure(std::string_view cause) const {
    return printable(log::redact(fmt::format("cannot {} {}: {}", request_.method, shown_, cause)));
  }

  [[noreturn]] void fail(CURLcode code) const {
    std::string_view detail = detail_.data();
    // libcurl quotes a proxy's URL whole, with its login.
    if (detail.empty() || mentions(detail, {"@"})) detail = curl_easy_strerror(code);
    long proxy_status = 0;
    curl_easy_getinfo(easy_, CURLINFO_HTTP_CONNECTCODE, &proxy_status);
    if (may_pass(code, detail, proxy_status)) throw Unavailable(failure(detail));
    throw Error(failure(detail));
  }

  void check(CURLMcode code) const {
    if (code != CURLM_OK) throw Error(failure(curl_multi_strerror(code)));
  }

  void set(CURLoption option, auto value) {
    if (const auto code = curl_easy_setopt(easy_, option, value); code != CURLE_OK) fail(code);
  }

  void set_pem(CURLoption option, const std::string& pem) {
    curl_blob blob{const_cast<char*>(pem.data()), pem.size(), CURL_BLOB_COPY};
    if (!pem.empty()) set(option, &blob);
  }

  void set_request() {
    const auto& method = request_.method;
    if (method.empty() || !std::ranges::all_of(method, [](char c) { return c >= 'A' && c <= 'Z'; })) {
      throw Error(failure("that is not an HTTP method"));
    }
    headers_ = header_list(request_);
    set(CURLOPT_ERRORBUFFER, detail_.data());
    set(CURLOPT_NOSIGNAL, 1L);
    set(CURLOPT_QUICK_EXIT, 1L);  // Else a stop would wait for a name look-up.
    // HTTP/2 gains nothing where a connection carries one call at a time.
    set(CURLOPT_HTTP_VERSION, long{CURL_HTTP_VERSION_1_1});
    set(CURLOPT_TCP_KEEPALIVE, 1L);
    set(CURLOPT_CONNECTTIMEOUT_MS,
        static_cast<long>(std::min(request_.connect_timeout, request_.idle_timeout).count()));
    set(CURLOPT_USERAGENT, "repool");
    set(CURLOPT_ACCEPT_ENCODING, "gzip");
    set(CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
    set(CURLOPT_HTTPHEADER, headers_.get());
    set(CURLOPT_CUSTOMREQUEST, method.c_str());
    if (method == "HEAD") {
      set(CURLOPT_NOBODY, 1L);
    } else if (!request_.body.empty() || method == "POST" || method == "PUT" || method == "PATCH") {
      set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(request_.body.size()));
      set(CURLOPT_POSTFIELDS, request_.body.data());
    }
    set(CURLOPT_HEADERFUNCTION, &receive<&Transfer::take_header>);
    set(CURLOPT_HEADERDATA, this);
    set(CURLOPT_WRITEFUNCTION, &receive<&Transfer::take_body>);
    set(CURLOPT_WRITEDATA, this);
  }

  void set_route(const Options& options) {
    if (request_.through != nullptr) {
      set(CURLOPT_ABSTRACT_UNIX_SOCKET, relay_.emplace(*request_.through).socket_name().c_str());
      set(CURLOPT_PROXY, "");
      set(CURLOPT_FORBID_REUSE, 1L);
      url_.set_scheme("http");
    } else if (!options.unix_socket.empty()) {
      set(CURLOPT_UNIX_SOCKET_PATH, options.unix_socket.c_str());
      set(CURLOPT_PROXY, "");
    } else if (!options.proxy.empty()) {
      set(CURLOPT_PROXY, options.proxy.c_str());
      set(CURLOPT_NOPROXY, "");
    } else if (url_.is_loopback()) {
      set(CURLOPT_PROXY, "");
      // Packing and unpacking would take longer than sending.
      set(CURLOPT_ACCEPT_ENCODING, "identity");
    }
    if (!options.server_name.empty() && url_.part(CURLUPART_SCHEME) == "https") {
      // libcurl verifies the URL's host, so the URL gets the name and the connection goes to the address.
      append_line(headers_, "Host: " + url_.authority());
      append_line(connect_to_,
                  fmt::format("::{}:{}", url_.host(), url_.part(CURLUPART_PORT, CURLU_DEFAULT_PORT)));
      set(CURLOPT_CONNECT_TO, connect_to_.get());
      url_.set_host(options.server_name);
    }
    set(CURLOPT_PATH_AS_IS, 1L);
    set(CURLOPT_URL, url_.part(CURLUPART_URL).c_str());
  }

  void set_trust(const Options& options) {
    set(CURLOPT_SSLVERSION, long{CURL_SSLVERSION_TLSv1_2});
    if (const auto file = environment("SSL_CERT_FILE")) set(CURLOPT_CAINFO, file->c_str());
    if (const auto folder = environment("SSL_CERT_DIR")) set(CURLOPT_CAPATH, folder->c_str());
    if (!options.ca_pem.empty()) {
      set(CURLOPT_CAINFO, static_cast<const char*>(nullptr));
      set(CURLOPT_CAPATH, static_cast<const char*>(nullptr));
    }
    set_pem(CURLOPT_CAINFO_BLOB, options.ca_pem);
    set_pem(CURLOPT_SSLCERT_BLOB, options.client_certificate_pem);
    set_pem(CURLOPT_SSLKEY_BLOB, options.client_key_pem);
    set(CURLOPT_KEYPASSWD, "");  // An encrypted key fails, rather than asking on the terminal.
    if (!request_.reads_certificate) return;
    set(CURLOPT_CERTINFO, 1L);
    set(CURLOPT_FRESH_CONNECT, 1L);
    set(CURLOPT_FORBID_REUSE, 1L);
    set(CURLOPT_SSL_SESSIONID_CACHE, 0L);
  }

  // As PEM. Empty over plain http.
  std::string presented_chain() const {
    constexpr std::string_view label = "Cert:";
    curl_certinfo* chain = nullptr;
    curl_easy_getinfo(easy_, CURLINFO_CERTINFO, &chain);
    std::string pem;
    for (int index = 0; chain != nullptr && index < chain->num_of_certs; ++index) {
      for (const auto* field = chain->certinfo[index]; field != nullptr; field = field->next) {
        const std::string_view text = field->data;
        if (text.starts_with(label)) pem.append(text.substr(label.size())).push_back('\n');
      }
    }
    return pem;
  }

  CURLcode wait_for_end() {
    const std::stop_callback wake(request_.stop, [this] { curl_multi_wakeup(multi_); });
    const auto deadline = Steady::now() + request_.timeout;
    auto quiet_deadline = Steady::now() + request_.idle_timeout;
    curl_off_t moved = 0;
    while (!request_.stop.stop_requested()) {
      int count = 0;
      check(curl_multi_perform(multi_, &count));
      if (const auto* end = curl_multi_info_read(multi_, &count)) return end->data.result;
      const auto now = Steady::now();
      curl_off_t sent = 0;
      curl_easy_getinfo(easy_, CURLINFO_SIZE_UPLOAD_T, &sent);
      if (std::exchange(moved, sent + received_) != sent + received_)
        quiet_deadline = now + request_.idle_timeout;
      if (now >= deadline) throw Unavailable(failure("timed out after " + format_duration(request_.timeout)));
      if (now >= quiet_deadline) {
        throw Unavailable(
            failure("timed out: the server was silent for " + format_duration(request_.idle_timeout)));
      }
      wait_for_work(std::chrono::ceil<Duration>(std::min(deadline, quiet_deadline) - now));
    }
    throw Unavailable(failure("stopped"));
  }

  void wait_for_work(Duration limit) {
    if (relay_ && relay_->step()) return;
    auto awaited = relay_ ? relay_->awaited() : std::vector<curl_waitfd>();
    const auto pause = std::min<Duration>(limit, relay_ ? 1s : 60s);
    check(curl_multi_poll(multi_, awaited.data(), static_cast<unsigned>(awaited.size()),
                          static_cast<int>(pause.count()), nullptr));
  }

  // No exception may cross libcurl's frames.
  template <bool (Transfer::*Take)(std::string_view)>
  static std::size_t receive(char* data, std::size_t /*always one*/, std::size_t size, void* context) {
    auto& self = *static_cast<Transfer*>(context);
    try {
      self.received_ += static_cast<curl_off_t>(size);
      if (size == 0 || (self.*Take)({data, size})) return size;
      self.ended_by_caller_ = true;
    } catch (...) {
      self.thrown_ = std::current_exception();
    }
    return CURL_WRITEFUNC_ERROR;
  }

  bool take_header(std::string_view line) {
    constexpr std::size_t header_limit = std::size_t{1024} * 1024;
    header_bytes_ += line.size();
    if (header_bytes_ > header_limit) throw Error(failure("the answer's headers are larger than 1 MiB"));
    if (line.starts_with("HTTP/")) {
      long status = 0;
      curl_easy_getinfo(easy_, CURLINFO_RESPONSE_CODE, &status);
      response_ = {.status = static_cast<int>(status)};
    } else if (!trim(line).empty()) {
      add_header(response_, line);
    } else if (succeeded(response_) && request_.on_headers) {
      request_.on_headers(response_);
    }
    return true;
  }

  bool take_body(std::string_view piece) {
    if (request_.on_data && succeeded(response_)) return request_.on_data(piece);
    if (response_.body.size() + piece.size() > request_.body_limit) {
      throw Error(failure(fmt::format("the answer is larger than {} bytes", request_.body_limit)));
    }
    response_.body += piece;
    return true;
  }

  CURLM* multi_;
  CURL* easy_;
  const Request& request_;
  Url url_;
  std::string shown_ = url_.shown();
  CurlList headers_;
  CurlList connect_to_;
  std::array<char, CURL_ERROR_SIZE> detail_{};
  Response response_;
  curl_off_t received_ = 0;
  std::size_t header_bytes_ = 0;
  std::optional<Relay> relay_;
  bool ended_by_caller_ = false;
  bool handed_over_ = false;
  std::exception_ptr thrown_;
};

}  // namespace

Response transfer(CURLM* multi, CURL* easy, const Options& options, const Request& request) {
  return Transfer(multi, easy, request).run(options);
}

void connect_only(CURLM* multi, CURL* easy, const Options& options, const Request& request) {
  Transfer(multi, easy, request).connect(options);
}

}  // namespace repool::http
