#include "apply/dispatch/survey.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <mutex>

#include "apply/pass/observer.hpp"
#include "apply/pass/pass.hpp"
#include "apply/reconcile/preflight_reader.hpp"
#include "apply/status/conditions.hpp"
#include "diff/diff.hpp"
#include "diff/source_risks.hpp"

namespace repool::apply {
namespace {

void for_each_cluster(const ClusterAccess& access, const std::set<std::string>& names,
                      const std::function<void(const std::string&, const Ports&)>& action) {
  Tasks tasks;
  for (const auto& name : names)
    tasks.emplace_back([&, ports = access.ports_of(name)] { action(name, ports); });
  access.clock.run_together(tasks);
}

void add_contents(Cluster& api, const diff::ClusterInput& input, Depth depth,
                  ClusterObservation& observation) {
  if (depth == Depth::Thorough) {
    observation.contents = {api.workloads(), api.read_cluster_objects(true)};
  } else {
    PreflightReader().extend(api, diff::plan_cluster(input), observation);
  }
}

// A cluster that was not to be read when the others began may refuse the commit later. To stop those in
// mid-drain would help nobody.
std::set<std::string> already_applying(const SourceRevision& source_revision, const Recorded& recorded,
                                       const Plan& plan) {
  std::set<std::string> names;
  for (const auto& cluster : plan.clusters) {
    const auto* record = find_record(recorded, cluster.name);
    if (!is_refused(cluster) && record != nullptr && record->observed_commit == source_revision.commit &&
        record->phase != Phase::Refused && record->phase != Phase::Failed)
      names.insert(cluster.name);
  }
  return names;
}

}  // namespace

ClusterObservation look_at(const Ports& ports, const Desired& desired, const std::string& cluster,
                           const ClusterRecord* record, Target target, Depth depth) {
  auto observed = Observer(ports).observe({cluster, diff::find_spec(desired, cluster), record});
  if (observed.api)
    add_contents(*observed.api, {cluster, desired, record, observed.observation, target}, depth,
                 observed.observation);
  return std::move(observed.observation);
}

Survey survey(const ClusterAccess& access, const Desired& desired, const Recorded& recorded, Target target,
              Depth depth) {
  Survey result{{.target = target}};
  std::mutex mutex;
  for_each_cluster(access, diff::cluster_names(desired, recorded),
                   [&](const std::string& name, const Ports& ports) {
                     try {
                       auto seen = look_at(ports, desired, name, find_record(recorded, name), target, depth);
                       const std::lock_guard lock(mutex);
                       result.observed.clusters[name] = std::move(seen);
                     } catch (const Error& error) {
                       const std::lock_guard lock(mutex);
                       result.failures[name] = error.what();
                     }
                   });
  return result;
}

AdmissionResult rule_on(const Desired& desired, const SourceRevision& source_revision,
                        const Recorded& recorded, const Observed& observed,
                        const std::set<std::string>& unchanged) {
  const auto plan = diff::plan(desired, recorded, observed);
  const auto culprit =
      std::ranges::find_if(plan.clusters, [](const ClusterPlan& cluster) { return is_refused(cluster); });
  if (culprit == plan.clusters.end()) return {.going_ahead = diff::cluster_names(desired, recorded)};
  AdmissionResult admission_result{.refused = true,
                                   .going_ahead = already_applying(source_revision, recorded, plan)};
  for (const auto& cluster : plan.clusters) {
    if (cluster.creates_only && creates_only(plan)) {
      // Its run records the refusal, once the nodes are there.
      admission_result.going_ahead.insert(cluster.name);
    } else if (is_refused(cluster)) {
      admission_result.refusals[cluster.name] = cluster.risks;
    } else if (admission_result.going_ahead.contains(cluster.name)) {
      continue;
    } else if (unchanged.contains(cluster.name)) {
      admission_result.staying.insert(cluster.name);
    } else if (has_steps(cluster) && !cluster.checks_only) {
      admission_result.refusals[cluster.name] = {diff::refused_by_other_cluster(culprit->name)};
    }
  }
  return admission_result;
}

ClusterRecord record_refusal(const Ports& ports, const SourceRevision& source_revision,
                             const std::string& cluster, const ClusterRecord* stored,
                             const std::vector<Risk>& risks) {
  return record_outcome(ports, source_revision, cluster, stored, [&](ClusterRecord& record) {
    record.phase = Phase::Refused;
    record.message = refusal_message;
    record.waits.clear();
    record.updates.clear();
    // Warnings about pods come and go, and a refusal may stand for weeks.
    auto anew = record;
    anew.risks = risks;
    if (record.observed_commit != source_revision.commit || !says_the_same(record, anew))
      record.risks = risks;
  });
}

}  // namespace repool::apply
