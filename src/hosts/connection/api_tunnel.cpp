#include "hosts/connection/api_tunnel.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "etcd/client.hpp"
#include "hosts/mesh/config.hpp"
#include "kube/api_cluster.hpp"
#include "model/text.hpp"
#include "support/base64.hpp"
#include "support/certificate.hpp"
#include "support/log.hpp"

namespace repool::hosts {
namespace {

// A name that every API server's certificate has.
constexpr const char* api_url = "https://kubernetes.default.svc";
constexpr int api_port = 6443;
constexpr int etcd_client_port = 2379;
constexpr int etcd_peer_port = 2380;
constexpr Duration between_checks = 1s;
constexpr Duration check_limit = 5s;

http::Options login_from(const StringMap& lines, const std::string& server) {
  const auto part = [&](const std::string& name) {
    const auto line = lines.find(server + '-' + name);
    auto value = line == lines.end() ? "" : decode_base64(line->second).value_or("");
    if (value.empty()) throw Error(fmt::format("it has no {} for {}", name, server));
    return value;
  };
  http::Options login{.ca_pem = part("certificate-authority"),
                      .client_certificate_pem = part("client-certificate"),
                      .client_key_pem = part("client-key")};
  log::add_secret(login.client_key_pem);
  log::add_secret(encode_base64(login.client_key_pem));
  return login;
}

std::vector<etcd::Peer> etcd_peers(const HostSet& host_set, http::Options login) {
  std::vector<etcd::Peer> peers;
  for (const auto& member : host_set.classification().members) {
    if (!member.is_control()) continue;
    const auto& address = member.found().mesh_address;
    auto& peer =
        peers.emplace_back(etcd::Peer{member.name(), fmt::format("https://{}:{}", address, etcd_peer_port)});
    if (!member.answers() || !member.machine.running || member.found().mesh_key.empty()) continue;
    try {
      login.unix_socket = host_set.host(member.endpoint)->link().forward(etcd_client_port);
      peer.endpoint = {fmt::format("https://{}:{}", address, etcd_client_port), login};
    } catch (const Unavailable& error) {
      log::debug(fmt::format("cannot reach etcd on {}: {}", member.endpoint, error.what()));
    }
  }
  return peers;
}

bool may_hold_control_plane(const ClaimedHost& member, const ClusterRecord& record) {
  if (!member.is_control()) return false;
  if (member.answers()) return member.state().set_up;
  // A new cluster's servers are silent while they start, and one that never does has to be able to go.
  const bool is_new = member.server && !record.initialised && !member.probe.began_to_init &&
                      member.found().mesh_key.empty() &&
                      std::ranges::count(record.nodes, member.machine.identity, &NodeRecord::identity) > 0;
  return !is_new;
}

bool is_staying(const ClaimedHost& control) { return !control.leaving && !control.state().withdrawn; }

}  // namespace

bool ApiTunnel::needs_new_session(const ClaimedHost& control) const {
  if (!session_ || session_->authority != control.probe.authority) return true;
  const auto& theirs = control.found().certificates_expire;
  return login_expires_ && *login_expires_ < system_now() + renewal_margin && theirs > login_expires_;
}

void ApiTunnel::open_session(const ClaimedHost& control) {
  const auto lines = named_lines(host_set_->host(control.endpoint)->read(make_script("credentials")));
  auto session = std::make_shared<Session>(Session{control.probe.authority, login_from(lines, "api")});
  if (socket_.empty()) socket_ = host_set_->sockets().new_path();
  kube::Connection connection{.server = api_url, .transport = session->api_login};
  connection.transport.unix_socket = socket_;
  const auto& options = host_set_->options();
  session->cluster = kube::open_cluster(connection, options.on_change, {}, options.stop);
  session->client = std::make_shared<kube::Client>(connection);
  session->etcd = etcd::open_etcd(
      [host_set = host_set_, login = login_from(lines, "etcd")] { return etcd_peers(*host_set, login); },
      options.stop);
  login_expires_ = earliest_expiry(session->api_login.client_certificate_pem);
  session_ = std::move(session);
  checkers_.clear();
}

std::string ApiTunnel::problem_at(const ClaimedHost& control, int port) {
  const auto host = host_set_->host(control.endpoint);
  auto& link = host->link();
  http::Options transport;
  try {
    if (!link.connected()) host->look_without_delay();
    if (const auto probe_result = host->probe_result(); probe_result.contact != Contact::Answers)
      return probe_result.problem;
    if (needs_new_session(control)) open_session(control);
    transport = session_->api_login;
    transport.unix_socket = link.forward(port);
  } catch (const Error& error) {
    return error.what();
  }
  auto& checker = checkers_[transport.unix_socket];
  if (!checker) checker = std::make_unique<http::Client>(transport);
  try {
    const auto response = checker->send(
        {.url = std::string(api_url) + "/readyz", .timeout = check_limit, .stop = host_set_->options().stop});
    if (http::succeeded(response)) return "";
    if (response.status == 401) return "the API server does not accept admin.conf, which may have expired";
  } catch (const Unavailable& error) {
    log::debug(fmt::format("through {}: {}", control.endpoint, error.what()));
  } catch (const Error& error) {
    return error.what();
  }
  return link.forbids_forwarding()
             ? "its sshd forbids TCP forwarding, which repool needs; set AllowTcpForwarding to yes or local"
             : "no API server is ready";
}

void ApiTunnel::lead_through(const ClaimedHost& control, int port) {
  const auto forward = host_set_->host(control.endpoint)->link().forward(port);
  if (forward != forward_) {
    log::debug(fmt::format("reaching the API through port {} of {}", port, control.endpoint));
    const auto draft = host_set_->sockets().new_path();
    std::filesystem::create_symlink(forward, draft);
    std::filesystem::rename(draft, socket_);
    std::erase_if(checkers_, [&](const auto& checker) { return checker.first != forward; });
  }
  forward_ = forward;
  gateway_ = control;
  checked_at_ = std::chrono::steady_clock::now();
}

void ApiTunnel::choose_gateway(const std::vector<ClaimedHost>& controls) {
  std::vector<std::string> problems;
  // Proxies that are broken or out of date are fixed only by a run that reaches the API.
  for (const int port : {proxy_port, api_port}) {
    problems.clear();
    for (const auto& control : controls) {
      const auto problem = problem_at(control, port);
      if (problem.empty()) return lead_through(control, port);
      problems.push_back(fmt::format("through {}: {}", control.endpoint, problem));
    }
  }
  const auto message = fmt::format("cannot reach the API of cluster {} {}", host_set_->context()->cluster,
                                   join(problems, "; "));
  const auto forbids = [&](const ClaimedHost& one) {
    return host_set_->host(one.endpoint)->link().forbids_forwarding();
  };
  if (std::ranges::all_of(controls, forbids)) throw Error(message);
  throw Unavailable(message);
}

std::shared_ptr<const Session> ApiTunnel::connect() {
  const std::lock_guard lock(mutex_);
  const auto context = host_set_->context();
  std::vector<ClaimedHost> live;
  std::vector<std::string> out_of_reach;
  for (auto& member : host_set_->classification().members) {
    if (member.is_live_control()) {
      live.push_back(std::move(member));
    } else if (may_hold_control_plane(member, context->record)) {
      out_of_reach.push_back(fmt::format("{} ({})", member.endpoint,
                                         member.answers() ? "it is stopped" : member.state().problem));
    }
  }
  if (live.empty() && out_of_reach.empty()) return session_ = nullptr;
  if (live.empty()) {
    throw Unavailable(
        fmt::format("cannot reach the API of cluster {}, since no control host can be used: {}"
                    ". If all are lost for good, see `repool restore`",
                    context->cluster, list_some(out_of_reach)));
  }
  const auto is_gateway = [&](const ClaimedHost& one) {
    return gateway_ && gateway_->machine.id == one.machine.id;
  };
  std::ranges::stable_sort(live, std::greater{}, [&](const ClaimedHost& one) {
    return std::pair(is_staying(one), is_gateway(one));
  });
  const bool just_checked = std::chrono::steady_clock::now() < checked_at_ + between_checks;
  if (!session_ || !is_gateway(live.front()) || !just_checked) choose_gateway(live);
  return session_;
}

std::shared_ptr<const Session> ApiTunnel::require() {
  auto session = connect();
  if (!session) throw Error(fmt::format("cluster {} has no control plane", host_set_->context()->cluster));
  return session;
}

void ApiTunnel::reconsider() {
  try {
    connect();
  } catch (const Error& error) {
    log::debug(error.what());
  }
}

ClaimedHost ApiTunnel::gateway() {
  require();
  const std::lock_guard lock(mutex_);
  return *gateway_;
}

}  // namespace repool::hosts
