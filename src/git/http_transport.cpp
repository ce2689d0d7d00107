// Git's smart HTTP: one GET for the refs, then a POST for each turn of the conversation.
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>

#include "git/error_text.hpp"
#include "git/transport.hpp"
#include "model/error.hpp"
#include "model/text.hpp"
#include "model/url.hpp"
#include "support/base64.hpp"
#include "support/http/client.hpp"
#include "support/log.hpp"
#include "support/strings.hpp"
#include "support/system.hpp"

namespace repool::git {
namespace {

// An answer, kept in a file without a name: libcurl pushes bytes, and libgit2 pulls them.
class BufferedAnswer {
 public:
  explicit BufferedAnswer(const std::filesystem::path& folder) {
    const auto name = folder / ("spool-" + random_hex(8));
    file_.reset(std::fopen(name.c_str(), "w+xe"));
    if (!file_) throw_system_error("write in " + folder.string());
    unlink(name.c_str());
  }

  void append(std::string_view data) {
    if (std::fwrite(data.data(), 1, data.size(), file_.get()) != data.size())
      throw_system_error("store the answer");
  }
  void rewind() {
    if (std::fseek(file_.get(), 0, SEEK_SET) != 0) throw_system_error("store the answer");
  }
  std::size_t read(char* buffer, std::size_t size) { return std::fread(buffer, 1, size, file_.get()); }

 private:
  struct Closing {
    void operator()(std::FILE* file) const { std::fclose(file); }
  };
  std::unique_ptr<std::FILE, Closing> file_;
};

struct HttpServer {
  Address address;
  std::string authorization;
  std::filesystem::path spool_folder;
  std::unique_ptr<http::Client> client;
};

std::string header_of(const http::Response& response, const std::string& name) {
  const auto header = response.headers.find(name);
  return header == response.headers.end() ? "" : header->second;
}

class HttpChannel : public Channel {
 public:
  HttpChannel(const HttpServer& server, Service service, Deadlines deadlines)
      : server_(server), service_(service), deadlines_(std::move(deadlines)), place_(server.address) {
    constexpr int most_redirects = 3;
    auto response = send({.url = base_url() + listing_path()});
    for (int count = 0; response.status / 100 == 3; ++count) {
      if (count == most_redirects) throw Error("the server redirects too often");
      follow(header_of(response, "location"));
      response = send({.url = base_url() + listing_path()});
    }
    expect(response, "advertisement");
  }

  std::size_t read(char* buffer, std::size_t size) override {
    if (!request_.empty()) {
      expect(send({.method = "POST",
                   .url = base_url() + "/git-" + program_of(service_),
                   .headers = {"Content-Type: " + media_type("request"), "Accept: " + media_type("result")},
                   .body = std::exchange(request_, {})}),
             "result");
    }
    deadlines_.left();
    return answer_->read(buffer, size);
  }

  void write(std::string_view data) override { request_ += data; }

 private:
  std::string base_url() const { return place_.origin + place_.path; }
  std::string listing_path() const { return "/info/refs?service=git-" + program_of(service_); }
  std::string media_type(std::string_view kind) const {
    return fmt::format("application/x-git-{}-{}", program_of(service_), kind);
  }
  bool at_home() const { return place_.origin == server_.address.origin; }

  http::Response send(http::Request request) {
    request.headers.emplace_back("Cache-Control: no-cache");
    // Some forges speak the smart protocol only to a client whose name starts like Git's.
    request.headers.emplace_back("User-Agent: git/2.0 (repool)");
    // Sent unasked, which saves a round trip.
    if (at_home() && !server_.authorization.empty()) request.headers.push_back(server_.authorization);
    request.timeout = deadlines_.left();
    request.idle_timeout = request.connect_timeout = deadlines_.silence;
    request.stop = deadlines_.stop;
    answer_.emplace(server_.spool_folder);
    request.on_data = [this](std::string_view data) {
      answer_->append(data);
      return true;
    };
    try {
      auto response = server_.client->send(request);
      answer_->rewind();
      return response;
    } catch (const Unavailable&) {
      throw;
    } catch (const Error& error) {
      if (!mentions(error.what(), {"certificate"})) throw;
      throw Error(
          fmt::format("{}; if a private authority signed it, name that with --git-ca-file", error.what()));
    }
  }

  void follow(std::string location) {
    if (location.starts_with("//")) location.insert(0, place_.origin.substr(0, place_.origin.find('/')));
    if (location.starts_with('/')) location.insert(0, place_.origin);
    if (!lower_case(location).starts_with("http") || !UrlParts(location).scheme ||
        !location.ends_with(listing_path())) {
      throw Error(
          "the server redirects to a page that is no Git repository, perhaps a login page; check the "
          "URL and the token");
    }
    auto next = parse_address(location.substr(0, location.size() - listing_path().size()));
    if (place_.origin.starts_with("https:") && !next.origin.starts_with("https:")) {
      throw Error(fmt::format("the server redirects to {}, which is not encrypted", next.shown));
    }
    place_ = std::move(next);
  }

  std::string login_advice(int status) const {
    if (!at_home()) {
      return fmt::format(
          "the server redirects to {}, where no token is sent; if you trust that URL, give it "
          "as --repo",
          place_.shown);
    }
    if (server_.authorization.empty()) {
      return fmt::format(
          "{}; set REPOOL_GIT_TOKEN or --git-token-file",
          status == 404 ? "there is no such repository, or it needs a login" : "the server asks for a login");
    }
    if (status == 401) return "the server refused the token; check that it has not expired, and --git-user";
    if (status == 404) return "there is no such repository, or the token may not see it";
    return fmt::format("the token may not {} this repository",
                       service_ == Service::Push ? "write to" : "read");
  }

  void expect(const http::Response& response, std::string_view kind) const {
    const int status = response.status;
    const auto type = lower_case(header_of(response, "content-type"));
    if (status == 200 && type.starts_with(media_type(kind))) return;
    if (status == 200) throw Error("the server does not answer in Git's smart HTTP protocol; check the URL");
    const auto words = type.starts_with("text/plain") ? one_line(response.body) : "";
    const auto answer = fmt::format("HTTP {}{}{}", status, words.empty() ? "" : ": ", words);
    if (status == 401 || status == 403 || status == 404)
      throw Error(fmt::format("{} ({})", login_advice(status), answer));
    if (status == 408 || status == 429 || status >= 500) throw Unavailable("the server answered " + answer);
    throw Error("the server answered " + answer);
  }

  const HttpServer& server_;
  Service service_;
  Deadlines deadlines_;
  Address place_;  // Where redirects have led.
  std::string request_;
  std::optional<BufferedAnswer> answer_;
};

class HttpTransport : public Transport {
 public:
  explicit HttpTransport(HttpServer server) : server_(std::move(server)) {}

  bool stateless() const override { return true; }
  std::unique_ptr<Channel> open(Service service, const Deadlines& deadlines) override {
    return std::make_unique<HttpChannel>(server_, service, deadlines);
  }

 private:
  HttpServer server_;
};

std::string authorization_for(const Address& address, const RemoteOptions& options) {
  const auto given = without_utf8_mark(options.token);
  const auto token = trim(given).empty() ? address.password : std::string(trim(given));
  log::add_secret(address.password);
  log::add_secret(token);
  if (mentions(token, {"\n", "\r"}))
    throw Error("the Git token has more than one line; give the token alone");

  auto user = options.username.empty() ? address.user : options.username;
  if (token.empty()) {
    if (address.user.empty()) return "";
    // https://TOKEN@host is how some forges spell a login.
    user = address.user;
    log::add_secret(user);
  }
  const auto login = encode_base64((user.empty() ? "x-access-token" : user) + ":" + token);
  log::add_secret(login);
  return "Authorization: Basic " + login;
}

}  // namespace

std::unique_ptr<Transport> http_transport(const Address& address, const RemoteOptions& options,
                                          const std::filesystem::path& spool_folder) {
  http::Options trust;
  if (!options.ca_file.empty()) {
    trust.ca_pem = read_file(options.ca_file);
    if (!mentions(trust.ca_pem, {"CERTIFICATE-----"})) {
      throw Error(fmt::format("{} holds no certificate; --git-ca-file takes PEM", options.ca_file.string()));
    }
  }
  return std::make_unique<HttpTransport>(HttpServer{address, authorization_for(address, options),
                                                    spool_folder, std::make_unique<http::Client>(trust)});
}

}  // namespace repool::git
