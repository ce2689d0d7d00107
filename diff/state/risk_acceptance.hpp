// What a policy's `acceptRisks` and `force` accept: a whole risk, or a risk for one object.
#pragma once

#include <string>
#include <vector>

#include "model/policy.hpp"

namespace repool::diff {

// "LocalDataLoss/PersistentVolume/archive", for the object "PersistentVolume archive".
std::string acceptance_entry(const std::string& risk, const std::string& object);

// Accepted, if the policy names the risk, or the risk for one of these objects; else Forced or None.
Waiver acceptance_of(const Policy& policy, const std::string& risk, const std::vector<std::string>& objects);

// A sentence that ends in the line to paste.
std::string how_to_accept(const std::string& risk, const std::vector<std::string>& objects);

// Makes warnings of the blockers that the policy accepts, and tells how to accept the others that it could.
void accept_risks(const Policy& policy, std::vector<Risk>& risks);

}  // namespace repool::diff
