#include "providers/opentofu/module.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "embedded/aws_machines_tf.hpp"
#include "embedded/aws_main_tf.hpp"
#include "embedded/aws_network_tf.hpp"
#include "embedded/aws_recovery_tf.hpp"
#include "embedded/aws_variables_tf.hpp"
#include "model/error.hpp"
#include "model/text.hpp"
#include "providers/opentofu/environment.hpp"
#include "support/base64.hpp"
#include "support/system.hpp"

namespace repool::opentofu {
namespace {

std::vector<SourceFile> aws_module() {
  return {{"machines.tf", std::string(embedded::aws_machines_tf)},
          {"main.tf", std::string(embedded::aws_main_tf)},
          {"network.tf", std::string(embedded::aws_network_tf)},
          {"recovery.tf", std::string(embedded::aws_recovery_tf)},
          {"variables.tf", std::string(embedded::aws_variables_tf)}};
}

bool is_configuration(const SourceFile& file) {
  const auto endings = split(".tf .tf.json .tofu .tofu.json", ' ');
  return file.path.find('/') == std::string::npos &&
         std::ranges::any_of(endings, [&](const auto& ending) { return file.path.ends_with(ending); });
}

std::vector<SourceFile> module_in_commit(const Options& options) {
  const auto& source = options.provider.module.source;
  const auto failure = [&](const std::string& cause) {
    return Error(printable(
        fmt::format("cannot read the module {} of provider {}: {}", source, options.provider.name, cause)));
  };
  auto files = options.read_folder(source);
  for (const auto& file : files) {
    if (!file.problem.empty()) throw failure(file.path + ": " + file.problem);
  }
  if (std::ranges::none_of(files, is_configuration)) throw failure("the commit has no .tf file there");
  return files;
}

// Credentials for another account make everything look deleted, and an apply would then forget it all.
void refuse_total_loss(const ModulePlan& plan, const PoolEntry& pool) {
  const auto is_shared = [&](const auto& resource) {
    return std::ranges::none_of(pool.machines,
                                [&](const auto& one) { return is_keyed_by(resource.first, one.first); });
  };
  const auto is_in_no_cloud = [](const auto& resource) {
    return resource.first.starts_with("terraform_data.");
  };
  if (pool.dissolving || !std::ranges::all_of(plan.existing, is_in_no_cloud) ||
      std::ranges::none_of(plan.vanished, is_shared))
    return;
  throw Error(fmt::format(
      "cannot find anything of pool {} at provider {}, not even its network. Are the credentials another "
      "account's? If it is really gone, see docs/how-to/use-opentofu.md on how to empty workspace {}",
      pool.name, pool.spec.provider, pool.workspace));
}

}  // namespace

Tofu& Module::tofu() {
  if (tofu_) return *tofu_;
  const auto& source = options_.provider.module.source;
  if (source.empty()) {
    tofu_ = std::make_unique<Tofu>(options_, aws_module());
  } else if (source.starts_with("./")) {
    tofu_ = std::make_unique<Tofu>(options_, module_in_commit(options_));
  } else {
    tofu_ = std::make_unique<Tofu>(options_, std::vector<SourceFile>{}, source);
  }
  return *tofu_;
}

Call Module::call_for(const PoolEntry& pool, const std::string& verb, const StringMap& user_data) const {
  Call call{fmt::format("{} pool {} in workspace {}", verb, pool.name, pool.workspace), {}, pool.workspace};
  call.environment["TF_VAR_credentials"] = hcl_map(options_.credentials);
  for (const auto* secrets : {&options_.credentials, &user_data}) {
    for (const auto& secret : *secrets)
      call.secrets.insert(call.secrets.end(), {secret.second, encode_base64(secret.second)});
  }
  return call;
}

SavedPlan Module::plan(const PoolEntry& pool, const StringMap& user_data,
                       const std::vector<std::string>& flags) {
  SavedPlan saved{{}, MemoryFile(), call_for(pool, "change", user_data)};
  saved.apply.arguments = {"apply", "-json", saved.file.path()};

  auto call = call_for(pool, "plan", user_data);
  call.arguments = {"plan", "-json", "-out=" + saved.file.path()};
  call.arguments.insert(call.arguments.end(), flags.begin(), flags.end());
  call.variables = module_variables(options_.cluster, pool, options_.provider.module.settings, user_data);
  tofu().run(call);
  call.arguments = {"show", "-no-color", "-json", saved.file.path()};
  saved.content = read_module_plan(tofu().read(call));
  refuse_total_loss(saved.content, pool);
  return saved;
}

PoolEntry Module::check(PoolEntry pool) {
  const auto seen = plan(without_orders(pool), {}, {"-refresh-only", "-lock=false"}).content;
  pool.firewall_drifted |= pool.firewall.any() && seen.firewall_drifted;
  for (auto& [name, machine] : pool.machines) {
    if (machine.phase != Phase::Made) continue;
    if (!seen.has(machine.server.id)) {
      machine.phase = Phase::Gone;
    } else if (seen.after.contains(name) && seen.after.at(name).id == machine.server.id) {
      update_server(machine.server, seen.after.at(name));
    }
  }
  return pool;
}

ModuleState Module::state(const PoolEntry& pool) {
  auto call = call_for(pool, "read the state of", {});
  call.arguments = {"state", "pull", "-no-color"};
  return read_module_state(tofu().read(call));
}

void update_server(providers::Server& server, const Reported& reported) {
  server.id = reported.id.value_or(server.id);
  if (reported.address) server.address = is_ip_address(*reported.address) ? *reported.address : "";
  server.labels = reported.labels.value_or(server.labels);
  server.disk_paths = reported.disk_paths.value_or(server.disk_paths);
  server.running = reported.running.value_or(server.running);
}

}  // namespace repool::opentofu
