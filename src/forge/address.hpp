// The address of a forge's API, which is the only place that the token goes to.
#pragma once

#include <string>

namespace repool::forge {

enum class Kind { GitHub, GitLab, Gitea };

// Throws for a name that is none of ours.
Kind parse_kind(const std::string& name);

// The API's root, with no slash at its end, from that or from the forge's front page. Throws for a URL that
// is not fit to send a token to.
std::string api_root(Kind kind, const std::string& url);

}  // namespace repool::forge
