#include "cli/source/restoration.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "diff/state/metadata.hpp"
#include "model/text.hpp"
#include "support/system.hpp"

namespace repool::cli {
namespace {

void survey(const hosts::Adapters& adapters, const apply::ClusterContext& context, ClusterObservation& seen) {
  adapters.hosts->set_context(context);
  seen.machines = adapters.machines->list(context.cluster);
  seen.hosts = adapters.hosts->inspect(context.cluster, seen.machines);
  seen.at = system_now();
}

}  // namespace

Restoration::Restoration(const Options& options, const GitRevisions& revisions,
                         const apply::Revision& revision, apply::Reporter& reporter,
                         const std::stop_token& stop)
    : options_(options.restore),
      revision_(revision),
      spec_(*diff::find_spec(revision.desired.value(), name_)),
      host_options_(revisions.access().host_options(HostScope::AllHosts, stop)),
      deadline_(system_now() + options.reconcile.timeout.value_or(usual_timeout)),
      clock_(stop),
      cluster_(host_options_),
      ports_{*cluster_.adapters().machines, *cluster_.adapters().hosts, clock_,
             revisions.source().status_store(), reporter},
      status_(ports_, revision.source_revision, name_, nullptr) {}

void Restoration::pause(const std::string& awaited) {
  if (clock_.stop_requested()) throw Unavailable("repool was asked to stop");
  if (clock_.now() >= deadline_) throw Unavailable("--timeout is over, while waiting for " + awaited);
  if (std::exchange(awaited_, awaited) != awaited) ports_.reporter.note(name_, "waiting for " + awaited);
  clock_.wait_until(clock_.now() + 1s);
}

void Restoration::take_lease() {
  while (const auto holder = status_.take_lease())
    pause("the lease, which is held by " + printable(holder->name));
  record_ = record_or_blank(status_.stored(), name_);
  if (options_.reinstalled.empty()) return;
  // By connections of their own, since a connection keeps the host key that it began with.
  survey(hosts::open_hosts(host_options_), {name_, &spec_, &record_}, seen_);
  diff::forget_reinstalled(record_, seen_.hosts, options_.reinstalled);
}

void Restoration::observe() { survey(cluster_.adapters(), {name_, &spec_, &record_}, seen_); }

diff::RestorePlan Restoration::plan() {
  return diff::plan_restore({name_, revision_.desired.value(), &record_, seen_, Target::Real},
                            cluster_.begun_on());
}

void Restoration::store(ClusterRecord record, const std::string& message) {
  has_begun_ = true;
  record_ = std::move(record);
  record_.risks.clear();
  status_.set(record_);
  status_.set_phase(Phase::Progressing, message, {});
  status_.store();
  status_.lease()->confirm();
  cluster_.adapters().hosts->set_context({name_, &spec_, &record_});
}

void Restoration::start_control_plane(const Machine& machine, const Step& step,
                                      const hosts::Archive& archive) {
  const auto& hosts = cluster_.adapters().hosts;
  const auto survivors = diff::without_lost_nodes(record_, spec_, seen_.hosts);
  hosts->set_context({name_, &spec_, &survivors});
  cluster_.restore(machine, version_of(step), archive, [&] { status_.lease()->confirm(); });
  status_.lease()->confirm();
  hosts->join(machine, version_of(step), diff::with_managed({}, registration_of(step).metadata));
  record_ = survivors;
}

RestoreOutcome Restoration::restore(const hosts::Archive& archive) {
  const auto file = printable(options_.archive.filename().string());
  for (bool has_created = false;;) {
    observe();
    auto next = plan();
    auto refusals = cluster_.refusals(next.step ? next.step->node.name : "", archive, options_.taken_on);
    if (!refusals.empty()) return {.refusals = std::move(refusals)};
    if (!next.step) return {.refusals = std::move(next.refusals)};
    const auto& step = *next.step;
    const auto& node = step.node.name;
    store(std::move(next.record), fmt::format("`repool restore` is restoring {} on {}", file, node));
    const auto machine = std::ranges::find(seen_.machines, step.node, &Machine::identity);
    const bool answers =
        machine != seen_.machines.end() && seen_.hosts.states.at(node).contact == Contact::Answers;
    if (answers) {
      ports_.reporter.note(name_, fmt::format("restoring {} on {}", file, node));
      start_control_plane(*machine, step, archive);
      observe();
      // With the keys that the host has made meanwhile.
      if (auto last = plan(); last.step) record_ = std::move(last.record);
      status_.add_action(fmt::format("restored {} on {}", file, node));
      store(record_, fmt::format("restored on {}; the next reconcile does the rest", node));
      return {.node = node};
    }
    if (std::exchange(has_created, true)) {
      pause(fmt::format("the host of {} to answer", node));
    } else {
      // Also for a server that exists, since a run that was killed may have left it off.
      ports_.machines.create(step.node, machine_of(step), [&] { status_.lease()->confirm(); });
    }
  }
}

RestoreOutcome Restoration::run(const hosts::Archive& archive) {
  take_lease();
  // Another run may have applied a newer commit meanwhile.
  if (const auto refusal = diff::source_refusal(revision_.source_revision, status_.stored()))
    return {.refusals = {refusal->message}};
  try {
    return restore(archive);
  } catch (const apply::LeaseLost&) {
    throw;
  } catch (const Error& error) {
    if (has_begun_)
      status_.record_failure(fmt::format("the restore has failed; run it again: {}", error.what()));
    throw;
  }
}

}  // namespace repool::cli
