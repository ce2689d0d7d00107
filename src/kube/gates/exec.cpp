// A command in a pod, by pods/exec.
#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>

#include "kube/client/websocket.hpp"
#include "kube/gates/answer_text.hpp"
#include "kube/gates/call.hpp"
#include "kube/objects/fields.hpp"
#include "model/error.hpp"
#include "model/text.hpp"

namespace repool::kube {
namespace {

// The last line that is not blank, of any amount of output. Of a long line it keeps the beginning, and much
// more than is shown, so that a secret which begins in what is shown is whole when it is redacted.
class LastLine {
 public:
  void add(std::string_view output) {
    constexpr std::size_t longest = std::size_t{16} * 1024;
    while (true) {
      const auto end = output.find_first_of("\r\n");
      open_ += output.substr(0, std::min(end, longest - open_.size()));
      if (end == std::string_view::npos) return;
      if (!trim(open_).empty()) ended_ = open_;
      open_.clear();
      output.remove_prefix(end + 1);
    }
  }

  std::string_view text() const { return trim(trim(open_).empty() ? ended_ : open_); }

 private:
  std::string ended_;
  std::string open_;
};

struct CommandEnd {
  nlohmann::json status;
  // Apart, since the order in which the two arrive is chance.
  LastLine output;
  LastLine errors;
};

CommandEnd await_status(WebSocket& socket) {
  constexpr int output_channel = 1;
  constexpr int errors_channel = 2;
  constexpr int status_channel = 3;
  constexpr std::size_t longest_status = std::size_t{64} * 1024;
  CommandEnd end;
  std::string status;
  while (!end.status.is_object()) {
    const auto message = socket.take();
    if (!message) {
      if (socket.ended()) throw Unavailable("the stream ended before the command's exit status came");
      socket.wait();
    } else if (message->channel == output_channel) {
      end.output.add(message->data);
    } else if (message->channel == errors_channel) {
      end.errors.add(message->data);
    } else if (message->channel == status_channel) {
      status += message->data;
      if (status.size() > longest_status) throw Error("the command's status is larger than 64 KiB");
      end.status = parse_or_null(status);
    }
  }
  return end;
}

std::string default_container(const nlohmann::json& pod) {
  auto named = text_at(pod, {"metadata", "annotations", "kubectl.kubernetes.io/default-container"});
  for (const auto* list : {"containers", "initContainers", "ephemeralContainers"}) {
    for (const auto& container : array_at(pod, {"spec", list})) {
      if (text_at(container, {"name"}) == named) return named;
    }
  }
  const auto& containers = array_at(pod, {"spec", "containers"});
  if (containers.empty()) throw Error("the pod has no container");
  return text_at(containers.front(), {"name"});
}

std::string failure_text(const CommandEnd& end) {
  constexpr std::size_t room = 180;
  std::string text = "a non-zero exit status";
  for (const auto& cause : array_at(end.status, {"details", "causes"})) {
    if (text_at(cause, {"reason"}) == "ExitCode") text = "exit status " + text_at(cause, {"message"});
  }
  std::vector<std::string> lines{std::string(end.output.text()), std::string(end.errors.text())};
  std::erase(lines, "");
  for (auto& line : lines) line = excerpt(line, room / lines.size());
  return lines.empty() ? text : fmt::format("{}: {}", text, join(lines, "; "));
}

}  // namespace

GateAnswer ask(const ExecCall& exec, const CallContext& context) {
  if (exec.command.empty()) throw Error("the command is empty");
  std::string path = "exec?stdout=true&stderr=true";
  for (const auto& word : exec.command)
    path = with_query(path, "command", fill_placeholders(word, context.values));
  const auto pod = read_asked_pod(context);
  path = with_query(path, "container", exec.container.empty() ? default_container(pod) : exec.container);

  auto socket = open_pod_stream(path, context);
  const auto end = await_status(socket);
  if (text_at(end.status, {"status"}) == "Success") {
    read_asked_pod(context);
    return yes_or_no(true, "exit status 0");
  }
  if (text_at(end.status, {"reason"}) == "NonZeroExitCode") return yes_or_no(false, failure_text(end));
  const auto message = text_at(end.status, {"message"});
  throw Error("cannot run the command: " + (message.empty() ? "no reason given" : message));
}

}  // namespace repool::kube
