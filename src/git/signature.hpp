// A commit's signature, and the programs that judge it. A program that cannot be run is an Error.
#pragma once

#include <string>
#include <vector>

#include "git/signers.hpp"

namespace repool::git {

class Store;

Verification verify_commit(const Store& store, const std::string& id, const Signers& signers);

Verification verify_ssh(const std::vector<SshSigner>& signers, const std::string& signature,
                        const std::string& data);
// `blocks` are imported in their order.
Verification verify_openpgp(const std::vector<std::string>& blocks, const std::string& signature,
                            const std::string& data);

}  // namespace repool::git
