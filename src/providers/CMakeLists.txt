repool_library(providers PUBLIC repool_model PRIVATE repool_diff repool_support OpenSSL::Crypto)

add_subdirectory(hetzner)
add_subdirectory(opentofu)
