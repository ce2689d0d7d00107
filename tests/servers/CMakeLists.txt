repool_library(test_servers PUBLIC repool_support OpenSSL::SSL)
