#include "hosts/ssh/ssh.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>

#include "hosts/ssh/script.hpp"
#include "model/text.hpp"
#include "support/log.hpp"
#include "support/process/attached.hpp"
#include "support/strings.hpp"

namespace repool::hosts {
namespace {

// What comes before it is not ours: a login shell's start-up files may print anything.
constexpr std::string_view output_mark = "--repool--\n";
constexpr std::string_view pinned_alias = "repool-pinned-host";
constexpr Duration login_limit = 45s;
constexpr std::size_t most_script_output = std::size_t{16} * 1024 * 1024;
constexpr int ssh_failed = 255;

// They come first, and so win over the user's configuration.
constexpr std::array master_options{
    "BatchMode=yes",         "ConnectTimeout=10",     "ConnectionAttempts=1",
    "ServerAliveInterval=3", "ServerAliveCountMax=4", "ControlMaster=yes",
    "ControlPersist=no",     "IdentitiesOnly=yes",    "PreferredAuthentications=publickey",
    "AddKeysToAgent=no",     "ForwardAgent=no",       "ForwardX11=no",
    "RemoteCommand=none",    "PermitLocalCommand=no", "ClearAllForwardings=yes",
    "UpdateHostKeys=no",     "CheckHostIP=no",        "NoHostAuthenticationForLocalhost=no",
    "VerifyHostKeyDNS=no",   "LogLevel=INFO"};

// Were the master gone, ssh would connect by itself, and unchecked; the proxy command fails that.
Command through_master(const std::string& socket, const std::vector<std::string>& rest) {
  Command command{{"ssh", "-F", "/dev/null", "-o", "ProxyCommand=false", "-T", "-S", socket}};
  command.arguments.insert(command.arguments.end(), rest.begin(), rest.end());
  return command;
}

// Empty at the end of the output.
std::string next_output(Process& process, Duration limit, const std::stop_token& stop) {
  const auto deadline = std::chrono::steady_clock::now() + limit;
  while (!process.await_output(100ms)) {
    if (stop.stop_requested()) throw Unavailable("repool was asked to stop");
    if (std::chrono::steady_clock::now() >= deadline)
      throw Unavailable("it sent nothing for " + format_duration(limit));
  }
  std::string piece(65536, '\0');
  piece.resize(process.read(piece.data(), piece.size(), limit));
  return piece;
}

// What has come after the mark, or nothing if the output ended without one.
std::optional<std::string> skip_to_mark(Process& process, Duration limit, const std::stop_token& stop) {
  std::string seen;
  while (!mentions(seen, {output_mark})) {
    const auto piece = next_output(process, limit, stop);
    if (piece.empty() || seen.size() > most_script_output) return std::nullopt;
    seen += piece;
  }
  return seen.substr(seen.find(output_mark) + output_mark.size());
}

std::string ssh_complaint(const std::string& errors) {
  auto lines = split(errors, '\n');
  std::erase_if(lines,
                [](const std::string& line) { return line.starts_with("Warning: Permanently added"); });
  return telling_end(join(lines, "\n"));
}

}  // namespace

struct SshLink::Master {
  Master(const Command& command, std::string path) : process(command), socket(std::move(path)) {}

  Process process;
  std::string socket;
  std::mutex forwarding;
  std::map<int, std::string> forwards;
};

SshLink::SshLink(SshSetup setup, HostLogin login, std::string host_key)
    : setup_(std::move(setup)), login_(std::move(login)), host_key_(std::move(host_key)) {}

SshLink::~SshLink() = default;

std::string SshLink::host_key() const {
  const std::lock_guard lock(mutex_);
  return host_key_;
}

void SshLink::pin(std::string host_key) {
  const std::lock_guard lock(mutex_);
  host_key_ = std::move(host_key);
}

std::shared_ptr<SshLink::Master> SshLink::live_master() const {
  const std::lock_guard lock(mutex_);
  return master_ && !master_->process.wait(0ms) ? master_ : nullptr;
}

bool SshLink::connected() const { return live_master() != nullptr; }

bool SshLink::forbids_forwarding() const {
  const auto master = live_master();
  return master && mentions(master->process.errors(), {"administratively prohibited"});
}

Command SshLink::command_with(const std::vector<std::string>& options) const {
  Command command{{"ssh", "-l", login_.username}, {{"SSH_ASKPASS_REQUIRE", "never"}}};
  auto& arguments = command.arguments;
  if (!setup_.config.empty()) arguments.insert(arguments.end(), {"-F", setup_.config.string()});
  if (login_.port != 0) arguments.insert(arguments.end(), {"-p", std::to_string(login_.port)});
  arguments.insert(arguments.end(), options.begin(), options.end());
  arguments.insert(arguments.end(), {"--", login_.endpoint});
  return command;
}

std::string SshLink::configured(const std::string& option) const {
  const auto result = run_process(command_with({"-G", "-T"}), login_limit);
  if (result.exit_code != 0)
    throw Error("ssh does not accept its configuration: " + telling_end(result.errors));
  for (const auto& line : split(result.output, '\n')) {
    if (line.starts_with(option + ' ')) return line.substr(option.size() + 1);
  }
  return "";
}

std::string SshLink::host_name() const { return configured("hostname"); }

std::vector<std::string> SshLink::trust_options(const std::string& pinned,
                                                const MemoryFile& known_hosts) const {
  if (!pinned.empty()) {
    return {"StrictHostKeyChecking=yes", fmt::format("HostKeyAlias={}", pinned_alias),
            "UserKnownHostsFile=" + known_hosts.path(), "GlobalKnownHostsFile=/dev/null"};
  }
  // A new key is added to the first file, so the user's own stay as they are.
  const auto theirs = configured("userknownhostsfile");
  return {"StrictHostKeyChecking=accept-new",
          fmt::format("UserKnownHostsFile={} {}", known_hosts.path(), theirs == "none" ? "" : theirs)};
}

void SshLink::fail_to_connect(const std::string& errors, bool saw_key) const {
  // Without a key of the host's own, it was a jump host that failed the check.
  if (saw_key && mentions(errors, {"Host key verification failed"})) {
    throw HostKeyChanged(host_key().empty() ? "its SSH host key is not the one in known_hosts"
                                            : "its SSH host key is not the one that was pinned");
  }
  if (saw_key && mentions(errors, {"Permission denied"})) {
    throw LoginRefused(fmt::format("it does not let {} log in with the key in {}", printable(login_.username),
                                   place_of_key(login_.secret.name)));
  }
  throw Unavailable(ssh_complaint(errors));
}

std::shared_ptr<SshLink::Master> SshLink::connect() {
  const std::lock_guard one_at_a_time(connecting_);
  if (auto master = live_master()) return master;
  const auto private_key = setup_.private_key(login_.secret);
  log::add_secret(private_key);
  public_key_of(private_key, login_.secret.name);
  const auto pinned = host_key();
  if (!pinned.empty() && plain_host_key(pinned).empty())
    throw Error(
        fmt::format("the host key in the status for {} is not an SSH key", printable(login_.endpoint)));

  const MemoryFile identity(private_key);
  const MemoryFile known_hosts(pinned.empty() ? "" : fmt::format("{} {}\n", pinned_alias, pinned));
  const MemoryFile offered;
  const auto socket = setup_.sockets->new_path();
  auto settings = trust_options(pinned, known_hosts);
  settings.insert(settings.end(), master_options.begin(), master_options.end());
  // It is the one place where ssh tells the key itself.
  settings.push_back(fmt::format(R"(KnownHostsCommand=/bin/sh -c 'echo "$0 $1" >{}' %t %K)", offered.path()));
  std::vector<std::string> options{"-T", "-S", socket, "-i", identity.path()};
  for (const auto& setting : settings) options.insert(options.end(), {"-o", setting});
  auto command = command_with(options);
  // The master lasts as long as its stdin, which ends with this process however that ends.
  command.arguments.push_back(fmt::format("echo {}; exec cat", trim(output_mark)));

  auto master = std::make_shared<Master>(command, socket);
  const bool logged_in = skip_to_mark(master->process, login_limit, setup_.stop).has_value();
  const auto shown = read_file(offered.path());
  const auto key = shown.starts_with("NONE") ? "" : plain_host_key(shown);
  if (!logged_in) {
    master->process.wait(5s);
    fail_to_connect(master->process.errors(), !key.empty());
  }
  if (key.empty()) throw Unavailable("ssh did not tell its host key");
  const std::lock_guard lock(mutex_);
  if (host_key_.empty()) host_key_ = key;
  return master_ = master;
}

ProcessResult SshLink::run(const std::string& script, Duration limit,
                           const std::function<void(std::string_view)>& on_output) {
  if (setup_.stop.stop_requested()) throw Unavailable("repool was asked to stop");
  const auto master = connect();
  const std::string as_root = login_.username == "root" ? "" : "sudo -n ";
  Process process(through_master(master->socket, {"host", as_root + R"(bash -s -- "$SSH_CONNECTION")"}));
  try {
    process.write(fmt::format("echo {}{}", output_mark, script), limit);
  } catch (const Unavailable&) {
    // How it ended says more.
    if (!process.wait(5s)) throw;
  }
  process.close_input();

  ProcessResult result;
  const auto start = skip_to_mark(process, limit, setup_.stop);
  for (auto piece = start; piece;) {
    if (on_output) on_output(*piece);
    if (!on_output) result.output += *piece;
    if (result.output.size() > most_script_output) throw Unavailable("it sent more than 16 MiB");
    piece = next_output(process, limit, setup_.stop);
    if (piece->empty()) break;
  }
  result.exit_code = process.wait(limit).value_or(ssh_failed);
  result.errors = process.errors();
  if (result.exit_code == ssh_failed) {
    const bool lost = master->process.wait(1s).has_value();
    throw Unavailable("the SSH connection broke: " +
                      ssh_complaint(lost ? master->process.errors() : result.errors));
  }
  if (!start) {
    const auto what = as_root.empty() ? "run bash" : "use sudo without a password";
    throw Unavailable(
        fmt::format("{} cannot {}: {}", printable(login_.username), what, telling_end(result.errors)));
  }
  return result;
}

int SshLink::attach(const std::vector<std::string>& words) {
  const auto master = connect();
  auto command = through_master(master->socket, {"host"});
  if (words.empty()) {
    std::erase(command.arguments, "-T");
  } else {
    std::vector<std::string> quoted;
    std::ranges::transform(words, std::back_inserter(quoted),
                           [](const std::string& word) { return shell_word(word); });
    command.arguments.insert(command.arguments.end() - 1, "--");
    command.arguments.push_back(join(quoted, " "));
  }
  return run_attached(command.arguments);
}

std::string SshLink::forward(int port) {
  const auto master = live_master();
  if (!master) throw Unavailable("the SSH connection has ended");
  const std::lock_guard lock(master->forwarding);
  if (!master->forwards.contains(port)) {
    const auto socket = setup_.sockets->new_path();
    const auto route = fmt::format("{}:127.0.0.1:{}", socket, port);
    const auto result =
        run_process(through_master(master->socket, {"-O", "forward", "-L", route, "host"}), 20s);
    if (result.exit_code != 0) throw Unavailable("ssh cannot forward a port: " + telling_end(result.errors));
    master->forwards[port] = socket;
  }
  return master->forwards[port];
}

}  // namespace repool::hosts
