#include "providers/hetzner/hetzner.hpp"
