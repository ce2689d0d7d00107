// The commands. Each prints its result on stdout, and throws if it could not do its job.
#pragma once

#include "cli/common/options.hpp"

namespace repool::cli {

using Command = Exit (*)(const Options&);

Exit init_command(const Options& options);
Exit validate_command(const Options& options);
Exit plan_command(const Options& options);
Exit preflight_command(const Options& options);
Exit reconcile_command(const Options& options);
Exit status_command(const Options& options);
Exit approve_command(const Options& options);
Exit history_command(const Options& options);
Exit kubeconfig_command(const Options& options);
Exit ssh_command(const Options& options);
Exit backup_command(const Options& options);
Exit restore_command(const Options& options);
Exit drain_command(const Options& options);
Exit lock_command(const Options& options);
Exit unlock_command(const Options& options);
Exit sandbox_setup_command(const Options& options);
Exit sandbox_up_command(const Options& options);
Exit sandbox_down_command(const Options& options);
Exit sandbox_machines_command(const Options& options);
Exit sandbox_serve_command(const Options& options);
Exit help_command(const Options& options);
Exit version_command(const Options& options);
Exit manual_command(const Options& options);
Exit completion_command(const Options& options);
Exit complete_command(const Options& options);

}  // namespace repool::cli
