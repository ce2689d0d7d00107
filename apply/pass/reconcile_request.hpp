// What a reconcile is given: the ports, and the commit to make true.
#pragma once

#include <functional>
#include <string>

#include "apply/ports/clock.hpp"
#include "apply/ports/hosts.hpp"
#include "apply/ports/machines.hpp"
#include "apply/ports/notifier.hpp"
#include "apply/ports/reporter.hpp"
#include "apply/ports/status_store.hpp"
#include "diff/state/source_revision.hpp"
#include "model/desired.hpp"
#include "model/observed.hpp"
#include "model/record.hpp"

namespace repool::apply {

// One cluster's. Its clock is woken by that cluster's views alone.
struct Ports {
  Machines& machines;
  HostPortFactory& hosts;
  Clock& clock;
  StatusStore& status_store;
  Reporter& reporter;
  Notifier* notifier = nullptr;  // Null for a command that tells no webhook.
};

using diff::SourceRevision;

struct ReconcileRequest {
  Desired desired;
  SourceRevision source_revision;
  Time deadline;
  // Whether the ref that `source_revision.commit` came from has moved on. It asks the remote, and may be
  // called from any thread.
  std::function<bool()> source_has_moved;
  // Whether the run should end before its next change, as for a newer commit. It asks nobody.
  std::function<bool()> is_recalled = [] { return false; };
  // After each pass, with the record as the run knows it, if there is one, and whether another run holds the
  // lease.
  std::function<void(const ClusterRecord*, bool lease_held)> on_pass = [](const ClusterRecord*, bool) {};
  // For a run that may last for weeks: it spares the remote, and frees the lease while it can only wait.
  bool resident = false;
};

inline Target target_of(const SourceRevision& source_revision) {
  return source_revision.sandbox.empty() ? Target::Real : Target::Sandbox;
}

}  // namespace repool::apply
