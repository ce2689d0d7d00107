// Git's protocol over the pipes of a program: git itself for a path, and the OpenSSH client for a host.
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <optional>

#include "git/error_text.hpp"
#include "git/transport.hpp"
#include "model/error.hpp"
#include "support/memory_file.hpp"
#include "support/process/process.hpp"
#include "support/strings.hpp"
#include "support/system.hpp"

namespace repool::git {
namespace {

constexpr int ssh_failed = 255;

// Throws if ssh's words tell of a fault that will not pass by itself.
void diagnose_ssh(const std::string& errors) {
  if (mentions(errors, {"HOST IDENTIFICATION HAS CHANGED", "REVOKED HOST KEY"})) {
    throw Error(
        "the host key has changed or is revoked, so this may be another server; only if the change is "
        "genuine, replace its line in known_hosts (--git-known-hosts)");
  }
  if (mentions(errors, {"Host key verification failed"})) {
    throw Error(
        "the host key is not known; get it with ssh-keyscan, check its fingerprint, and add it to "
        "known_hosts (--git-known-hosts)");
  }
  if (mentions(errors, {"UNPROTECTED PRIVATE KEY"})) {
    throw Error("ssh ignores a key that others can read; run chmod 600 on it");
  }
  if (mentions(errors, {"Permission denied (", "Too many authentication failures"})) {
    throw Error(
        fmt::format("the server refused the login; name a key without a passphrase with --git-ssh-key, "
                    "or add one to ssh-agent ({})",
                    one_line(errors)));
  }
  if (mentions(errors, {"Bad configuration", "bad configuration", "Bad owner", "Unable to negotiate",
                        "Can't open"})) {
    throw Error(one_line(errors));
  }
}

class ProcessChannel : public Channel {
 public:
  ProcessChannel(const Command& command, Address::Kind kind, Deadlines deadlines)
      : over_ssh_(kind == Address::Kind::Ssh), deadlines_(std::move(deadlines)), process_(command) {}

  ~ProcessChannel() override {
    process_.close_input();
    if (!waiting_ && process_.wait(500ms)) return;
    if (over_ssh_) return;
    // Killed outright, git would leave its locks in the remote, and they would block every later push.
    process_.signal(SIGTERM);
    process_.wait(1s);
  }

  std::size_t read(char* buffer, std::size_t size) override {
    waiting_ = true;
    deadlines_.left();
    if (!deadlines_.wait_for([&] { return process_.await_output(50ms); })) {
      throw Unavailable("timed out: the remote was silent for " + format_duration(deadlines_.silence));
    }
    waiting_ = false;
    const auto length = process_.read(buffer, size, deadlines_.silence);
    if (length == 0) throw_if_failed();
    has_spoken_ = true;
    return length;
  }

  void write(std::string_view data) override {
    try {
      process_.write(data, std::min(deadlines_.silence, deadlines_.left()));
    } catch (const Unavailable&) {
      waiting_ = true;
      if (process_.wait(0ms)) throw_if_failed();
      throw;
    }
  }

 private:
  void throw_if_failed() {
    const auto exit_code = process_.wait(1s);
    if (exit_code == 0) return;
    const auto errors = process_.errors();
    if (over_ssh_ && exit_code == ssh_failed) diagnose_ssh(errors);
    const auto cause = errors.empty() ? "the remote hung up" : one_line(errors);
    // Up to 128 the program chose to end. Above it, a signal or a broken connection ended it.
    if (!has_spoken_ && exit_code && *exit_code <= 128) throw Error(cause);
    throw Unavailable(cause);
  }

  bool over_ssh_;
  Deadlines deadlines_;
  Process process_;
  bool has_spoken_ = false;
  bool waiting_ = false;  // We gave up on it, so it will not end by itself.
};

// Inside a hook or a CI job these point at another repository. libgit2 speaks only the oldest protocol.
Command without_git_variables(std::vector<std::string> arguments) {
  Command command{.arguments = std::move(arguments)};
  for (const char* name :
       {"GIT_DIR", "GIT_WORK_TREE", "GIT_COMMON_DIR", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY",
        "GIT_ALTERNATE_OBJECT_DIRECTORIES", "GIT_QUARANTINE_PATH", "GIT_NAMESPACE", "GIT_PREFIX",
        "GIT_GRAFT_FILE", "GIT_SHALLOW_FILE", "GIT_REPLACE_REF_BASE", "GIT_CONFIG", "GIT_CONFIG_PARAMETERS",
        "GIT_IMPLICIT_WORK_TREE", "GIT_PROTOCOL", "REPOOL_GIT_TOKEN"}) {
    command.environment[name] = std::nullopt;
  }
  return command;
}

class LocalTransport : public Transport {
 public:
  explicit LocalTransport(std::string path) : path_(std::move(path)) {}

  bool stateless() const override { return false; }
  std::unique_ptr<Channel> open(Service service, const Deadlines& deadlines) override {
    return std::make_unique<ProcessChannel>(without_git_variables({"git", program_of(service), path_}),
                                            Address::Kind::Local, deadlines);
  }

 private:
  std::string path_;
};

// A file as the value of an ssh option, which is split at spaces and has its % tokens expanded.
std::string ssh_file_option(std::string_view name, const std::filesystem::path& file) {
  std::string value;
  for (const char letter : std::filesystem::absolute(file).string()) {
    if (letter == '"' || letter == '\\') value += '\\';
    if (letter == '%') value += '%';
    value += letter;
  }
  return fmt::format("{}=\"{}\"", name, value);
}

// git-shell and the forges accept this form of quoting and no other.
std::string quoted_for_git_shell(std::string_view path) {
  std::string word = "'";
  for (const char letter : path) {
    word += letter == '\'' || letter == '!' ? fmt::format("'\\{}'", letter) : std::string(1, letter);
  }
  return word + "'";
}

class SshTransport : public Transport {
 public:
  SshTransport(const Address& address, const RemoteOptions& options)
      : path_(quoted_for_git_shell(address.path)) {
    if (const auto command = environment("GIT_SSH_COMMAND")) {
      arguments_ = {"sh", "-c", *command + " \"$@\"", "ssh"};
    } else {
      arguments_ = {environment("GIT_SSH").value_or("ssh")};
    }
    set({"BatchMode=yes", "StrictHostKeyChecking=yes", "NoHostAuthenticationForLocalhost=no", "RequestTTY=no",
         "RemoteCommand=none", "ClearAllForwardings=yes"});
    if (!options.ssh_key.empty())
      set({ssh_file_option("IdentityFile", usable_key(options.ssh_key)), "IdentitiesOnly=yes"});
    if (!options.known_hosts.empty()) {
      if (access(options.known_hosts.c_str(), R_OK) != 0)
        throw_system_error("read " + options.known_hosts.string());
      set({ssh_file_option("UserKnownHostsFile", options.known_hosts), "GlobalKnownHostsFile=/dev/null",
           "UpdateHostKeys=no"});
    }
    if (!address.port.empty()) arguments_.insert(arguments_.end(), {"-p", address.port});
    arguments_.insert(arguments_.end(),
                      {"--", address.user.empty() ? address.host : address.user + "@" + address.host});
  }

  bool stateless() const override { return false; }
  std::unique_ptr<Channel> open(Service service, const Deadlines& deadlines) override {
    auto command = without_git_variables(arguments_);
    command.arguments.push_back(fmt::format("git-{} {}", program_of(service), path_));
    return std::make_unique<ProcessChannel>(command, Address::Kind::Ssh, deadlines);
  }

 private:
  void set(const std::vector<std::string>& options) {
    for (const auto& option : options) arguments_.insert(arguments_.end(), {"-o", option});
  }

  // A key that went through a CI secret often has CRLF line ends or no last newline, and ssh rejects both.
  // It then gets a fixed copy, which lives only in our memory; so does one that came through a pipe.
  std::filesystem::path usable_key(const std::filesystem::path& file) {
    auto key = read_file(file, std::size_t{1024} * 1024);
    if (std::erase(key, '\r') == 0 && key.ends_with('\n') && std::filesystem::is_regular_file(file))
      return file;
    return fixed_key_.emplace(key + '\n').path();
  }

  std::string path_;
  std::vector<std::string> arguments_;
  std::optional<MemoryFile> fixed_key_;
};

}  // namespace

std::unique_ptr<Transport> ssh_transport(const Address& address, const RemoteOptions& options) {
  return std::make_unique<SshTransport>(address, options);
}

std::unique_ptr<Transport> local_transport(const Address& address) {
  return std::make_unique<LocalTransport>(address.path);
}

}  // namespace repool::git
