#include "machines/volume_copier.hpp"

#include <fmt/format.h>

#include "hosts/kubeadm/bootstrapper.hpp"
#include "model/text.hpp"

namespace repool::hosts {
namespace {

using apply::CopyKind;
using apply::CopyProgress;
using apply::MovedFiles;

const char* word_for(MovedFiles files) {
  switch (files) {
    case MovedFiles::Delete:
      return "delete";
    case MovedFiles::DeleteCopy:
      return "delete-copy";
    case MovedFiles::Rename:
      return "rename";
    case MovedFiles::Keep:
      break;
  }
  return "keep";
}

class RsyncCopier final : public apply::VolumeCopier {
 public:
  explicit RsyncCopier(HostSet& host_set) : host_set_(host_set) {}

  CopyProgress copy(const VolumeMove& move, const Machine& source, const Machine& target,
                    CopyKind kind) override {
    const auto address = reach(source).found().mesh_address;
    auto server = ask("volume_serve", move, source,
                      {{"address", address},
                       {"peer", reach(target).found().mesh_address},
                       {"tool", make_tool("volume_daemon")}});
    if (server.contains("failed")) return failure_on(source, server["failed"]);
    const bool is_last = kind == CopyKind::Last;
    // The limit spares the running pods, and would only keep them down for longer.
    const int limit = is_last ? 0 : move.mebibytes_per_second.value_or(0);
    auto answer = ask("volume_pull", move, target,
                      {{"address", address},
                       {"port", server["port"]},
                       {"password", server["password"]},
                       {"limit", std::to_string(limit)},
                       {"last", shell_flag(is_last)},
                       {"tool", make_tool("volume_copy")}});
    if (answer.contains("failed")) return failure_on(target, answer["failed"]);
    return {answer["state"] == "done" ? CopyProgress::State::Done : CopyProgress::State::Running,
            printable(answer["size"])};
  }

  void seal(const VolumeMove& move, const Machine& target) override { ask("volume_seal", move, target, {}); }

  void release(const VolumeMove& move, const Machine& machine, MovedFiles files) override {
    ask("volume_release", move, machine, {{"files", word_for(files)}});
    // Its data disk may be empty now.
    if (files != MovedFiles::Keep) host_set_.host(reach(machine).endpoint)->look();
  }

 private:
  static CopyProgress failure_on(const Machine& machine, const std::string& cause) {
    return {CopyProgress::State::Failed,
            fmt::format("on node {}, {}", machine.identity.name, telling_end(cause))};
  }

  ClaimedHost reach(const Machine& machine) const {
    auto member = host_set_.member(machine);
    if (!member.answers())
      throw Unavailable(
          fmt::format("the host of {} does not answer: {}", member.name(), member.state().problem));
    return member;
  }

  StringMap ask(const char* name, const VolumeMove& move, const Machine& machine, StringMap values) {
    host_set_.require_changes_allowed();
    const auto member = reach(machine);
    std::vector<std::string> paths;
    paths.reserve(move.volumes.size());
    for (const auto& volume : move.volumes) paths.push_back(volume.path);
    values.insert({{"machine", machine.id}, {"move", move.name}, {"path_lines", join(paths, "\n")}});
    const auto script = make_script(name, values);
    StringMap answer;
    as_activity("move a volume on " + member.name(), [&] {
      const auto host = host_set_.host(member.endpoint);
      answer = named_lines(host->read(script));
      if (!answer.contains("lacks")) return;
      const auto context = host_set_.context();
      auto system = system_values(setup_of(member, *context, context->wanted().version));
      host->run_task(make_script(
          "install_rsync",
          {{"machine", machine.id}, {"proxy", system["proxy"]}, {"no_proxy_list", system["no_proxy_list"]}}));
      answer = named_lines(host->read(script));
    });
    return answer;
  }

  HostSet& host_set_;
};

}  // namespace

std::unique_ptr<apply::VolumeCopier> open_volume_copier(HostSet& host_set) {
  return std::make_unique<RsyncCopier>(host_set);
}

}  // namespace repool::hosts
