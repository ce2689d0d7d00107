// The file locks by which the sandbox's processes know of each other. The kernel frees them however their
// holder ends, so none is ever stale, and no process ID is ever stored.
#pragma once

#include "sandbox/store/folder.hpp"
#include "support/system.hpp"

namespace repool::sandbox {

// Lets one `up` or `down` at a time work on the folder. Waits for its turn.
Descriptor lock_folder(const std::filesystem::path& dir);

// Makes this process the folder's supervisor. Throws if it has one.
Descriptor lock_as_supervisor(const Folder& folder);
// Ends the supervisor, if there is one, by force if need be.
void stop_supervisor(const Folder& folder);

// A supervisor hands this lock on to all its children, so getting it proves that none from before is left.
Descriptor lock_children(const Folder& folder);

}  // namespace repool::sandbox
