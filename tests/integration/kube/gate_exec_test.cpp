#include <netinet/in.h>
#include <sys/socket.h>

#include <thread>

#include "support/http/socket.hpp"
#include "support/log.hpp"
#include "tests/integration/kube/gate_rig.hpp"

namespace repool::test {
namespace {

struct ScriptedExec : ScriptedGates {
  std::string run(const Script& script, Duration timeout = 90s) {
    api.on(route, script);
    return ask(ExecCall{.command = {"check"}}, timeout);
  }
  std::string run_with(const std::string& frames) { return run(stream_frames(frames)); }

  const std::string route = pod_route + "/exec";
};

TEST_CASE_FIXTURE(ScriptedExec, "a command's words reach the server as they are, with the cluster's login") {
  connection.impersonation = {"Impersonate-User: jane"};
  api.on(route, stream_frames(on_channel(1, "") + on_channel(1, "fine\n") + command_exit(0)));
  CHECK(ask(ExecCall{.container = "db", .command = {"sh", "", "a&b=${pod} {oldPod}\n"}}) ==
        "yes: exit status 0");
  const auto request = api.calls(route).at(0);
  CHECK(request.target == Containing{"?stdout=true&stderr=true&command=sh&command=&command="
                                     "a%26b%3D%24%7Bpod%7D%20db-old%0A&container=db"});
  CHECK(request.header("authorization") == "Bearer scripted-token");
  CHECK(request.header("impersonate-user") == "jane");
  CHECK(request.header("sec-websocket-protocol") == "v4.channel.k8s.io");
}

TEST_CASE_FIXTURE(ScriptedExec,
                  "the default container is the annotated one if it exists, and else the first") {
  for (const char* annotated : {"", "second", "absent"}) {
    pod["metadata"]["annotations"]["kubectl.kubernetes.io/default-container"] = annotated;
    api.on(pod_route, answer(200, pod));
    run_with(command_exit(0));
    CHECK(api.calls(route).back().query("container") ==
          (std::string(annotated) == "second" ? "second" : "first"));
  }
}

TEST_CASE_FIXTURE(ScriptedExec, "a command that fails is a no, with its last lines in a fixed order") {
  CHECK(run_with(command_exit(137)) == "no: exit status 137");
  CHECK(run_with(on_channel(1, "one\r\nthe stand") + on_channel(1, "by is behind\r\n \n") +
                 command_exit(1)) == "no: exit status 1: the standby is behind");
  CHECK(run_with(on_channel(2, "bad \x1b[31m\xff") + on_channel(1, "out\n") + command_exit(2)) ==
        "no: exit status 2: out; bad \\x1b[31m\\xff");
}

TEST_CASE_FIXTURE(ScriptedExec, "a long line is cut between characters, and after its secrets are hidden") {
  log::add_secret("gate-secret-that-straddles-the-cut");
  const auto straddling = std::string(165, 'x') + "gate-secret-that-straddles-the-cut" + std::string(50, 'y');
  CHECK(run_with(on_channel(1, straddling) + command_exit(1)) == Containing{"x[redacted]yy..."});
  std::string accents;
  for (int count = 0; count < 200; ++count) accents += "é";
  CHECK(run_with(on_channel(1, accents) + command_exit(1)) ==
        "no: exit status 1: " + accents.substr(0, 176) + "...");
}

TEST_CASE_FIXTURE(ScriptedExec, "only a status of Success is a yes") {
  const auto close = frame(FrameStart::Close);
  const Naming no_status{"error:", "stream ended", "exit status"};
  CHECK(run_with(close) == no_status);
  CHECK(run_with(on_channel(1, R"({"status": "Success"})") + close) == no_status);
  CHECK(run_with(on_channel(3, R"({"status": "Succ)") + close) == no_status);
  CHECK(run_with(on_channel(3, "{}") + close) == Naming{"error:", "command", "no reason"});
  CHECK(run_with(on_channel(1, "working")).starts_with("error: "));
  CHECK(run_with(command_exit(0).substr(0, 20)).starts_with("error: "));
  CHECK(run_with("\xf2\x01x" + command_exit(0)) == Naming{"error:", "WebSocket protocol"});
}

TEST_CASE_FIXTURE(ScriptedExec, "a runtime's failure reads the same each time, and keeps its cause") {
  const auto failure = [&](char id) {
    const auto message =
        "Internal error occurred: error executing command in container: failed to exec in "
        "container: OCI runtime exec failed: unable to start container process: failed to start exec " +
        std::string(64, id) + ": \"check\": executable file not found in $PATH";
    return run_with(on_channel(3, status_object(500, "InternalError", message).dump()));
  };
  const auto text = failure('a');
  CHECK(text == failure('7'));
  CHECK(text == Naming{"error:", "run the command"});
  CHECK(text.ends_with("\"check\": executable file not found in $PATH"));
  CHECK(text.size() == std::string("error: ").size() + 200);
}

TEST_CASE_FIXTURE(ScriptedExec, "fragments are put together, and a ping among them is answered") {
  CHECK(run([](Exchange& exchange) {
          const auto opening = handshake_answer(exchange.request()) +
                               frame(FrameStart::Fragment, "\3{\"stat") + frame(FrameStart::Ping, "there?");
          for (const char byte : opening) exchange.send_raw({&byte, 1});
          const auto pong = read_frame(exchange);
          if (!pong || pong->start != FrameStart::Pong || pong->payload != "there?") return;
          exchange.send_raw(frame(FrameStart::LastFragment, "us\":") + on_channel(3, "\"Success\"}"));
        }) == "yes: exit status 0");
}

TEST_CASE_FIXTURE(ScriptedExec, "a silent command's connection is kept alive with pings") {
  limits.ping = 0ms;
  CHECK(run([](Exchange& exchange) {
          stream_frames("")(exchange);
          const auto ping = read_frame(exchange);
          if (ping && ping->start == FrameStart::Ping) exchange.send_raw(command_exit(0));
        }) == "yes: exit status 0");
}

TEST_CASE_FIXTURE(ScriptedExec,
                  "a refused or botched upgrade is an error that says why, and is not repeated") {
  limits = brisk();
  CHECK(run(answer_status(403, "Forbidden", "no pods/exec for you")) ==
        Naming{"error:", "no pods/exec for you", "HTTP 403"});
  CHECK(run([](Exchange& exchange) {
          exchange.send_raw("HTTP/1.1 502 Bad\r\nTransfer-Encoding: chunked\r\n\r\n");
          for (const char* chunk : {"no ", "kubelet", ""}) exchange.send_chunk(chunk);
          exchange.hang();
        }) == Naming{"error:", "no kubelet", "HTTP 502"});
  CHECK(run(answer_text(200, "hello")) == Naming{"error:", "not upgraded"});
  CHECK(run(hang_up) == Naming{"error:", "GET", api.server().url()});
  CHECK(run([](Exchange& exchange) { exchange.send_raw(handshake_answer({}) + command_exit(0)); }) ==
        Naming{"error:", "WebSocket handshake"});
  CHECK(run([](Exchange& exchange) {
          exchange.send_raw(handshake_answer(exchange.request(), "channel.k8s.io") + command_exit(0));
        }) == Naming{"error:", "v4.channel.k8s.io"});
  CHECK(api.calls(route).size() == 6);
}

TEST_CASE_FIXTURE(ScriptedExec, "an upgrade that meets an expired token is tried with the new one") {
  const TempDir folder;
  connection.token_file = folder.write("token", "older-token");
  const Handler expire = [&](Exchange& exchange) {
    folder.write("token", "newer-token");
    exchange.reply(401);
  };
  CHECK(run({expire, stream_frames(command_exit(0))}) == "yes: exit status 0");
  CHECK(api.calls(route).at(1).header("authorization") == "Bearer newer-token");
}

// Carries each CONNECT to a port on loopback.
void tunnel_to_loopback(Exchange& exchange) {
  const auto& target = exchange.request().target;
  const Descriptor server(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const sockaddr_in address{
      .sin_family = AF_INET,
      .sin_port = htons(static_cast<std::uint16_t>(std::stoi(target.substr(target.find(':') + 1)))),
      .sin_addr = {htonl(INADDR_LOOPBACK)}};
  if (connect(server.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) return;
  exchange.send_raw("HTTP/1.1 200 OK\r\n\r\n");
  const std::jthread answers([&] {
    char byte = 0;
    while (recv(server.get(), &byte, 1, 0) == 1) exchange.send_raw({&byte, 1});
  });
  while (const auto byte = exchange.read_raw(1)) send(server.get(), byte->data(), 1, MSG_NOSIGNAL);
  shutdown(server.get(), SHUT_RDWR);
}

TEST_CASE_FIXTURE(ScriptedExec, "exec uses the kubeconfig's proxy and client certificate") {
  ScriptedApi strict(true);
  strict.on(pod_route, answer(200, pod));
  strict.on(route, stream_frames(command_exit(0)));
  const HttpServer proxy(tunnel_to_loopback);
  const auto identity = api_authority().issue("jane");
  connection = strict.connection();
  connection.transport.proxy = proxy.url();
  connection.transport.client_certificate_pem = identity.certificate_pem;
  connection.transport.client_key_pem = identity.key_pem;
  CHECK(ask(ExecCall{.command = {"check"}}) == "yes: exit status 0");
  CHECK(strict.calls(route).at(0).client_name == "jane");
  CHECK(proxy.connections() == strict.server().connections());
}

TEST_CASE_FIXTURE(ScriptedExec, "S29: an upgrade goes to no server whose certificate is not trusted") {
  connection.transport.ca_pem = Authority().pem();
  kube::Client client(connection, limits);
  CHECK(failure_of([&] { client.upgrade({.path = "/x"}, {}, 90s); }) == Naming{"certificate"});
  CHECK(api.server().requests().empty());
}

TEST_CASE_FIXTURE(ScriptedExec, "S29: silence and endless output both end at the timeout") {
  const Naming late{"error:", "no answer", "200ms"};
  CHECK(run(hang, 200ms) == late);
  for (const auto& flood : {std::string(), on_channel(1, std::string(60000, 'x')), frame(FrameStart::Ping)}) {
    CHECK(run(
              [=](Exchange& exchange) {
                stream_frames("")(exchange);
                while (!exchange.closes_within(flood.empty() ? 1min : 0min)) exchange.send_raw(flood);
              },
              200ms) == late);
  }
  api.on(pod_route, hang);
  CHECK(run(hang, 200ms) == late);
}

TEST_CASE_FIXTURE(ScriptedExec, "much output does not hide the status, and one huge message is refused") {
  std::string output;
  for (int count = 0; count < 64; ++count) output += on_channel(1, std::string(32768, 'x'));
  CHECK(run_with(output + on_channel(1, "\nlast") + command_exit(1)) == "no: exit status 1: last");
  CHECK(run_with(on_channel(1, std::string(1100000, 'x')) + command_exit(0)) == Naming{"error:", "1 MiB"});
}

TEST_CASE_FIXTURE(ScriptedExec, "a stop ends a command that would run for a day") {
  CHECK(run(
            [&](Exchange& exchange) {
              stream_frames(frame(FrameStart::Ping))(exchange);
              read_frame(exchange);
              stop.request_stop();
              exchange.hang();
            },
            24h) == "error: stopped");
}

TEST_CASE_FIXTURE(ScriptedExec, "a pod's successor is not asked, and its yes is not believed") {
  auto successor = pod;
  successor["metadata"]["uid"] = "another";
  const Naming replaced{"error:", "shop/db-0", "replaced"};
  api.on(pod_route, {answer(200, pod), answer(200, successor)});
  CHECK(run_with(command_exit(0)) == replaced);
  CHECK(run_with(command_exit(0)) == replaced);
  api.on(pod_route, answer_not_found("pods", "db-0"));
  CHECK(run_with(command_exit(0)) == Naming{"error:", "shop/db-0", "gone"});
  subject.pod.uid.clear();
  CHECK(run_with(command_exit(0)) == Naming{"error:", "no pod"});
  CHECK(api.calls(route).size() == 1);
}

}  // namespace
}  // namespace repool::test
