repool_library(test_servers PUBLIC repool_support OpenSSL::SSL)
# The HTTP client's tests run on these servers.
cmake_language(DEFER DIRECTORY .. CALL target_link_libraries support_test PRIVATE repool_test_servers)
